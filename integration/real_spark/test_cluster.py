"""The tier itself: plain spark-submit under Volcano, with none of this project's code."""

import subprocess

import pytest

from integration.install import CHECKOUT

pytestmark = pytest.mark.slow

RESULT = "sum of squares: 338350"
VOLCANO = ["--conf", "spark.kubernetes.scheduler.name=volcano"]


def spark_submit(env, *arguments):
    result = subprocess.run(
        ["spark-submit", *VOLCANO, *arguments], env=env, capture_output=True, text=True, timeout=240
    )
    assert result.returncode == 0, result.stderr[-5000:]
    return result.stdout


def test_cluster_mode_runs_at_the_restricted_security_level(namespace, spark_env, restricted):
    template = restricted()
    spark_submit(
        spark_env,
        "--deploy-mode=cluster",
        "--conf=spark.kubernetes.driver.pod.name=driver",
        f"--conf=spark.kubernetes.driver.podTemplateFile={template}",
        f"--conf=spark.kubernetes.executor.podTemplateFile={template}",
        "local:///opt/jobs/sum_squares.py",
    )

    assert RESULT in namespace.log("driver")
    assert namespace.get("pods", "driver")["status"]["phase"] == "Succeeded"
    scheduled = [event for event in namespace.list("events") if event["reason"] == "Scheduled"]
    pods = [event for event in scheduled if event["involvedObject"]["kind"] == "Pod"]
    assert [event["source"]["component"] for event in pods] == ["volcano"] * 3


def test_executors_reach_a_driver_in_client_mode(spark_env):
    assert RESULT in spark_submit(spark_env, CHECKOUT / "integration/jobs/sum_squares.py")
