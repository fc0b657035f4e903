"""Fixtures of both tiers. Each tier's conftest.py supplies `admin`."""

import pytest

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
