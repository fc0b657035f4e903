"""Under `controller --pack`, the pods of a gang that has room are told their nodes."""

import json

import pytest

from spark_volcano._core.marks import DRIVER, PLACEHOLDER
from spark_volcano._protocol.nomination import RETRY
from spark_volcano._protocol.order import DOUBT
from spark_volcano._reconciler.ending import cancel_job
from tests.reconciler.test_line import TOO_LARGE, is_shown, waiting

TERM = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "x"}}}
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def nominated(job, role=None):
    return sorted(pod.nominated for pod in job.pods(role) if pod.nominated)


def is_nomination(request):
    return request.resource == "pods/status" and "nominatedNodeName" in request.body["status"]


def occupy(cluster, node, cpu):
    container = {"name": "c", "resources": {"requests": {"cpu": str(cpu)}}}
    cluster.add("pods", "other", f"on-{node}", spec={"nodeName": node, "containers": [container]})
    cluster.settle()


@pytest.fixture
def crowded(cluster):
    """A gang waits for ever. The node b has 2 CPUs free, c has 7, and a is empty."""
    occupy(cluster, "b", 6)
    occupy(cluster, "c", 1)
    waiting(cluster, TOO_LARGE, "roomless").abandon()
    return cluster


@pytest.mark.parametrize("packs", [True, False])
def test_only_a_controller_that_packs_nominates(crowded, packs):
    crowded.leader(packs=packs)
    job = waiting(crowded, "", "job")

    found = nominated(job, PLACEHOLDER), nominated(job, DRIVER)
    assert found == ((["b", "b"], ["c"]) if packs else ([], []))


def test_only_the_pods_that_must_move_are_written_again(crowded):
    crowded.leader(packs=True)
    job = waiting(crowded, "", "job")
    mark = crowded.mark()

    container = {"name": "c", "resources": {"requests": {"cpu": "1"}}}
    crowded.add("pods", "other", "late", spec={"nodeName": "b", "containers": [container]})
    crowded.run(30)

    assert nominated(job) == ["b", "c", "c"]
    assert len([each for each in crowded.writes(mark) if is_nomination(each)]) == 1


@pytest.mark.parametrize("cause", ["its room is taken", "it does not start", "nothing else waits"])
def test_a_nomination_is_taken_back(crowded, cause):
    crowded.leader(packs=True)
    job = waiting(crowded, "spark.executor.instances=12", "job")
    assert len(nominated(job)) == 13

    if cause == "its room is taken":
        occupy(crowded, "a", 8)
    elif cause == "nothing else waits":
        crowded.api.delete("podgroups", "ns", "roomless")
    crowded.run(DOUBT + 5 if cause == "it does not start" else 1)

    assert nominated(job) == []


def test_a_controller_that_does_not_pack_takes_back_what_the_last_one_left(crowded):
    leader = crowded.leader(packs=True)
    job = waiting(crowded, "", "job").abandon()
    assert nominated(job)
    leader.dead = True

    crowded.leader()

    assert nominated(job) == []


@pytest.mark.parametrize("options", ["", TOO_LARGE])
def test_volcanos_own_nomination_stands_and_ends_ours(crowded, options):
    crowded.leader(packs=True)
    job = waiting(crowded, options, "job")

    crowded.api.patch("pods", "ns", job.pods()[0].name, {"status": {"nominatedNodeName": "a"}})
    crowded.run(10)

    assert nominated(job) == ["a"]


def test_a_gang_is_nominated_before_it_is_shown(crowded):
    crowded.leader(packs=True)
    large = waiting(crowded, "spark.executor.instances=16", "large").abandon()
    short = waiting(crowded, "spark.volcano.maxRuntime=1m", "short").abandon()
    assert not is_shown(large)
    mark = crowded.mark()

    cancel_job(crowded.user().client, short.key)
    crowded.run(1)

    own = [each for each in crowded.writes(mark) if (each.name or "").startswith("large")]
    assert [is_nomination(each) for each in own] == [True] * 17 + [False]
    assert is_shown(large)


def test_a_gang_is_hidden_before_its_nominations_are_taken_back(crowded):
    crowded.leader(packs=True)
    large = waiting(crowded, "spark.executor.instances=16", "large").abandon()
    mark = crowded.mark()

    waiting(crowded, "spark.volcano.maxRuntime=1m", "short")

    own = [each for each in crowded.writes(mark) if (each.name or "").startswith("large")]
    assert [is_nomination(each) for each in own] == [False] + [True] * 17
    assert not is_shown(large)


def test_after_one_pods_refusal_the_others_are_taken_back(crowded):
    crowded.api.refuse(lambda request: is_nomination(request) and request.name == "job-h1")
    crowded.leader(packs=True)
    job = waiting(crowded, "", "job")
    assert nominated(job)

    crowded.run(RETRY + 1)

    assert nominated(job) == []


@pytest.mark.parametrize("status", [403, 422])
def test_a_refusal_is_tried_once_and_blocks_no_gang(crowded, status):
    crowded.api.refuse(is_nomination, status=status)
    crowded.leader(packs=True)
    job = waiting(crowded, "", "job")
    mark = crowded.mark()

    crowded.run(30)

    assert [each for each in crowded.api.requests[:mark] if is_nomination(each)]
    assert not [each for each in crowded.api.requests[mark:] if is_nomination(each)]
    assert job.run().stage == "running"


@pytest.mark.parametrize(
    "spec",
    [
        {"affinity": {"podAntiAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": TERM}]}}},
        {"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": {}}]}}},
        {
            "topologySpreadConstraints": [
                TERM | {"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}
            ]
        },
        {"containers": [{"name": "spark", "ports": [{"containerPort": 9000, "hostPort": 9000}]}]},
    ],
)
@pytest.mark.parametrize("role", ["driver", "executor"])
def test_a_job_that_asks_more_of_a_node_than_room_is_left_to_volcano(crowded, tmp_path, role, spec):
    (template := tmp_path / "pod.json").write_text(json.dumps({"spec": spec}))
    crowded.leader(packs=True)

    job = waiting(crowded, f"spark.kubernetes.{role}.podTemplateFile={template}", "job")

    assert nominated(job) == []


def test_so_is_one_that_is_to_avoid_a_node(crowded):
    taints = [{"key": "spare", "effect": "PreferNoSchedule"}]
    crowded.api.patch("nodes", None, "b", {"spec": {"taints": taints}})
    crowded.leader(packs=True)

    assert nominated(waiting(crowded, "", "job")) == []


@pytest.mark.parametrize("mode", ["soft", "hard"])
def test_so_is_one_that_is_to_stay_close(crowded, mode):
    crowded.leader(packs=True)

    assert nominated(waiting(crowded, f"spark.volcano.networkTopology.mode={mode}", "job")) == []


def test_a_job_with_no_placeholders_is_left_to_volcano(crowded):
    crowded.leader(packs=True)

    assert nominated(waiting(crowded, "spark.volcano.gang=admit", "job")) == []


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_gang_that_cannot_be_nominated_stays_out_of_kept_room(cluster, is_refused):
    occupy(cluster, "c", 4)
    cluster.leader(packs=True)
    cluster.submit(name="first").bind_gang("aa")
    waiting(cluster, "spark.executor.cores=8 spark.volcano.starvationTimeout=1s", "large")
    cluster.run(5)
    cluster.api.refuse(lambda request: is_refused and is_nomination(request))
    mark = cluster.mark()

    job = waiting(cluster, "spark.executor.instances=1", "job")
    cluster.run(5)

    assert is_shown(job) is not is_refused
    patches = (each for each in cluster.writes(mark) if (each.verb, each.name) == ("patch", "job"))
    was_ever_shown = any(each.body.get("spec", {}).get("queue") == "default" for each in patches)
    assert was_ever_shown is not is_refused
