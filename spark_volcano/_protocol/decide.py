"""The next step of a job, from what the cluster shows now. docs/architecture.md has the stages."""

import dataclasses

from spark_volcano._gang import marks
from spark_volcano._gang.marks import Object
from spark_volcano._protocol import placeholders, pod_state, quota
from spark_volcano._protocol.outcome import Ending, Outcome, client_outcome
from spark_volcano._protocol.record import (
    Group,
    Record,
    Stage,
    describe_duration,
    format_time,
    stage_annotations,
)
from spark_volcano._protocol.view import (
    HEARTBEAT,
    STALE,
    Finish,
    Launch,
    Patch,
    Place,
    Release,
    Start,
    Step,
    View,
)

PROPAGATION = 0.5
"""Seconds for a patch of the group to reach the scheduler, which watches pods separately."""
SETTLE = 10.0
"""Seconds without a new executor after which no more are taken to be coming."""
SWAP = 5.0
"""Seconds after the release in which executors are bound, unless their room was taken."""
IMAGE_PATIENCE = 120.0
SCHEDULER_PATIENCE = 60.0
REPLACE_PAUSE = 2.0


def parked_spec(record: Record) -> Object:
    """Until Spark's pods exist the group reserves nothing, and too few pods exist to bind it."""
    # A lone driver would pass `minMember: 1` before `minResources` was there to hold it back.
    ungated = record.cluster_mode and record.executors > 0 and record.min_member == 1
    return {"minMember": 2 if ungated else record.min_member}


def decide(view: View) -> Step:
    group = view.group
    if outcome := _outcome(view):
        # spark-submit deletes the driver when it fails half-way, and then its own error counts.
        submitting = view.launch is Launch.RUNNING and group and group.record.cluster_mode
        return Step() if submitting and view.ended else Step(Finish(outcome))
    assert group is not None
    step = _STAGES[group.stage](view, group)
    for watchdog in (_watch_starts, _watch_submitter):
        if step.action is None:
            other = watchdog(view, group)
            step = other if other.action else _also_wake(step, other.wake_at)
    return step


def let_go(view: View) -> Step:
    """Before a supervisor leaves a running job: hold nothing that only it would give back."""
    group = view.group
    if group is None or group.stage not in (Stage.HANDOVER, Stage.STARTING):
        return Step()
    held = view.with_role(marks.PLACEHOLDER)
    return Step(Release(held)) if held else _run(view, group)


def back_to_quota(view: View, group: Group) -> Step:
    """Give up every pod, then the turn."""
    held = view.with_role(marks.PLACEHOLDER)
    return Step(Release(held)) if held else Step(_enter(Stage.QUOTA, view, group))


def _outcome(view: View) -> Outcome | None:
    if view.launch is Launch.ENDED:
        code = view.launch_code
        if view.group and not view.group.record.cluster_mode:
            return client_outcome(code)
        if code:
            message = f"spark-submit failed with code {code}; its output is above."
            return Outcome(Ending.NOT_SUBMITTED, message, code)
        if not view.driver and not view.ended:
            return Outcome(Ending.LOST, "spark-submit ended, but its driver pod is not there.")
    if view.ended:
        return view.ended
    if view.group is None:
        return Outcome(Ending.LOST, "The job was cancelled: its group was deleted.")
    return None


def _quota(view: View, group: Group) -> Step:
    if view.launch is Launch.ELSEWHERE:
        return Step(progress="waiting for namespace quota", blocked=True)
    in_line = quota.ahead_in_line(group, view.quotas, view.peers, view.now)
    if not in_line and not _short(view, group, quota.whole_gang(group.record)):
        return Step(_enter(Stage.SUBMITTING, view, group))
    # The claim of a dead submitter lapses with no event.
    step = _queue(view, group, group.since - group.waited, "waiting for namespace quota")
    return _also_wake(step, view.now + HEARTBEAT)


def _submitting(view: View, group: Group) -> Step:
    record, held = group.record, view.with_role(marks.PLACEHOLDER)
    if view.launch is Launch.OVER_QUOTA:
        return back_to_quota(view, group)
    if view.launch is Launch.READY:
        # Each job claims first and looks again, so of two that claimed at once one sees the other.
        if not held and _short(view, group, quota.whole_gang(record)):
            return back_to_quota(view, group)
        absent = placeholders.missing(group, held)
        return Step(Place(absent) if absent else Start(), progress="submitting")

    if not group.phase:
        deadline = pod_state.created(group.stored) + SCHEDULER_PATIENCE
        if view.now < deadline:
            return Step(wake_at=deadline, progress="submitting")
        if not any(map(pod_state.is_bound, view.pods)):
            message = (
                f"Volcano is not scheduling: nothing looked at the group in "
                f"{describe_duration(SCHEDULER_PATIENCE)}. Check that volcano-scheduler runs."
            )
            return Step(Finish(Outcome(Ending.NO_SCHEDULER, message)))
    if not record.cluster_mode and not record.executors:
        return _run(view, group)
    if view.driver if record.cluster_mode else view.with_role(marks.EXECUTOR):
        sizes = {"minMember": record.min_member, "minResources": record.min_resources}
        patch = _enter(Stage.QUEUED, view, group, sizes)
        if view.driver:
            patch.body["metadata"]["ownerReferences"] = [
                *(group.stored["metadata"].get("ownerReferences") or []),
                placeholders.owner_reference(view.driver),
            ]
        # Volcano let the parked group in unchecked. This makes it ask again, at its real size.
        return Step(Patch(patch.body | {"status": {"phase": "Pending"}}))
    return Step(progress="submitting")


def _queued(view: View, group: Group) -> Step:
    record, driver = group.record, view.driver
    held, executors = view.with_role(marks.PLACEHOLDER), view.with_role(marks.EXECUTOR)
    spec = group.stored["spec"]
    wake_at = None
    if not record.cluster_mode:
        if sum(map(pod_state.is_bound, executors)) >= spec["minMember"]:
            return _run(view, group)
        live = list(filter(pod_state.is_live, executors))
        if record.dynamic_allocation and 0 < len(live) < spec["minMember"]:
            wake_at = _settled_at(live)
            if view.now >= wake_at:
                notice = f"Spark now wants {len(live)} executors, so the gang is that many."
                return Step(_patch(group, {"spec": {"minMember": len(live)}}), notice=notice)
    elif driver and pod_state.is_bound(driver):
        if not record.placeholder:
            return Step(_enter(Stage.STARTING, view, group))
        # Each pod is bound by a call of its own, so a gang can be seen partly bound.
        if executors or not any(map(pod_state.is_waiting, held)):
            changes: Object = {"minMember": 1}
            if record.handover_class:
                changes["priorityClassName"] = record.handover_class
            if record.keep_reservation:
                changes["minResources"] = record.min_resources
            return Step(_enter(Stage.HANDOVER, view, group, changes))
    elif (repair := _repair(view, group)).action:
        return repair
    else:
        wake_at = repair.wake_at

    # Admitted, but the nodes have no room. A real gang is safe without its share of the queue.
    real_gang = record.placeholder or not record.cluster_mode or not record.executors
    if real_gang and group.phase == "Inqueue" and spec.get("minResources"):
        return Step(_patch(group, {"spec": {"minResources": None}}))
    progress = f"queued in {spec.get('queue') or 'default'}"
    return _also_wake(_queue(view, group, group.since - group.waited, progress), wake_at)


def _handover(view: View, group: Group) -> Step:
    record, driver = group.record, view.driver
    held, executors = view.with_role(marks.PLACEHOLDER), view.with_role(marks.EXECUTOR)
    progress = f"gang bound: the driver and room for {_count(record.executors)}"
    if view.now < group.since + PROPAGATION:
        return Step(wake_at=group.since + PROPAGATION, progress=progress)

    expiry = group.since + record.handover_timeout
    expired = view.now >= expiry or any(
        pod_state.status(pod).get("reason") == "DeadlineExceeded" for pod in held
    )
    asked = len(executors) >= record.executors or (executors and view.now >= _settled_at(executors))
    # Spark gives up within seconds when a quota refuses its executors.
    crowded = (
        driver
        and pod_state.has_started(driver)
        and _short(view, group, quota.executors_only(record))
    )
    if expired and not executors:
        notice = (
            f"The driver asked for no executor within {describe_duration(record.handover_timeout)} "
            "(spark.volcano.handover.timeout), so their room is freed. "
            "The job goes on, and later executors wait their turn."
        )
        return dataclasses.replace(_run(view, group), notice=notice)
    if asked or expired or crowded:
        # The stage goes first: a supervisor that finds it finishes the release, never undoes it.
        return Step(_enter(Stage.STARTING, view, group), progress=progress)
    repair = _repair(view, group)
    wake_at = min(expiry, _settled_at(executors)) if executors else expiry
    return _also_wake(dataclasses.replace(repair, progress=progress), wake_at)


def _starting(view: View, group: Group) -> Step:
    record, executors = group.record, view.with_role(marks.EXECUTOR)
    if held := view.with_role(marks.PLACEHOLDER):
        return Step(Release(held))
    if sum(map(pod_state.is_bound, executors)) >= record.executors:
        return _run(view, group)
    waiting = list(filter(pod_state.is_waiting, executors))
    progress = None if record.placeholder else "driver bound; its executors have no room reserved"
    if not waiting:
        give_up = _settled_at(executors) if executors else group.since + record.handover_timeout
        return _run(view, group) if view.now >= give_up else Step(None, give_up, progress)

    began = max(group.since, min(map(pod_state.created, waiting)))
    if view.now < began + SWAP:
        return Step(wake_at=began + SWAP, progress=progress)
    step = _queue(view, group, began, "executors wait for room")
    if record.placeholder and not step.action:
        rank = "are first in line in their queue" if record.handover_class else "wait their turn"
        notice = f"Another queue or scheduler took the executors' room. They {rank}."
        return dataclasses.replace(step, notice=notice)
    return step


def _running(view: View, group: Group) -> Step:
    if held := view.with_role(marks.PLACEHOLDER):
        return Step(Release(held))
    wanted = group.record.executors
    whole = wanted and sum(map(pod_state.is_bound, view.with_role(marks.EXECUTOR))) >= wanted
    return Step(progress=f"running with {_count(wanted)} up" if whole else None)


_STAGES = {
    Stage.QUOTA: _quota,
    Stage.SUBMITTING: _submitting,
    Stage.QUEUED: _queued,
    Stage.HANDOVER: _handover,
    Stage.STARTING: _starting,
    Stage.RUNNING: _running,
}


def _run(view: View, group: Group) -> Step:
    record = group.record
    spec = {
        "minMember": 1,
        "priorityClassName": record.priority_class,
        "minResources": record.min_resources if record.keep_reservation else None,
    }
    return Step(_enter(Stage.RUNNING, view, group, spec))


def _repair(view: View, group: Group) -> Step:
    """Replace placeholders that were evicted or deleted."""
    held = view.with_role(marks.PLACEHOLDER)
    if absent := placeholders.missing(group, held):
        names = ", ".join(map(pod_state.name, absent[:3])) + (" and more" if absent[3:] else "")
        return Step(Place(absent), notice=f"Replacing a lost placeholder: {names}.")
    if dead := [pod for pod in held if not pod_state.is_live(pod)]:
        # A node that rejects each replacement at once must not make this a busy loop.
        due = max(map(pod_state.created, dead)) + REPLACE_PAUSE
        return Step(Release(dead)) if view.now >= due else Step(wake_at=due)
    return Step()


def _watch_starts(view: View, group: Group) -> Step:
    """End a job whose driver, or whose every first executor, the kubelet cannot start."""
    executors = view.with_role(marks.EXECUTOR)
    suspects = [view.driver] if view.driver and not pod_state.has_started(view.driver) else []
    if not suspects and executors and not any(map(pod_state.has_started, executors)):
        # Later executors may meet a passing fault of the registry. A working job outlives that.
        first = group.stage is not Stage.RUNNING or all(
            pod_state.created(pod) <= group.since + SETTLE for pod in executors
        )
        suspects = list(filter(pod_state.is_bound, executors)) if first else []
    troubles = [trouble for pod in suspects if (trouble := pod_state.start_trouble(pod))]
    if not troubles or len(troubles) < len(suspects):
        return Step()
    deadline = max(map(pod_state.started_on_node, suspects))
    deadline += min(IMAGE_PATIENCE, group.record.handover_timeout)
    cause, hopeless = troubles[0]
    if view.now < deadline and not hopeless:
        return Step(wake_at=deadline)
    message = (
        f"The {pod_state.role(suspects[0])} {pod_state.name(suspects[0])} cannot start: {cause}. "
        "Check the image's name, its pull secrets, and the secrets that the pod names."
    )
    return Step(Finish(Outcome(Ending.LOST, message)))


def _watch_submitter(view: View, group: Group) -> Step:
    """Where no driver pod speaks for the job, a heartbeat does."""
    if view.driver:
        return Step()
    if view.launch is not Launch.ELSEWHERE:
        if view.now < group.heartbeat + HEARTBEAT:
            return Step(wake_at=group.heartbeat + HEARTBEAT)
        beat = {"annotations": {marks.HEARTBEAT_ANNOTATION: format_time(view.now)}}
        return Step(_patch(group, {"metadata": beat}))
    if group.record.cluster_mode and group.stage not in (Stage.QUOTA, Stage.SUBMITTING):
        return Step(Finish(Outcome(Ending.LOST, "The driver was deleted. Submit the job again.")))
    # Executors end by themselves when their driver does, so a running one is a sign of life.
    if any(
        pod_state.is_live(pod) and pod_state.has_started(pod)
        for pod in view.with_role(marks.EXECUTOR)
    ):
        return Step()
    if view.now < group.heartbeat + STALE:
        return Step(wake_at=group.heartbeat + STALE)
    silence = describe_duration(view.now - group.heartbeat)
    message = f"The job is abandoned: its submitter has been silent for {silence}."
    return Step(Finish(Outcome(Ending.LOST, message)))


def _queue(view: View, group: Group, began: float, progress: str) -> Step:
    limit = group.record.queue_timeout
    if limit is not None and view.now >= began + limit:
        message = f"No room within {describe_duration(limit)} (spark.volcano.queueTimeout)."
        return Step(Finish(Outcome(Ending.TIMED_OUT, message)))
    return Step(wake_at=None if limit is None else began + limit, progress=progress, blocked=True)


def _enter(stage: Stage, view: View, group: Group, spec: Object | None = None) -> Patch:
    annotations = stage_annotations(stage, view.now, group.time_waited(view.now))
    return _patch(group, {"metadata": {"annotations": annotations}, "spec": spec or {}})


def _patch(group: Group, body: Object) -> Patch:
    version = {"resourceVersion": group.stored["metadata"]["resourceVersion"]}
    return Patch(body | {"metadata": body.get("metadata", {}) | version})


def _short(view: View, group: Group, pods: quota.Pods) -> bool:
    return bool(quota.shortage(group.record, pods, view.quotas, view.peers, view.now))


def _settled_at(executors: list[Object]) -> float:
    return max(map(pod_state.created, executors)) + SETTLE


def _also_wake(step: Step, moment: float | None) -> Step:
    moments = [each for each in (step.wake_at, moment) if each is not None]
    return dataclasses.replace(step, wake_at=min(moments, default=None))


def _count(executors: int) -> str:
    return f"{executors} executor{'' if executors == 1 else 's'}"
