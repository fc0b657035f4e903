"""Bounds on what could otherwise wait for ever, in any stage."""

from spark_volcano._core import marks
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.outcome import Ending, Outcome
from spark_volcano._protocol.record import Group, Stage, describe_duration, format_time, parse_time
from spark_volcano._protocol.view import HEARTBEAT, STALE, Finish, Launch, Step, View, patch_group

IMAGE_PATIENCE = 120.0
CREATION_PATIENCE = 600.0
_SLOW_START = 15.0
_FIRST_BATCH = 10.0


def watch_images(view: View, group: Group) -> Step:
    """End a job whose driver, or whose every first executor, the kubelet fails to start."""
    executors = view.with_role(marks.EXECUTOR)
    suspects = [view.driver] if view.driver and not pod_state.has_started(view.driver) else []
    if not suspects and executors and not any(map(pod_state.has_started, executors)):
        # Later executors may meet a passing fault of the registry. A working job outlives that.
        first = group.stage is not Stage.RUNNING or all(
            pod_state.created(pod) <= group.since + _FIRST_BATCH for pod in executors
        )
        suspects = list(filter(pod_state.is_bound, executors)) if first else []
    troubles = [trouble for pod in suspects if (trouble := pod_state.start_trouble(pod))]
    failing = bool(troubles) and len(troubles) == len(suspects)
    # A pod does not say since when it fails, and may have been starting for long before.
    since = group.stored["metadata"]["annotations"].get(marks.TROUBLE_ANNOTATION)
    if failing != bool(since):
        note = {marks.TROUBLE_ANNOTATION: format_time(view.now) if failing else None}
        return Step(patch_group(group, {"metadata": {"annotations": note}}))
    if not failing:
        return Step()
    deadline = parse_time(since) + min(IMAGE_PATIENCE, group.record.handover_timeout)
    cause, hopeless = troubles[0]
    if view.now < deadline and not hopeless:
        return Step(wake_at=deadline)
    return _lost(
        f"The {pod_state.role(suspects[0])} {pod_state.name(suspects[0])} cannot start: {cause}. "
        "Check the image's name, its pull secrets, and the secrets that the pod names."
    )


def watch_creation(view: View, group: Group) -> Step:
    """A volume that cannot be mounted shows only as a driver of which no container ever runs."""
    driver = view.driver
    if not driver or not pod_state.is_bound(driver) or pod_state.has_run_anything(driver):
        return Step()
    began = pod_state.placed(driver)
    patience = max(CREATION_PATIENCE, group.record.handover_timeout)
    if view.now < began + _SLOW_START:
        return Step(wake_at=began + _SLOW_START)
    if view.now < began + patience:
        return Step(wake_at=began + patience, blocked=True)
    name = pod_state.name(driver)
    return _lost(
        f"The driver {name} cannot start: none of its containers ran in "
        f"{describe_duration(patience)}. Check its volumes, or for a slow image raise "
        "spark.volcano.handover.timeout.",
        needs_reason=True,
    )


def watch_submitter(view: View, group: Group) -> Step:
    """Where no driver pod speaks for the job, a heartbeat does."""
    if view.driver:
        return Step()
    if view.launch is not Launch.ELSEWHERE:
        if view.now < group.heartbeat + HEARTBEAT:
            return Step(wake_at=group.heartbeat + HEARTBEAT)
        beat = {"annotations": {marks.HEARTBEAT_ANNOTATION: format_time(view.now)}}
        return Step(patch_group(group, {"metadata": beat}))
    if group.record.cluster_mode and group.stage not in (Stage.QUOTA, Stage.SUBMITTING):
        return _lost("The driver was deleted. Submit the job again.")
    # Executors end by themselves when their driver does, so a running one is a sign of life.
    if any(
        pod_state.is_live(pod) and pod_state.has_started(pod)
        for pod in view.with_role(marks.EXECUTOR)
    ):
        return Step()
    if view.now < group.heartbeat + STALE:
        return Step(wake_at=group.heartbeat + STALE)
    silence = describe_duration(view.now - group.heartbeat)
    return _lost(f"The job is abandoned: its submitter has been silent for {silence}.")


def _lost(message: str, *, needs_reason: bool = False) -> Step:
    return Step(Finish(Outcome(Ending.LOST, message, needs_reason=needs_reason)))
