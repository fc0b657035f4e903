import logging
import random

import pytest

from tests.fake.clock import Clock
from tests.planner.jobs import install_spark


@pytest.fixture(scope="session")
def bare_spark(tmp_path_factory):
    return install_spark(tmp_path_factory.mktemp("spark"), "4.3.0")


@pytest.fixture
def cluster(monkeypatch, caplog, bare_spark):
    """A fake API server, and simulated time."""
    # These are slow to import, and most tests need neither.
    import kubernetes.leaderelection.leaderelection  # noqa: F401

    from tests.fake.cluster import Cluster

    clock = Clock()
    clock.install(monkeypatch)
    monkeypatch.setattr(random, "uniform", random.Random(0).uniform)
    yield Cluster(clock, bare_spark)
    clock.close()
    # The controller outlives a bug in one job's step, and only logs it.
    bugs = [record for record in caplog.get_records("call") if record.exc_info]
    assert not bugs, logging.Formatter().format(bugs[0])
