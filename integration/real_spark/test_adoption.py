"""Stock spark-submit, with conf/adopt.conf added to its defaults and nothing else of ours."""

import importlib.metadata
import subprocess
from pathlib import Path

import pytest

from integration.cluster.replay import Replay
from integration.cluster.spark_env import DEFAULTS_FILE
from integration.install import CHECKOUT

RESULT = "sum of squares: 338350"
LINGER = "local:///opt/jobs/linger.py"
CLIENT_JOB = CHECKOUT / "integration" / "jobs" / "sum_squares.py"


@pytest.fixture
def spark_submit(spark_env, controller):
    keys = subprocess.check_output(["spark-volcano", "files", "adopt.conf"], text=True)
    defaults = Path(spark_env["SPARK_CONF_DIR"], DEFAULTS_FILE)
    defaults.write_text(defaults.read_text() + keys)

    def run(*words):
        command = ["spark-submit", *words]
        return subprocess.run(command, env=spark_env, capture_output=True, text=True, timeout=240)

    return run


def told(namespace, reason):
    return [each["message"] for each in namespace.list("events") if each["reason"] == reason]


def test_a_job_in_cluster_mode_is_adopted(namespace, spark_submit):
    replay = Replay(namespace)
    done = spark_submit("--deploy-mode=cluster", "local:///opt/jobs/sum_squares.py")

    assert done.returncode == 0, done.stderr
    [driver] = namespace.pods("spark-role=driver")
    log = namespace.log(driver["metadata"]["name"])
    assert RESULT in log
    assert f"Running Spark version {importlib.metadata.version('pyspark')}" in log
    replay.assert_gang(job := driver["metadata"]["labels"]["spark-app-selector"], 2)
    pods = [*replay.bound(job, "placeholder"), *replay.bound(job, "executor")]
    assert len({str(pod["spec"]["containers"][0]["resources"]) for pod in pods}) == 1
    assert told(namespace, "GangNotice") == []
    namespace.wait(lambda: len(namespace.pods()) == 1, "only the driver to be left", 60)
    assert not namespace.list("podgroups")


@pytest.mark.slow
def test_spark_submit_reports_a_refusal(spark_submit):
    done = spark_submit("--deploy-mode=cluster", "--conf=spark.volcano.queue=absent", LINGER)

    for words in ("phase: Failed", "exit code: 69", "GangRefused"):
        assert words in done.stderr


@pytest.mark.slow
def test_a_job_that_is_ended_keeps_its_driver_and_its_log(namespace, spark_submit):
    done = spark_submit(
        "--deploy-mode=cluster", "--conf=spark.volcano.maxRuntime=25s", LINGER, "600", "0"
    )

    assert "phase: Failed" in done.stderr
    [driver] = namespace.pods("spark-role=driver")
    assert "Running Spark version" in namespace.log(driver["metadata"]["name"])
    assert "spark.volcano.maxRuntime" in told(namespace, "GangOverran")[0]
    namespace.wait(lambda: len(namespace.pods()) == 1, "only the driver to be left", 60)
    assert not namespace.list("podgroups")


@pytest.mark.slow
def test_a_job_in_client_mode_is_adopted_with_its_keys(namespace, spark_submit, add_queue):
    queue = add_queue()
    done = spark_submit(f"--conf=spark.volcano.queue={queue}", "--num-executors=3", CLIENT_JOB)

    assert RESULT in done.stdout, done.stderr[-3000:]
    assert f"in queue {queue}: 3 executors" in told(namespace, "Adopted")[0]
    assert told(namespace, "GangNotice") == []
    namespace.wait(lambda: not namespace.pods() + namespace.list("podgroups"), "its end", 60)


@pytest.mark.slow
def test_a_driver_in_client_mode_that_is_refused_gives_up(namespace, spark_submit):
    done = spark_submit("--conf=spark.volcano.queue=absent", CLIENT_JOB)

    assert done.returncode != 0
    assert "Max number of executor failures" in done.stderr, done.stderr[-5000:]
    assert "The queue absent does not exist" in told(namespace, "GangRefused")[0]
    assert not namespace.list("podgroups")
