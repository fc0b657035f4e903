"""The control-plane tier: a real control plane on loopback, with a simulated kubelet."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from integration import install
from integration.cluster import network
from integration.cluster.control_plane import ControlPlane, run_control_plane
from integration.cluster.simulated_kubelet import SimulatedKubelet
from integration.cluster.yunikorn import install_yunikorn


@contextmanager
def simulated_cluster(*, webhooks: bool = False) -> Iterator[tuple[ControlPlane, SimulatedKubelet]]:
    """Installs what is missing and runs the tier. It has no nodes until `Scratch` adds some."""
    install.in_parallel(
        install.volcano, install.kubernetes, lambda: install.debian(install.BASE_PROGRAMS)
    )
    if install.ON_YUNIKORN:
        install_yunikorn()
        network.enter_private_network("YuniKorn needs root.")
    with (
        tempfile.TemporaryDirectory(prefix="spark-volcano-") as directory,
        run_control_plane(Path(directory), webhooks=webhooks) as control_plane,
        SimulatedKubelet(control_plane).running() as kubelet,
    ):
        yield control_plane, kubelet
