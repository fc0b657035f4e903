"""One real Spark job on an idle real node: plain spark-submit and ours, in turns.

It is a program of its own, since the cluster's private network takes the process that starts it.
It prints one line of JSON for each run.
"""

import json
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from integration import install, run
from integration.bench.processes import family, memory_mb
from integration.cluster import volcano
from integration.cluster.admin import Object
from integration.cluster.image import SPARK_HOME
from integration.cluster.kube_scheduler import run_kube_scheduler
from integration.cluster.namespace import Namespace
from integration.cluster.orphans import adopting_orphans
from integration.providers import local

_COMMANDS = {
    "plain": SPARK_HOME / "bin" / "spark-submit",
    "reserve": install.VENV / "bin" / "spark-volcano-submit",
}
_JOB = ["--deploy-mode=cluster", "local:///opt/jobs/sum_squares.py"]
_RESULT = "sum of squares: 338350"
_LIMIT = 180
_MOMENTS = {
    "checked_s": b" in namespace ",
    "driver_created_s": b"Driver with submission ID",
    "gang_bound_s": b"gang bound",
    "executors_bound_s": b"running with",
}


def main(pairs: int) -> None:
    volcano.PERIOD = 1.0  # Volcano's default, where the tests shorten it.
    signal.signal(signal.SIGTERM, run.abandon_start)
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="spark-volcano-")))
        stack.enter_context(adopting_orphans())
        cluster = stack.enter_context(local.provide(directory))
        stack.enter_context(run_kube_scheduler(cluster.admin, directory, probe=False))
        namespace = Namespace(cluster.admin, directory)
        env = run.environment(cluster, namespace.name, directory)
        del env["SPARK_SUBMIT_OPTS"], env["SPARK_LAUNCHER_OPTS"]  # The JVM as Spark ships it.
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        _time_job("reserve", namespace, env, directory)  # Warms the caches, bytecode included.
        for pair in range(pairs):
            for contender in sorted(_COMMANDS, reverse=bool(pair % 2)):
                print(json.dumps(_time_job(contender, namespace, env, directory)), flush=True)


def _time_job(contender: str, namespace: Namespace, env: dict[str, str], directory: Path) -> Object:
    output, memory, moments = directory / "job.out", [], {}
    with output.open("wb") as log:
        start = time.monotonic()
        process = subprocess.Popen([_COMMANDS[contender], *_JOB], env=env, stdout=log, stderr=log)
        while process.poll() is None and time.monotonic() < start + _LIMIT:
            if time.monotonic() > start + len(memory) / 2:
                memory.append(sum(map(memory_mb, family(process.pid))))
            for name, words in _MOMENTS.items() if contender == "reserve" else ():
                if name not in moments and words in output.read_bytes():
                    moments[name] = time.monotonic() - start
            time.sleep(0.05)
        seconds = time.monotonic() - start
        process.kill()
    drivers = namespace.pods("spark-role=driver")
    if (
        process.wait()
        or not drivers
        or _RESULT not in namespace.log(drivers[0]["metadata"]["name"])
    ):
        raise install.SetupError(f"The {contender} job failed:\n{output.read_text()[-3000:]}")
    namespace.delete("pods", drivers[0]["metadata"]["name"])
    namespace.wait(lambda: not namespace.pods(), "the job's pods to go", 60)
    # In the second half the driver runs, and the submission is long over.
    running_mb = statistics.median(memory[len(memory) // 2 :])
    figures = {"seconds": seconds, "mb": running_mb, "peak_mb": max(memory)}
    return {"contender": contender, **figures, **moments}


if __name__ == "__main__":
    main(int(sys.argv[1]))
