import os
from pathlib import Path

import pytest

from tests.planner.jobs import install_spark


@pytest.fixture(autouse=True)
def spark_home(tmp_path, monkeypatch) -> Path:
    """An empty working directory, and an environment with nothing but a Spark 4.3 in it."""
    for name in list(os.environ):
        if name.startswith("SPARK_") or name in ("MASTER", "DEPLOY_MODE", "JAVA_TOOL_OPTIONS"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    home = install_spark(tmp_path / "spark", "4.3.0")
    monkeypatch.setenv("SPARK_HOME", str(home))
    return home
