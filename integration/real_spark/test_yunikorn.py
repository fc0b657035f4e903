"""Real Spark under the real YuniKorn, on a cluster with no Volcano: `make test-yunikorn`."""

import shlex

import pytest
import urllib3

from integration.real_spark.test_session import START, STOP, WORK, Kernel
from integration.real_spark.test_submit import RESULT, SUM, record, run


@pytest.fixture
def events(admin, namespace):
    assert "scheduling.volcano.sh" not in str(admin.request("GET", "/apis"))
    return record(namespace, "pods")


def assert_ran_as_a_gang(events, members):
    """`members` counts the pods of each role."""
    bound = {}
    for pod in (event["object"] for event in events):
        if pod["spec"].get("nodeName"):
            bound.setdefault(pod["metadata"]["name"], pod["metadata"]["labels"])
    roles, size = [labels["spark-volcano/role"] for labels in bound.values()], sum(members.values())
    assert roles[:size] == ["placeholder"] * size
    assert {role: roles[size:].count(role) for role in roles[size:]} == members

    # YuniKorn's own account: it drops a placeholder that is smaller than its pod.
    application = next(iter(bound.values()))["yunikorn.apache.org/app-id"]
    url = f"http://127.0.0.1:9080/ws/v1/partition/default/application/{application}"
    swaps = urllib3.request("GET", url, timeout=10).json()["placeholderData"]
    assert {each["taskGroupName"]: each.get("replaced") for each in swaps} == members


def test_cluster_mode(namespace, spark_env, events, restricted):
    files = [
        f"--conf=spark.kubernetes.{role}.podTemplateFile={restricted()}"
        for role in ("driver", "executor")
    ]
    done = run(spark_env, "spark-volcano-submit", "--deploy-mode=cluster", *files, SUM)

    assert done.returncode == 0, done.stderr + done.stdout[-3000:]
    assert RESULT in done.stdout
    assert_ran_as_a_gang(events, {"driver": 1, "executor": 2})
    namespace.wait(lambda: len(namespace.pods()) == 1, "only the driver to be left", 60)
    assert not namespace.groups()


def test_a_rejected_job_leaves_none_of_sparks_objects(namespace, spark_env):
    done = run(spark_env, "spark-volcano-submit", "--deploy-mode=cluster", "--queue=fair", SUM)

    assert done.returncode == 69
    assert "does not sort FIFO" in done.stderr

    def left():
        kinds = ("pods", "services", "networkpolicies", "configmaps")
        names = [each["metadata"]["name"] for kind in kinds for each in namespace.list(kind)]
        return [name for name in names if not name.endswith(("-outcome", ".crt"))]

    namespace.wait(lambda: not left(), "nothing to be left", 60)


def test_a_session(namespace, spark_env, events, tmp_path):
    kernel = Kernel(spark_env, tmp_path / "kernel.log")
    try:
        kernel.run(START)
        assert "sum to 338350" in kernel.run(WORK)
        kernel.run("assert spark_volcano.session(builder) is spark")
        assert_ran_as_a_gang(events, {"executor": 2})
        kernel.run(STOP)
        assert not namespace.groups()

        kernel.begin("spark_volcano.session({'spark.volcano.queue': 'fair'})")
        assert kernel.error().startswith(
            "PreflightError: YuniKorn rejected the gang: queue root.fair"
        )
        namespace.wait(lambda: not namespace.pods() + namespace.groups(), "nothing to be left", 60)
    finally:
        kernel.process.kill()
        kernel.process.wait()
        kernel.process.stdin.close()


def test_rendered_files_run_under_plain_spark_submit(namespace, spark_env, events, tmp_path):
    words = ["render", "--out", tmp_path / "out", "--deploy-mode=cluster", "--queue=small", SUM]
    rendered = run(spark_env, "spark-volcano", *words)
    done = run(spark_env, *shlex.split(rendered.stdout))

    assert done.returncode == 0, rendered.stderr + done.stderr[-3000:]
    (driver,) = namespace.pods("spark-role=driver")
    assert RESULT in namespace.log(driver["metadata"]["name"])
    assert_ran_as_a_gang(events, {"driver": 1, "executor": 2})
