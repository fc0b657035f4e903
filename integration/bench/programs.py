"""The peers' schedulers: Kubernetes' own, and YuniKorn from the Go module pinned beside this."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from integration import install
from integration.bench.scenarios import QUEUES
from integration.cluster.admin import Admin
from integration.cluster.program import Program
from integration.cluster.scratch import Scratch
from integration.cluster.volcano import client_flags
from integration.cluster.waiting import wait_for

_MODULE = Path(__file__).with_name("yunikorn")


def build_yunikorn() -> Path:
    pins = (_MODULE / "go.mod").read_text()
    path = install.CACHE / f"yunikorn-{install.digest(pins)}" / "yunikorn"

    def fill(shell: install.Shell) -> None:
        go = install.require("go", "Install Go 1.25 or newer, which builds YuniKorn.")
        shell.run(go, "build", "-ldflags=-s -w", "-o", path, "tool", cwd=_MODULE)

    install.ensure_directory(path.parent, "YuniKorn (a Go build of some minutes)", fill)
    return path


@contextmanager
def default_scheduler(admin: Admin, directory: Path, probe: bool = True) -> Iterator[None]:
    """`probe` waits until it works, with the help of a simulated node."""
    command = [install.KUBERNETES / "bin" / "kube-scheduler", *client_flags(admin)]
    program = Program(directory / "kube-scheduler.log", [*command, "--secure-port=0"])
    with _running(program):
        if probe:
            _await_binding(program, "default-scheduler", admin)
        yield


@contextmanager
def yunikorn(admin: Admin, directory: Path, period: float) -> Iterator[None]:
    """It serves its REST API on port 9080 of every interface, and has no setting for that."""
    queues = [{"name": name} for name in ("default", *QUEUES)]
    partition = {
        "name": "default",
        "placementrules": [{"name": "provided"}],
        "queues": [{"name": "root", "submitacl": "*", "queues": queues}],
    }
    settings = {
        "service.schedulingInterval": f"{period}s",
        "log.level": "WARN",
        "queues.yaml": yaml.safe_dump({"partitions": [partition]}),
    }
    metadata = {"name": "yunikorn-configs", "namespace": "default"}
    admin.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": settings})
    env = {"KUBECONFIG": str(admin.admin_kubeconfig), "NAMESPACE": "default"}
    program = Program(directory / "yunikorn.log", [build_yunikorn()], env=env)
    with _running(program):
        _await_binding(program, "yunikorn", admin)
        yield


@contextmanager
def _running(program: Program) -> Iterator[None]:
    program.launch()
    try:
        yield
    finally:
        program.stop()


def _await_binding(program: Program, name: str, admin: Admin) -> None:
    scratch = Scratch(admin, program.log.parent)
    scratch.node()
    metadata = {"name": "probe", "labels": {"applicationId": "probe", "queue": "root.default"}}
    container = {"name": "probe", "image": "probe", "resources": {"requests": {"cpu": "1m"}}}
    spec = {"schedulerName": name, "containers": [container]}
    admin.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}, "default")
    wait_for(
        lambda: admin.get("pods", "probe", "default")["spec"].get("nodeName"),
        f"{name} to bind a pod",
        60,
        program.log_tail,
    )
    admin.delete("pods", "probe", "default", grace=0)
    scratch.remove()
