"""`${...}` is filled in by the process that reads the key: spark-submit, or the driver's pod."""

import os

import pytest

from spark_volcano._errors import InputError
from tests.planner.jobs import DRIVER_FILE, EXECUTOR_FILE, client, cluster, requests, told, write

K8S = "spark.kubernetes"
CPU = f"{K8S}.executor.request.cores"
SIDECAR = {"spec": {"containers": [{}, {"name": "b", "resources": {"requests": {"cpu": "100m"}}}]}}


def test_spark_submit_fills_in_the_drivers_keys_both_templates_and_ours():
    planned = cluster(
        f"{DRIVER_FILE}=${{env:POD}} {EXECUTOR_FILE}=${{env:POD}} spark.volcano.queue=${{env:Q}} "
        f"{K8S}.driver.request.cores=${{env:CPU}} {K8S}.memoryOverheadFactor=${{env:SHARE}} "
        "spark.volcano.minExecutors=${env:N} spark.volcano.executor.tolerations=${env:Q}",
        POD=write("t.yaml", SIDECAR),
        CPU="500m",
        Q="etl",
        SHARE="0.5",
        N="1",
    )
    assert requests(planned.driver_pod) == {"cpu": "600m", "memory": "1536Mi"}
    assert requests(planned.executor_pod) == {"cpu": "1100m", "memory": "1536Mi"}
    assert (planned.pod_group["spec"]["queue"], planned.executors) == ("etl", 1)


def test_the_executors_keys_take_the_variables_of_the_driver():
    def cpu(planned):
        return requests(planned.executor_pod)["cpu"]

    key = f"{CPU}=${{env:CPU}}"
    pod = write("t.yaml", {"spec": {"containers": [{"env": [{"name": "CPU", "value": 3}]}]}})
    assert cpu(client(key, CPU="2")) == "2"
    assert cpu(cluster(f"{key} {DRIVER_FILE}={pod}", CPU="2")) == "3"
    assert cpu(cluster(f"{key} {DRIVER_FILE}={pod} {K8S}.driverEnv.CPU=4", CPU="2")) == "4"
    with pytest.raises(InputError, match=rf"not from yours\. .*{K8S}\.driverEnv\.CPU"):
        cluster(key, CPU="2")


def test_system_properties_are_those_of_the_reading_jvm():
    planned = cluster(
        f"{K8S}.driver.request.cores=${{system:cpu}} {CPU}=${{system:cpu}} "
        f"{DRIVER_FILE}=${{system:user.dir}}/{write('t.yaml', SIDECAR)} "
        "--driver-java-options -Dcpu=3",
        SPARK_SUBMIT_OPTS="-Dcpu=2",
    )
    assert requests(planned.driver_pod)["cpu"] == "2100m"
    assert requests(planned.executor_pod)["cpu"] == "3"


def test_a_key_that_is_not_set_gives_its_default():
    planned = cluster("spark.executor.memoryOverhead=${spark.executor.memory}")
    assert requests(planned.executor_pod)["memory"] == "2048Mi"


def test_a_reference_to_nothing_stays_where_it_does_no_harm():
    group = '{"metadata": {"annotations": {"a": "${env:ABSENT}"}}}'
    planned = cluster(f"'{K8S}.scheduler.volcano.podGroupTemplateJson={group}'")
    assert planned.pod_group["metadata"]["annotations"]["a"] == "${env:ABSENT}"


@pytest.mark.parametrize(
    ("setting", "fix"),
    [
        (f"{DRIVER_FILE}=${{env:ABSENT}}", "export ABSENT"),
        (f"{K8S}.driver.container.image=spark:${{TAG}}", r"write \$\{env:TAG\}"),
        ("spark.volcano.queue=${env:ABSENT:-etl}", "references take none"),
        ("spark.executor.instances=${env:N}", "fills in no"),
        ("spark.executor.resource.gpu.amount=${env:N}", "fills in no"),
    ],
)
def test_a_reference_that_cannot_work_is_refused(setting, fix):
    assert "ABSENT" not in os.environ
    with pytest.raises(InputError, match=fix):
        cluster(setting, N="2")


@pytest.mark.parametrize(
    "name", ["executor.podNamePrefix", "allocation.batch.size", "allocation.maxPendingPods"]
)
def test_a_key_that_sizes_nothing_may_use_a_variable_of_the_drivers_image(name):
    key = f"{K8S}.{name}"
    planned = cluster(f"{key}=${{env:ABSENT}}")
    assert told(planned, key, "ABSENT")
    assert key not in planned.conf
    with pytest.raises(InputError, match="export ABSENT"):
        client(f"{key}=${{env:ABSENT}}")
    with pytest.raises(InputError, match=key):
        cluster(f"{key}=${{env:BAD}} {K8S}.driverEnv.BAD=_")
