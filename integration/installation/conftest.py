import os

import pytest

from integration.installation.environments import GIT, WHEEL
from integration.real_spark.conftest import admin, spark_conf, spark_env

__all__ = ["admin", "spark_conf", "spark_env"]


@pytest.fixture(params=[WHEEL, GIT], ids=lambda path: path.name)
def installed(request, tmp_path, monkeypatch):
    """An environment's directory. The test runs in an empty one."""
    if not request.param.is_dir():
        pytest.fail("Nothing is installed. Run: make test-install", pytrace=False)
    monkeypatch.chdir(tmp_path)
    return request.param


@pytest.fixture
def env(installed, tmp_path):
    """Of a user who has activated it."""
    return {"PATH": f"{installed}/bin{os.pathsep}{os.defpath}", "HOME": str(tmp_path)}
