"""The control-plane tier: one real control plane per pytest run, with simulated nodes."""

import pytest

from integration.cluster.proxy import Proxy
from integration.cluster.simulated import simulated_cluster
from integration.control_plane.standin.drivers import Drivers
from integration.control_plane.standin.jobs import Jobs


@pytest.fixture(scope="session")
def tier():
    with simulated_cluster() as parts:
        yield parts


@pytest.fixture(scope="session")
def admin(tier):
    return tier[0].admin


@pytest.fixture(scope="session")
def kubelet(tier):
    return tier[1]


@pytest.fixture
def control_plane(tier, scratch):
    """The programs, to stop, start or configure. Restored before the test's objects go."""
    yield tier[0]
    tier[0].restore()


@pytest.fixture
def scheduler(control_plane):
    return control_plane.scheduler


@pytest.fixture
def add_node(scratch):
    return scratch.node


@pytest.fixture(scope="session")
def drivers(admin, kubelet):
    with Drivers(admin, kubelet).running() as drivers:
        yield drivers


@pytest.fixture
def jobs(namespace, drivers, tmp_path_factory):
    jobs = Jobs(namespace, tmp_path_factory.mktemp("jobs"))
    yield jobs
    jobs.stop()


@pytest.fixture
def proxy(tier, jobs):
    """From here on `jobs.submit` goes through it."""
    with Proxy(tier[0]).running() as proxy:
        jobs.conf["spark.master"] = f"k8s://{proxy.url}"
        yield proxy
