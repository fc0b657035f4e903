import pytest

from tests.workloads import manifests as m

OPERATOR = "--writer=operator"
POLICY = {"minAvailable": 3, "queue": "etl", "priorityClass": "high"}
WAITS = {"launcherCreationPolicy": "WaitForWorkersReady"}
SPEC = {
    "minMember": 3,
    "minResources": {"cpu": "4500m"},
    "minTaskMember": {"launcher": 1, "worker": 2},
    "queue": "etl",
    "priorityClassName": "high",
}


def policy_of(result):
    return result.only("MPIJob")["spec"].get("runPolicy", {}).get("schedulingPolicy")


def test_the_policy_takes_effect_where_the_operator_ignores_it(gang):
    result = gang(m.mpi_job(4, POLICY))
    assert result.spec == SPEC
    roles = result.only("MPIJob")["spec"]["mpiReplicaSpecs"].values()
    assert [m.marks(role["template"]) for role in roles] == [("volcano", "mpi-m-pg")] * 2


def test_the_policy_can_leave_a_field_that_the_crd_rejects(gang):
    result = gang(m.mpi_job(4, POLICY), "--move-scheduling-policy")
    assert policy_of(result) is None
    assert gang(*result.objects).spec == SPEC


def test_a_policy_one_level_too_high_is_honoured_and_moved(gang):
    result = gang(m.mpi_job(4, schedulingPolicy=POLICY))
    assert result.spec == SPEC
    assert "schedulingPolicy" not in result.only("MPIJob")["spec"]
    assert policy_of(result) == POLICY
    assert "belongs at spec.runPolicy.schedulingPolicy" in result.err


def test_flags_win_over_the_policy(gang):
    result = gang(m.mpi_job(4, POLICY), "--min-member=2", "--queue=q", "--priority-class=p")
    assert policy_of(result) == {"minAvailable": 2, "queue": "q", "priorityClass": "p"}
    assert result.size == (2, {"cpu": "2500m"})


def test_queue_and_priority_fall_back_as_in_the_operator(gang):
    job = m.mpi_job()
    job["metadata"]["annotations"] = {m.QUEUE: "etl"}
    for name, role in job["spec"]["mpiReplicaSpecs"].items():
        role["template"]["spec"]["priorityClassName"] = name.lower()
    spec = gang(job).spec
    assert (spec["queue"], spec["priorityClassName"]) == ("etl", "launcher")


def test_a_launcher_that_waits_is_no_member(gang):
    assert gang(m.mpi_job(**WAITS)).size == (3, {"cpu": "6500m"})
    assert "launcher will have none yet" in gang.refuses(m.mpi_job(3, {"minAvailable": 4}, **WAITS))


def test_where_the_operator_writes_the_group_its_policy_is_set(gang):
    job = m.mpi_job(**WAITS)
    result = gang(job, OPERATOR, "--queue=etl")
    assert result.kinds == ["MPIJob"]
    assert result.group["metadata"]["name"] == "m"
    assert policy_of(result) == {
        "minAvailable": 3,
        "minResources": {"cpu": "6500m"},
        "queue": "etl",
    }
    assert "would never fill" in gang.problems(job, OPERATOR)
    assert gang.problems(m.mpi_job(), OPERATOR) == ""


def test_a_short_sum_in_the_policy_is_replaced(gang):
    result = gang(m.mpi_job(3, {"minResources": {"cpu": 1}}), OPERATOR)
    assert policy_of(result)["minResources"] == {"cpu": "6500m"}
    assert "1 CPU is not the gang's size: 6.5 CPU" in result.err


def test_a_timeout_that_nothing_reads_is_a_problem(gang):
    assert "has no timeout" in gang.problems(m.mpi_job(3, {"scheduleTimeoutSeconds": 60}), OPERATOR)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([m.mpi_job(3, {"minMember": 2})], "minMember: there is no such field"),
        ([m.mpi_job(3, {"minavailable": 2})], "Write minAvailable"),
        ([m.mpi_job(), OPERATOR, "--topology-mode=hard"], "has no topology setting"),
        ([m.mpi_job(3, POLICY), OPERATOR, "--move-scheduling-policy"], "Upgrade mpi-operator"),
    ],
)
def test_refusals(gang, arguments, message):
    assert message in gang.refuses(*arguments)
