"""The bounds that are too long to wait out on a cluster."""

from spark_volcano._core import marks
from spark_volcano._core.times import format_time
from spark_volcano._protocol.state import Stage
from spark_volcano._protocol.steps import Finish
from spark_volcano._protocol.view import View
from spark_volcano._protocol.watchdogs import watch_creation, watch_images
from tests.protocol.objects import NOW, group, pod


def after(seconds, reason, notes=(), *, spec=(), **status):
    state = [{"name": "spark", "state": {"waiting": {"reason": reason}}}]
    status |= {"startTime": format_time(NOW), "containerStatuses": state}
    own = group(Stage.HANDOVER, notes=notes)
    return View(NOW + seconds, own, [pod(marks.DRIVER, "node", spec=spec, **status)]), own


def test_a_pull_gets_two_minutes_from_its_first_failure():
    notes = watch_images(*after(500, "ErrImagePull")).action.annotations

    assert watch_images(*after(619, "ImagePullBackOff", notes)).wake_at == NOW + 620
    assert isinstance(watch_images(*after(620, "ImagePullBackOff", notes)).action, Finish)
    recovered = watch_images(*after(700, "ContainerCreating", notes)).action
    assert recovered.annotations == {marks.TROUBLE_ANNOTATION: None}


def test_a_driver_that_is_never_created_is_explained_and_then_ended():
    early, slow, late = (
        watch_creation(*after(seconds, "ContainerCreating")) for seconds in (5, 20, 600)
    )

    assert (early.blocked, slow.blocked, slow.action) == (False, True, None)
    assert "none of its containers ran in 10m00s" in late.action.outcome.message


def test_a_long_init_container_is_left_alone():
    spec = {"initContainers": [{"name": "fetch"}]}
    running = [{"name": "fetch", "state": {"running": {}}}]
    waiting = after(3600, "PodInitializing", spec=spec, initContainerStatuses=running)

    assert watch_creation(*waiting).action is None
