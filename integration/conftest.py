"""Fixtures of both tiers. Each tier's conftest.py supplies `admin`."""

import pytest

from integration.cluster.controller import Controller
from integration.cluster.first_release import unpack
from integration.cluster.scratch import Scratch


@pytest.fixture
def scratch(admin, tmp_path_factory):
    """Makes namespaces, queues, nodes and other cluster-scoped objects that go with the test."""
    scratch = Scratch(admin, tmp_path_factory.mktemp("scratch"))
    yield scratch
    scratch.remove()


@pytest.fixture
def namespace(scratch):
    return scratch.namespace()


@pytest.fixture
def add_queue(scratch):
    return scratch.queue


@pytest.fixture
def add_controller(admin, scratch, tmp_path_factory):
    """Makes controllers that are yet to start: `add_controller("-n", name, server=proxy.url)`."""
    made = []

    def add(*words, server=""):
        directory = tmp_path_factory.mktemp("controller")
        made.append(Controller(admin, directory, words or ["-A"], server))
        return made[-1]

    yield add
    for controller in made:  # All stop first, or a replica would take the Lease again.
        controller.stop()
    for controller in made:
        controller.remove()
        if controller.starts:
            print(controller.log_tail())  # pytest shows it if the test failed.


@pytest.fixture
def controller(add_controller):
    """One for the whole cluster, which holds the Lease."""
    controller = add_controller()
    controller.start()
    return controller


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("first-release"))


@pytest.fixture
def first_release_namespace(scratch, first_release):
    return scratch.namespace(source=first_release)
