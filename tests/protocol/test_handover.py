"""When the placeholders go, with and without jobs that wait in other queues."""

import pytest

from spark_volcano._core import marks
from spark_volcano._protocol.decide import PROPAGATION, decide
from spark_volcano._protocol.fair_share import MOST_WAITING, lacks_only_share
from spark_volcano._protocol.record import Group, Record, Stage, format_time, stage_annotations
from spark_volcano._protocol.view import Release, View

NOW = 1e9
RECORD = Record(
    app="job",
    cluster_mode=True,
    executors=1,
    min_member=2,
    min_resources={},
    demand={},
    placeholder={"metadata": {}},
    priority_class=None,
    handover_class=None,
    handover_timeout=600,
    queue_timeout=None,
    dynamic_allocation=False,
    keep_reservation=False,
    keep_executors=False,
    redaction=None,
)


def group(stage, since, labels=None, *, queue="own", aside=False):
    notes = stage_annotations(stage, since, 0) | {marks.RECORD_ANNOTATION: RECORD.dump()}
    notes |= {marks.QUEUE_ANNOTATION: "other"} if aside else {}
    metadata = {"name": "job", "resourceVersion": "1", "annotations": notes, "labels": labels or {}}
    return Group.read({"metadata": metadata, "spec": {"queue": queue}})


def pod(role, node):
    metadata = {"name": role, "labels": {marks.ROLE_LABEL: role}}
    metadata["creationTimestamp"] = format_time(NOW)
    return {"metadata": metadata, "spec": {"nodeName": node, "containers": [{"name": "spark"}]}}


def step(own, others, *, now=NOW, executor_node=None):
    pods = [pod(marks.DRIVER, "n"), pod(marks.PLACEHOLDER, "n"), pod(marks.EXECUTOR, executor_node)]
    return decide(View(now, own, pods, others=others))


HANDING_OVER = group(Stage.HANDOVER, NOW - 5)
WAITS = group(Stage.QUEUED, NOW - 5, queue="other")


@pytest.mark.parametrize(
    ("others", "executor_node"),
    [
        pytest.param([], None, id="nothing waits"),
        pytest.param([group(Stage.QUEUED, NOW)], None, id="only its own queue waits"),
        pytest.param([WAITS], "spare", id="room to spare"),
        pytest.param([WAITS] * (MOST_WAITING + 1), None, id="too many to ask"),
        pytest.param([group(Stage.RUNNING, NOW, queue="other")], None, id="a stale label"),
    ],
)
def test_the_release_comes_first_where_no_turn_is_claimed(others, executor_node):
    assert isinstance(step(HANDING_OVER, others, executor_node=executor_node).action, Release)


def test_a_contested_release_waits_for_rivals_but_not_for_long():
    claim = step(HANDING_OVER, [WAITS]).action.body["metadata"]["labels"][marks.CLAIM_LABEL]
    starting = group(Stage.STARTING, NOW, {marks.CLAIM_LABEL: claim})
    aside = group(Stage.QUEUED, NOW - 5, aside=True)

    waiting = step(starting, [aside, WAITS])
    assert (waiting.action, waiting.wake_at) == (None, NOW + PROPAGATION)
    assert isinstance(step(starting, [aside, aside]).action, Release)
    assert isinstance(step(starting, [aside, WAITS], now=NOW + PROPAGATION).action, Release)


@pytest.mark.parametrize(("gates", "lacks_share"), [([], True), ([{"name": "hold"}], False)])
def test_a_gated_executor_is_no_reason_for_a_turn(gates, lacks_share):
    executor, starting = pod(marks.EXECUTOR, None), group(Stage.STARTING, NOW)
    executor["spec"]["schedulingGates"] = gates
    executor["status"] = {"conditions": [{"type": "PodScheduled", "message": "not placed"}]}

    assert lacks_only_share(View(NOW, starting, [executor]), starting) is lacks_share
