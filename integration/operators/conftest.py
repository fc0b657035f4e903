"""The control-plane tier with every operator's CRDs, in a network that has no way out.

KubeRay looks up Ray's dashboard by name, and mpi-operator listens on a fixed port of every address.
"""

import pytest

from integration import install
from integration.cluster.simulated import simulated_cluster
from integration.operators import modules
from integration.providers.local import enter_private_network


@pytest.fixture(scope="session")
def tier():
    modules.install_all()
    install.debian({"ip": install.NODE_PROGRAMS["ip"]})
    install.control_plane()
    enter_private_network()
    with simulated_cluster() as parts:
        parts[0].admin.install_crds(*modules.all_crds())
        parts[0].controller_manager.restart()  # Else it collects the new kinds only 30 s later.
        yield parts


@pytest.fixture(scope="session")
def admin(tier):
    return tier[0].admin


@pytest.fixture
def add_node(scratch):
    return scratch.node


@pytest.fixture(scope="session")
def kubelet(tier):
    return tier[1]
