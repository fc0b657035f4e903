import pytest

from tests.workloads import manifests as m
from tests.workloads.manifests import spark_application as app

PYTHON = {"type": "Python", "mainApplicationFile": "local:///app.py"}
DYNAMIC = {"enabled": True, "initialExecutors": 3}
OFF_HEAP = {"spark.memory.offHeap.enabled": "true", "spark.memory.offHeap.size": "1g"}


@pytest.mark.parametrize(
    ("manifest", "cpu", "memory"),
    [
        (app(), "3", 3 * (512 + 384)),
        (app(executor={"memory": "10g"}), "3", 896 + 2 * (10240 + 1024)),
        (app(executor={"memory": "10g"}, **PYTHON), "3", 896 + 2 * (10240 + 4096)),
        (app(executor={"memory": "10g"}, memoryOverheadFactor="0.5"), "3", 896 + 2 * 15360),
        (app(executor={"memoryOverhead": "1g"}), "3", 896 + 2 * 1536),
        (app(driver={"coreRequest": "250m"}), "2250m", 2688),
        (app(sparkConf=OFF_HEAP), "3", 896 + 2 * 1920),
        (app(dynamicAllocation=DYNAMIC), "4", 4 * 896),
        (app(executor={"instances": None}), "2", 2 * 896),
        (app(executor={"instances": None}, sparkConf={"spark.executor.instances": "4"}), "5", 4480),
        (app(executor={"sidecars": [m.container("1", "1Gi")]}), "5", 896 + 2 * 1920),
        (app(driver={"initContainers": [m.container("2")]}), "4", 2688),
        (app(mode="client"), "2", 2 * 896),
    ],
)
def test_resources_follow_sparks_own_rules(gang, manifest, cpu, memory):
    result = gang(manifest)
    resources = {"cpu": cpu, "memory": f"{memory}Mi"}
    assert result.size == (1, resources)
    assert result.kinds == ["SparkApplication"]
    spec = result.objects[0]["spec"]
    assert spec["batchScheduler"] == "volcano"
    assert spec["batchSchedulerOptions"] == {"resources": resources}


def test_gpus_and_a_pod_template_count(gang):
    containers = [{"name": "spark-kubernetes-executor"}, m.container("2")]
    executor = {
        "gpu": {"name": m.GPU, "quantity": 1},
        "template": {"spec": {"containers": containers}},
    }
    assert gang(app(executor=executor)).size == (1, {"cpu": "7", "memory": "2688Mi", m.GPU: "2"})


def test_what_the_crd_takes_as_text_is_quoted(gang):
    conf = {"spark.ui.enabled": False, "spark.task.cpus": 1}
    spec = gang(app(driver={"coreRequest": 0.5}, sparkConf=conf)).objects[0]["spec"]
    assert spec["sparkConf"] == {"spark.ui.enabled": "false", "spark.task.cpus": "1"}
    assert (spec["driver"]["coreRequest"], spec["driver"]["cores"]) == ("0.5", 1)


def test_a_wrong_sum_is_replaced_and_the_other_options_stay(gang):
    result = gang(app(batchSchedulerOptions={"queue": "etl", "resources": {"cpu": 1}}))
    assert "1 CPU is not the gang's size: 3 CPU, 2688Mi memory" in result.err
    assert result.spec["queue"] == "etl"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([app(executor={"memory": "2Gi"})], "spec.executor.memory: "),
        ([app(driver={"resources": {"cpu": 1}})], "Set cores and memory"),
        ([app(driver={"annotations": {m.GROUP: "mine"}})], "writes no group"),
        ([app(sparkConf={"spark.volcano.gang": "reserve"})], "only spark-volcano submit"),
        ([app(driver={"cores": "1"})], "spec.driver.cores: this must be a whole number"),
        ([app(type="python")], "Write one of Scala, Java, Python, R"),
        ([app(batchScheduler="yunikorn")], "Write volcano"),
        ([app(), "--min-member=3"], "always with minMember 1"),
        ([app(), "--topology-mode=hard"], "has no topology setting"),
    ],
)
def test_refusals(gang, arguments, message):
    assert message in gang.refuses(*arguments)
