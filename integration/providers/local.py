"""Every part of a cluster as a process of this machine, in a network that has no way out."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from integration import install
from integration.cluster import image, network, node
from integration.cluster.control_plane import run_control_plane
from integration.cluster.program import Program
from integration.cluster.yunikorn import install_yunikorn
from integration.providers import Cluster


@contextmanager
def provide(directory: Path) -> Iterator[Cluster]:
    """Moves the calling thread into the cluster's network for good; its children inherit that."""
    install.full()
    image.base_layer()
    if install.ON_YUNIKORN:
        install_yunikorn()
    install.say("Starting the cluster")
    enter_private_network()
    with ExitStack() as stack:
        worker = Program(
            directory / "node.log",
            node.command(directory / "kubeconfig"),
            lambda: _has_ready_node(cluster),
            {
                "PYTHONPATH": str(install.CHECKOUT),
                "XDG_CACHE_HOME": str(install.CACHE.parent),
                image.CONTROLLER_LAYER: os.environ.get(image.CONTROLLER_LAYER, ""),
            },
        )
        stack.callback(node.remove_cgroups, worker.log)
        stack.callback(node.report_crashes, worker.log)
        stack.callback(worker.stop)
        worker.launch()  # it loads the image while the control plane starts
        admin = stack.enter_context(run_control_plane(directory, node.ADDRESS, 443)).admin
        conf = {"spark.kubernetes.driver.master": admin.server}
        conf |= {"spark.kubernetes.scheduler.name": "yunikorn"} if install.ON_YUNIKORN else {}
        cluster = Cluster(admin, image.IMAGE, "Never", node.ADDRESS, conf)
        worker.start()
        yield cluster


def _has_ready_node(cluster: Cluster) -> bool:
    status = (cluster.admin.get("nodes", node.NAME) or {}).get("status", {})
    return any((c["type"], c["status"]) == ("Ready", "True") for c in status.get("conditions", []))


def enter_private_network() -> None:
    network.enter_private_network(
        "The local cluster needs root. Without it, use Docker or --kubeconfig."
    )
    prefix_length = node.NETWORK.partition("/")[2]
    for arguments in (
        # A bridge with no address of its own takes a new one whenever a pod comes or goes.
        ["link", "add", node.BRIDGE, "address", "02:00:00:00:00:01", "type", "bridge"],
        ["address", "add", f"{node.ADDRESS}/{prefix_length}", "dev", node.BRIDGE],
        ["link", "set", node.BRIDGE, "up"],
    ):
        network.ip(*arguments)
