import pytest

from tests.workloads import manifests as m

FETCH = m.step("fetch", m.pod("4"), "dataset-initializer")


def test_the_jobs_overrides_win_key_by_key(gang):
    shared = m.runtime(m.step(template=m.pod("1", "1Gi", "node")))
    job = m.train_job(numNodes=4, resourcesPerNode={"requests": {"cpu": 2}, "limits": {m.GPU: 1}})
    assert gang(shared, job).size == (4, {"cpu": "8", "memory": "4096Mi", m.GPU: "4"})
    assert gang(shared, m.train_job()).size == (2, {"cpu": "2", "memory": "2048Mi"})


def test_a_shared_runtime_is_copied_and_left_alone(gang):
    kind = "ClusterTrainingRuntime"
    shared = m.runtime(kind=kind)
    result = gang(shared, m.train_job("a", kind), m.train_job("b", kind))

    assert result.only(kind) == shared
    copies = [each for each in result.objects if each["kind"] == "TrainingRuntime"]
    marks = [m.marks(m.step_templates(each)["node"]) for each in copies]
    assert marks == [("volcano", "train-a-pg"), ("volcano", "train-b-pg")]
    assert result.objects[-1]["spec"]["runtimeRef"] == {"kind": "TrainingRuntime", "name": "b-gang"}


def test_where_trainer_writes_the_group_the_scheduler_name_is_added(gang):
    result = gang(m.runtime(volcano={}), m.train_job())
    assert result.kinds == ["TrainingRuntime", "TrainJob"]
    assert m.marks(m.step_templates(result.objects[0])["node"]) == ("volcano", None)
    assert result.group["metadata"]["name"] == "t"
    assert "schedulerName" in gang.problems(m.runtime(volcano={}), m.train_job())


def test_a_gpu_given_only_as_a_limit_is_requested_for_trainer(gang):
    job = m.train_job(resourcesPerNode={"limits": {m.GPU: 2}})
    result = gang(m.runtime(volcano={}), job)
    assert result.only("TrainJob")["spec"]["trainer"]["resourcesPerNode"]["requests"] == {m.GPU: 2}
    assert result.size == (2, {"cpu": "2", m.GPU: "4"})


def test_a_limit_in_the_runtime_is_requested_there(gang):
    node = m.step(template=m.pod(name="node", limits={m.GPU: 1}))
    own = gang(m.runtime(node, volcano={}), m.train_job()).objects[-2]
    [container] = m.step_templates(own)["node"]["spec"]["containers"]
    assert container["resources"]["requests"] == {"cpu": "1", m.GPU: 1}


@pytest.mark.parametrize("writer", ["operator", "spark-volcano"])
def test_queue_priority_and_topology_come_from_the_manifests(gang, writer):
    node = m.step(template=m.pod(name="node", priorityClassName="high"))
    shared = m.runtime(node, volcano={"networkTopology": {"mode": "soft"}})
    shared["spec"]["template"]["metadata"] = {"annotations": {m.QUEUE: "runtime"}}
    job = m.train_job()
    assert gang(shared, job, f"--writer={writer}").spec["queue"] == "runtime"

    patch = {"template": {"metadata": {"annotations": {m.QUEUE: "patched"}}}}
    job["spec"]["runtimePatches"] = [{"manager": "example.com/me", "trainingRuntimeSpec": patch}]
    spec = gang(shared, job, f"--writer={writer}").spec
    assert (spec["queue"], spec["priorityClassName"]) == ("patched", "high")
    assert spec["networkTopology"] == {"mode": "soft", "highestTierAllowed": 1}


def test_settings_are_put_where_trainer_reads_them(gang):
    job = m.train_job()
    job["metadata"]["annotations"] = {m.QUEUE: "etl"}
    flags = ["--writer=operator", "--priority-class=high", "--topology-tier=2"]
    own = gang(m.runtime(), job, *flags).objects[-2]
    assert own["spec"]["template"]["metadata"]["annotations"] == {m.QUEUE: "etl"}
    assert m.step_templates(own)["node"]["spec"]["priorityClassName"] == "high"
    topology = {"mode": "hard", "highestTierAllowed": 2}
    assert own["spec"]["podGroupPolicy"] == {"volcano": {"networkTopology": topology}}


def test_an_initializer_is_not_counted_with_the_nodes(gang):
    shared = m.runtime(FETCH, m.step(after={"fetch": "Complete"}), volcano={})
    result = gang(shared, m.train_job())

    assert result.size == (2, {"cpu": "2"})
    own = next(each for each in result.objects if each["metadata"]["name"] == "t-gang")
    assert "podGroupPolicy" not in own["spec"]
    marks = {name: m.marks(template) for name, template in m.step_templates(own).items()}
    assert marks == {"fetch": (None, None), "node": ("volcano", "train-t-pg")}
    assert "would wait for fetch" in gang.refuses(shared, m.train_job(), "--writer=operator")


def test_steps_that_start_together_are_counted_together(gang):
    assert gang(m.runtime(FETCH, m.step()), m.train_job()).size == (3, {"cpu": "6"})


def test_steps_in_order_are_not(gang):
    shared = m.runtime(FETCH, m.step())
    shared["spec"]["template"]["spec"]["startupPolicy"] = {"startupPolicyOrder": "InOrder"}
    assert gang(shared, m.train_job()).size == (2, {"cpu": "2"})


@pytest.mark.parametrize(
    ("as_node", "after", "members", "cpu"),
    [(True, None, 4, "4"), (False, None, 5, "5"), (True, {"node": "Ready"}, 3, "4")],
)
def test_an_mpi_runtime(gang, as_node, after, members, cpu):
    steps = m.step(ancestor=None), m.step("launcher", after=after)
    shared = m.runtime(*steps, numNodes=1, mpi={"runLauncherAsNode": as_node})
    assert gang(shared, m.train_job(numNodes=4)).size == (members, {"cpu": cpu})


def test_a_lower_minimum_takes_the_group_from_trainer(gang):
    result = gang(m.runtime(volcano={}), m.train_job(numNodes=4), "--min-member=3")
    assert result.only("PodGroup")["spec"]["minMember"] == 3


def test_a_missing_runtime(gang):
    error = gang.refuses(m.train_job())
    assert "in.yaml:6: TrainJob t: spec.runtimeRef: the TrainingRuntime rt is not in the" in error
    assert "kubectl get trainingruntime rt -o yaml" in error


@pytest.mark.parametrize(
    ("shared", "job", "message"),
    [
        (m.runtime(kind="ClusterTrainingRuntime"), m.train_job(), "is a ClusterTrainingRuntime"),
        (m.runtime() | {"metadata": {"name": "x"}}, m.train_job(), "refer to TrainingRuntime x"),
        (m.runtime() | {"kind": "Trainingruntime"}, m.train_job(), "Write TrainingRuntime"),
        (m.runtime(m.step(ancestor=None)), m.train_job(numNodes=2), "Trainer would ignore this"),
        (
            m.runtime(m.step(template=m.pod(name="other"))),
            m.train_job(resourcesPerNode={"limits": {"cpu": 1}}),
            "no container named node",
        ),
        (m.runtime(), m.train_job(resourcesPerNode={"limits": {"cpu": "500m"}}), "Give both here"),
        (m.runtime(), m.train_job(resourcesPerNode={"cpu": 1}), "Put it under requests"),
        (m.runtime(m.step(after={"x": "Ready"})), m.train_job(), "no job above is named x"),
    ],
)
def test_refusals(gang, shared, job, message):
    assert message in gang.refuses(shared, job)
