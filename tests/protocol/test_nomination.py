"""The step that brings a gang's pods to the nodes of its place."""

import pytest

from spark_volcano._core import marks
from spark_volcano._core.views import Pod
from spark_volcano._protocol.line import NOWHERE
from spark_volcano._protocol.nomination import nominate
from spark_volcano._protocol.snapshot import Place
from spark_volcano._protocol.state import Stage
from spark_volcano._protocol.view import View
from tests.protocol.objects import NOW, group, stored_pod

HIDDEN = {"queue": NOWHERE, "notes": {marks.QUEUE_ANNOTATION: "own"}}


@pytest.mark.parametrize(
    ("how", "moves"), [({}, {"placeholder": "y", "driver": "z"}), (HIDDEN, {"driver": "z"})]
)
def test_a_hidden_gang_does_not_wait_for_its_nominations_to_settle(how, moves):
    placeholder = stored_pod(marks.PLACEHOLDER, nominatedNodeName="x")
    placeholder["metadata"]["annotations"][marks.NOMINATED_ANNOTATION] = "x"
    job, pods = group(Stage.QUEUED, **how), [placeholder, stored_pod(marks.DRIVER)]
    line = {job.key: Place(nodes=({"y": 1}, {"z": 1}))}

    step = nominate(View(NOW, job, list(map(Pod.read, pods)), line=line), job)

    assert {pod.name: node for pod, node in step.action.pods} == moves
