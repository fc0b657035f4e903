"""Starts a cluster that runs real Spark, runs a command against it, and removes the cluster."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from types import FrameType

from integration import install
from integration.cluster import image, spark_env
from integration.cluster.kubeconfig import copy_kubeconfig
from integration.cluster.namespace import Namespace
from integration.cluster.orphans import adopting_orphans, wait_for_child
from integration.providers import Cluster, existing, local

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_SECONDS = 30
"""How long the command has to clean up after SIGTERM or SIGHUP."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="integration/with-cluster", description=__doc__)
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--provider",
        choices=["local", "k3s"],
        help="default: k3s where a Docker engine answers, else local",
    )
    where.add_argument("--kubeconfig", type=Path, help="use this cluster, which runs Volcano")
    parser.add_argument("--image", help="with --kubeconfig: a Spark image that it can run")
    parser.add_argument("--logs", type=Path, metavar="DIR", help="keep the servers' logs there")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="CMD...")
    options = parser.parse_args()
    if options.command[:1] == ["--"]:
        del options.command[0]
    if not options.command:
        parser.error("give a command to run, such as bash")
    if bool(options.kubeconfig) != bool(options.image):
        parser.error("--kubeconfig and --image go together")
    if options.kubeconfig and not options.kubeconfig.is_file():
        parser.error(f"--kubeconfig: there is no file {options.kubeconfig}")
    return options


def docker_answers() -> bool:
    try:
        return subprocess.run(["docker", "info"], capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def provider(options: argparse.Namespace, directory: Path) -> AbstractContextManager[Cluster]:
    if options.kubeconfig:
        return existing.provide(directory, options.kubeconfig, options.image)
    if options.provider != "local" and docker_answers():
        from integration.providers import k3s  # slow to import

        return k3s.provide(directory)
    if options.provider == "k3s":
        raise install.SetupError("No Docker engine answers. Start one, or use --provider local.")
    return local.provide(directory)


def environment(cluster: Cluster, namespace: str, directory: Path) -> dict[str, str]:
    # The deploy mode is left to the command: a default of `cluster` would break every session.
    conf = {
        "spark.master": f"k8s://{cluster.admin.server}",
        "spark.kubernetes.namespace": namespace,
        "spark.kubernetes.container.image": cluster.image,
        "spark.kubernetes.container.image.pullPolicy": cluster.pull_policy,
        **spark_env.SMALL_JOBS,
        **cluster.spark_conf,
    }
    path = [str(install.VENV / "bin"), str(install.KUBERNETES / "bin"), os.environ["PATH"]]
    kubeconfig = copy_kubeconfig(cluster.admin.admin_kubeconfig, directory / "admin", namespace)
    env = {k: v for k, v in os.environ.items() if not k.startswith(("SPARK_", "PYSPARK_"))}
    env |= {
        "PATH": os.pathsep.join(path),
        "VIRTUAL_ENV": str(install.VENV),
        "KUBECONFIG": str(kubeconfig),
        "KUBECACHEDIR": str(directory / "kubectl-cache"),
        spark_env.ADMIN_VARIABLE: str(kubeconfig),
        "SPARK_HOME": str(image.SPARK_HOME),
        "SPARK_CONF_DIR": str(spark_env.write_conf_dir(directory / "spark", conf)),
        "SPARK_SUBMIT_OPTS": spark_env.QUICK_JVM,
        "SPARK_LAUNCHER_OPTS": spark_env.QUICK_JVM,
    }
    if cluster.host_address:
        # For client mode. Not spark.driver.host, which Spark rejects in cluster mode.
        env["SPARK_LOCAL_IP"] = env["SPARK_LOCAL_HOSTNAME"] = cluster.host_address
    return env


def run_command(command: list[str], env: dict[str, str]) -> int:
    """Runs the command to its end, passing signals on, and gives its status as a shell would."""
    try:
        child = subprocess.Popen(command, env=env)
    except OSError as error:
        install.say(f"Cannot run {command[0]}: {error.strerror}")
        return 127

    def send(number: int) -> None:
        if child.returncode is None:  # Popen.send_signal could reap the child before the wait does
            os.kill(child.pid, number)

    def pass_on(number: int, _: FrameType | None) -> None:
        if number != signal.SIGINT:
            signal.alarm(GRACE_SECONDS)
        elif in_terminal_foreground():
            return  # Ctrl-C has reached the command too, and a shell or a REPL carries on
        send(number)

    signal.signal(signal.SIGALRM, lambda *_: send(signal.SIGKILL))
    for number in SIGNALS:
        signal.signal(number, pass_on)
    child.returncode = wait_for_child(child.pid)
    return child.returncode


def in_terminal_foreground() -> bool:
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def abandon_start(number: int, _: FrameType | None) -> None:
    for each in SIGNALS:
        signal.signal(each, signal.SIG_IGN)  # a second signal must not cut the removal short
    sys.exit(128 + number)


def keep_logs(directory: Path, destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    for log in directory.glob("*.log"):
        shutil.copy(log, destination)


def main() -> int:
    options = parse_arguments()
    started = time.monotonic()
    for number in SIGNALS:
        signal.signal(number, abandon_start)
    try:
        with ExitStack() as stack:
            directory = Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="spark-volcano-"))
            )
            stack.enter_context(adopting_orphans())
            if options.logs:
                stack.callback(keep_logs, directory, options.logs)
            cluster = stack.enter_context(provider(options, directory))
            namespace = Namespace(cluster.admin, directory)
            if options.kubeconfig:  # any other cluster goes whole
                stack.callback(namespace.remove)
            env = environment(cluster, namespace.name, directory)
            install.say(f"Cluster ready in {time.monotonic() - started:.0f} s")
            return run_command(options.command, env)
    except (install.SetupError, TimeoutError) as error:
        install.say(str(error))
        return 125
