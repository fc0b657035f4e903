"""Runs each operator beside a control plane, with its admission webhooks where it has them."""

import base64
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from integration.cluster.admin import Object, read_objects
from integration.cluster.control_plane import LOOPBACK, ControlPlane, free_ports
from integration.cluster.program import Program, flags
from integration.operators import modules

_WORKING = "Starting workers"
"""What every one of them logs once its caches are filled."""


@contextmanager
def kuberay(plane: ControlPlane, directory: Path, *, integrated: bool) -> Iterator[None]:
    options = {
        "enable-leader-election": "false",
        "metrics-addr": 0,
        "health-probe-bind-address": 0,
        "reconcile-concurrency": 4,
        "batch-scheduler": "volcano" if integrated else "",
    }
    with _running("kuberay", plane, directory, flags(options)):
        yield


@contextmanager
def mpi_operator(plane: ControlPlane, directory: Path, *, integrated: bool) -> Iterator[None]:
    plane.admin.delete("leases", "mpi-operator", "default")  # Else it waits for the last holder.
    options = {
        "lock-namespace": "default",
        "kube-api-qps": 100,
        "gang-scheduling": "volcano" if integrated else "",
    }
    with _running("mpi-operator", plane, directory, flags(options)):
        yield


@contextmanager
def trainer(plane: ControlPlane, directory: Path) -> Iterator[None]:
    """With the JobSet controller, which makes its Jobs."""
    jobset_config = {
        "apiVersion": "config.jobset.x-k8s.io/v1alpha1",
        "internalCertManagement": {"enable": False},
    }
    trainer_config = {
        "apiVersion": "config.trainer.kubeflow.org/v1alpha1",
        "certManagement": {"enable": False},
    }
    with (
        _with_webhooks("jobset", plane, directory, jobset_config),
        _with_webhooks("trainer", plane, directory, trainer_config),
    ):
        yield


@contextmanager
def _with_webhooks(name: str, plane: ControlPlane, directory: Path, own: Object) -> Iterator[None]:
    # They serve the API server's own certificate, from where controller-runtime looks under TMPDIR.
    certificates = directory / "k8s-webhook-server" / "serving-certs"
    certificates.mkdir(parents=True, exist_ok=True)
    shutil.copy(plane.certificate, certificates / "tls.crt")
    shutil.copy(plane.key, certificates / "tls.key")
    [port] = free_ports(1)
    config = own | {
        "kind": "Configuration",
        "webhook": {"host": LOOPBACK, "port": port},
        "metrics": {"bindAddress": "0"},
        "health": {"healthProbeBindAddress": "0"},
        "leaderElection": {"leaderElect": False},
    }
    (file := directory / f"{name}.yaml").write_text(yaml.safe_dump(config))

    registered = read_objects(modules.webhooks(name))
    authority = base64.b64encode(plane.certificate.read_bytes()).decode()
    for each in registered:
        each["metadata"]["name"] = name
        # JobSet's pod webhooks serve only exclusive placement, and would see every pod.
        each["webhooks"] = [w for w in each["webhooks"] if w["rules"][0]["resources"] != ["pods"]]
        for webhook in each["webhooks"]:
            url = f"https://{LOOPBACK}:{port}{webhook['clientConfig']['service']['path']}"
            webhook["clientConfig"] = {"url": url, "caBundle": authority}
    with _running(name, plane, directory, [f"--config={file}"], port):
        try:
            for each in registered:
                plane.admin.create(each)
            yield
        finally:
            for each in registered:
                plane.admin.delete(f"{each['apiVersion']}/{each['kind']}", name)


@contextmanager
def _running(
    name: str, plane: ControlPlane, directory: Path, arguments: list[str], port: int = 0
) -> Iterator[None]:
    log = directory / f"{name}.log"

    def works() -> bool:
        with socket.socket() as probe:
            serves = not port or probe.connect_ex((LOOPBACK, port)) == 0
        return serves and _WORKING in log.read_text(errors="replace")

    env = {"KUBECONFIG": str(plane.admin.admin_kubeconfig), "TMPDIR": str(directory)}
    program = Program(log, [modules.program(name), *arguments], works, env)
    try:
        program.start(60)
        yield
    finally:
        program.stop()
