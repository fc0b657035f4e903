"""One real job by each way in, on the Spark that TEST_SPARK names."""

import importlib.metadata
import subprocess
import sys

import pytest

from integration.install import CHECKOUT, OTHER_SPARK
from integration.real_spark.conftest import admin, spark_conf, spark_env

__all__ = ["admin", "spark_conf", "spark_env"]

SUBMIT = ["spark-volcano", "submit"]
SESSION = """
import spark_volcano
with spark_volcano.session() as spark:
    print("Running Spark version", spark.version)
    print("sum of squares:", spark.sparkContext.range(101).map(lambda n: n * n).sum())
"""
WAYS = {
    "cluster": [*SUBMIT, "--deploy-mode=cluster", "local:///opt/jobs/sum_squares.py"],
    "client": [*SUBMIT, "--deploy-mode=client", CHECKOUT / "integration/jobs/sum_squares.py"],
    "session": [sys.executable, "-c", SESSION],
}


@pytest.mark.parametrize("way", WAYS)
def test_a_gang_runs(namespace, spark_env, way):
    done = subprocess.run(WAYS[way], env=spark_env, capture_output=True, text=True, timeout=240)

    assert done.returncode == 0, done.stderr + done.stdout[-3000:]
    version = OTHER_SPARK or importlib.metadata.version("pyspark")
    assert f"Running Spark version {version}" in done.stdout + done.stderr
    assert "sum of squares: 338350" in done.stdout
    assert "running with 2 executors" in done.stderr
    assert not namespace.list("podgroups")
