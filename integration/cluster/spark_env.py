"""The environment in which Spark's commands reach a test cluster."""

from collections.abc import Mapping
from pathlib import Path

ADMIN_VARIABLE = "TEST_CLUSTER_KUBECONFIG"
"""Tells the tests that a cluster was made for them: they never trust KUBECONFIG."""

QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
"""Short jobs spend their time starting, where the optimising compiler is only a cost."""

SMALL_JOBS = {
    # A driver and two executors fill a node of 2 CPUs.
    "spark.executor.instances": "2",
    "spark.kubernetes.driver.request.cores": "600m",
    "spark.kubernetes.executor.request.cores": "600m",
    "spark.driver.memory": "512m",
    "spark.executor.memory": "512m",
    "spark.driver.defaultJavaOptions": QUICK_JVM,
    "spark.executor.defaultJavaOptions": QUICK_JVM,
    "spark.sql.shuffle.partitions": "2",
    "spark.ui.enabled": "false",
    "spark.kubernetes.authenticate.driver.serviceAccountName": "spark",
}

DEFAULTS_FILE = "spark-defaults.conf"


def write_conf_dir(directory: Path, conf: Mapping[str, str]) -> Path:
    directory.mkdir(exist_ok=True)
    (directory / DEFAULTS_FILE).write_text("".join(f"{k} {v}\n" for k, v in conf.items()))
    return directory


def read_conf_dir(directory: Path) -> dict[str, str]:
    """Reads what `write_conf_dir` wrote."""
    lines = (directory / DEFAULTS_FILE).read_text().splitlines()
    return dict(line.split(" ", 1) for line in lines)
