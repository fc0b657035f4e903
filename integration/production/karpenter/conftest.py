import pytest

from integration.cluster import network
from integration.cluster.simulated import simulated_cluster
from integration.control_plane import conftest as control_plane
from integration.production.karpenter.program import run_karpenter

admin, kubelet, drivers = control_plane.admin, control_plane.kubelet, control_plane.drivers
add_node, jobs_in, jobs = control_plane.add_node, control_plane.jobs_in, control_plane.jobs


@pytest.fixture(scope="session")
def tier():
    network.enter_private_network("Karpenter needs root.")
    with simulated_cluster(webhooks=True) as parts:
        yield parts


@pytest.fixture(scope="session")
def running_karpenter(tier):
    with run_karpenter(tier[0]) as karpenter:
        yield karpenter


@pytest.fixture
def karpenter(running_karpenter):
    """Name it first, so that a test's pods go before its nodes."""
    yield running_karpenter
    running_karpenter.remove_pool()
