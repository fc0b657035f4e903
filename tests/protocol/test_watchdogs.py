"""The bounds that are too long to wait out on a cluster."""

import json

from spark_volcano._core import marks
from spark_volcano._protocol.record import Group, Record, Stage, format_time, stage_annotations
from spark_volcano._protocol.view import Finish, View
from spark_volcano._protocol.watchdogs import watch_creation, watch_images

BOUND = 1e9


def group(notes=None):
    record = dict.fromkeys(Record.__dataclass_fields__) | {"format": 1, "handover_timeout": 600}
    notes = (notes or {}) | stage_annotations(Stage.HANDOVER, BOUND, 0)
    notes[marks.RECORD_ANNOTATION] = json.dumps(record)
    return Group.read({"metadata": {"annotations": notes, "resourceVersion": "1"}})


def view(seconds, reason, **status):
    state = [{"name": "spark", "image": "spark", "state": {"waiting": {"reason": reason}}}]
    driver = {
        "metadata": {"name": "driver", "labels": {marks.ROLE_LABEL: marks.DRIVER}},
        "spec": {"nodeName": "node", "containers": [{"name": "spark"}]},
        "status": {"startTime": format_time(BOUND), "containerStatuses": state, **status},
    }
    return View(BOUND + seconds, None, [driver])


def test_a_pull_gets_two_minutes_from_its_first_failure():
    notes = watch_images(view(500, "ErrImagePull"), group()).action.body["metadata"]["annotations"]

    assert watch_images(view(619, "ImagePullBackOff"), group(notes)).wake_at == BOUND + 620
    assert isinstance(watch_images(view(620, "ImagePullBackOff"), group(notes)).action, Finish)
    recovered = watch_images(view(700, "ContainerCreating"), group(notes)).action
    assert recovered.body["metadata"]["annotations"] == {marks.TROUBLE_ANNOTATION: None}


def test_a_driver_that_is_never_created_is_explained_and_then_ended():
    early, slow, late = (
        watch_creation(view(seconds, "ContainerCreating"), group()) for seconds in (5, 20, 600)
    )

    assert (early.blocked, slow.blocked, slow.action) == (False, True, None)
    assert "none of its containers ran in 10m00s" in late.action.outcome.message


def test_a_long_init_container_is_left_alone():
    running = [{"name": "fetch", "state": {"running": {}}}]
    waiting = view(3600, "PodInitializing", initContainerStatuses=running)

    assert watch_creation(waiting, group()).action is None
