"""The next step of a job, from what the cluster shows now. docs/architecture.md has the stages."""

import dataclasses

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.quantity import describe_executors
from spark_volcano._protocol import fair_share, placeholders, pod_state, quota, watchdogs
from spark_volcano._protocol.outcome import Ending, Outcome, client_outcome
from spark_volcano._protocol.record import (
    Group,
    Record,
    Stage,
    describe_duration,
    stage_annotations,
)
from spark_volcano._protocol.view import (
    HEARTBEAT,
    Finish,
    Launch,
    Patch,
    Place,
    Release,
    Start,
    Step,
    View,
    patch_group,
)

PROPAGATION = 0.5
"""Seconds for a patch of the group to reach those who watch it: the scheduler, and other jobs."""
SETTLE = 10.0
"""Seconds without a new executor after which no more are taken to be coming."""
SWAP = 5.0
"""Seconds after the release in which executors are bound, unless their room was taken."""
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
    for check in _IN_ANY_STAGE:
        if step.action is None:
            other = check(view, group)
            step = dataclasses.replace(step, blocked=step.blocked or other.blocked)
            step = other if other.action else _also_wake(step, other.wake_at)
    return step


def let_go(view: View) -> Step:
    """Before a submitter leaves its job: hold nothing that only it would give back."""
    group = view.group
    if group is None:
        return Step()
    if (step := fair_share.come_back(group)).action:
        return step
    if group.stage not in (Stage.HANDOVER, Stage.STARTING, Stage.RUNNING):
        return Step()
    if held := view.with_role(marks.PLACEHOLDER):
        notice = "Nobody stays for the handover, so the executors' room is freed now."
        return Step(Release(held), notice=notice)
    if group.stage is not Stage.RUNNING:
        return _run(view, group)
    reserves = group.stored["spec"].get("minResources")
    return Step(patch_group(group, {"spec": {"minResources": None}}) if reserves else None)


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
    step = _queue(view, group, group.since - group.waited, "waiting for namespace quota")
    in_line = quota.ahead_in_line(group, view.quotas, view.peers, view.now)
    if not in_line and not _short(view, group, quota.whole_gang(group.record)):
        # A quota that we cannot see may refuse the job each time, so the timeout bounds its tries.
        refused_too_long = step.action and group.waited
        turn = _enter(Stage.SUBMITTING, view, group)
        return step if refused_too_long else Step(turn, step.wake_at)
    # The claim of a dead submitter lapses with no event.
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
    waiting = _queue(view, group, group.since - group.waited, f"queued in {group.queue}")
    wake_at = None
    if not record.cluster_mode:
        if sum(map(pod_state.is_bound, executors)) >= spec["minMember"]:
            return _run(view, group)
        live = list(filter(pod_state.is_live, executors))
        if record.dynamic_allocation and 0 < len(live) < spec["minMember"]:
            wake_at = _settled_at(live)
            if view.now >= wake_at:
                notice = f"Spark now wants {len(live)} executors, so the gang is that many."
                return Step(patch_group(group, {"spec": {"minMember": len(live)}}), notice=notice)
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
            patch = _enter(Stage.HANDOVER, view, group, changes)
            # Volcano says so a cycle later, and until then counts the gang twice against others.
            return Step(Patch(patch.body | {"status": {"phase": "Running"}}))
    elif (repair := _repair(view, group)).action:
        return waiting if waiting.action else _also_wake(repair, waiting.wake_at)
    else:
        wake_at = repair.wake_at

    # Admitted, but the nodes have no room. A real gang is safe without its share of the queue.
    real_gang = record.placeholder or not record.cluster_mode or not record.executors
    if real_gang and group.phase == "Inqueue" and spec.get("minResources"):
        return Step(patch_group(group, {"spec": {"minResources": None}}))
    return _also_wake(waiting, wake_at)


def _handover(view: View, group: Group) -> Step:
    record, driver = group.record, view.driver
    held, executors = view.with_role(marks.PLACEHOLDER), view.with_role(marks.EXECUTOR)
    progress = f"gang bound: the driver and room for {describe_executors(record.executors)}"
    if view.now < group.since + PROPAGATION:
        return Step(wake_at=group.since + PROPAGATION, progress=progress)

    complete = len(executors) >= record.executors
    if complete and held and not fair_share.is_contested(view, group):
        # The executors wait for this. While they exist, no supervisor undoes it.
        return Step(Release(held), progress=progress)

    expiry = group.since + record.handover_timeout
    expired = view.now >= expiry or any(
        pod_state.status(pod).get("reason") == "DeadlineExceeded" for pod in held
    )
    asked = complete or (executors and view.now >= _settled_at(executors))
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
        # Here the stage goes first: a supervisor that finds it finishes the release.
        return Step(_enter(Stage.STARTING, view, group), progress=progress)
    repair = _repair(view, group)
    wake_at = min(expiry, _settled_at(executors)) if executors else expiry
    return _also_wake(dataclasses.replace(repair, progress=progress), wake_at)


def _starting(view: View, group: Group) -> Step:
    record, executors = group.record, view.with_role(marks.EXECUTOR)
    if held := view.with_role(marks.PLACEHOLDER):
        # A job whose submitter has died never stands aside, so this wait is short.
        due = group.since + PROPAGATION
        if fair_share.has_claim(group) and not fair_share.way_is_clear(view) and view.now < due:
            return Step(wake_at=due)
        return Step(Release(held))
    if _is_whole(view, group):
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
    progress = f"running with {describe_executors(wanted)} up" if wanted else "running"
    waits = any(map(pod_state.is_waiting, view.with_role(marks.EXECUTOR)))
    return Step(progress=progress if _is_whole(view, group) else None, blocked=waits)


_STAGES = {
    Stage.QUOTA: _quota,
    Stage.SUBMITTING: _submitting,
    Stage.QUEUED: _queued,
    Stage.HANDOVER: _handover,
    Stage.STARTING: _starting,
    Stage.RUNNING: _running,
}
_IN_ANY_STAGE = (
    watchdogs.watch_images,
    watchdogs.watch_creation,
    watchdogs.watch_submitter,
    fair_share.take_turns,
)


def _is_whole(view: View, group: Group) -> bool:
    return sum(map(pod_state.is_bound, view.with_role(marks.EXECUTOR))) >= group.record.executors


def _run(view: View, group: Group) -> Step:
    record = group.record
    # For executors that have no node, the field would hold a share of the queue idle.
    keeps = record.keep_reservation and _is_whole(view, group)
    spec = {
        "minMember": 1,
        "priorityClassName": record.priority_class,
        "minResources": record.min_resources if keeps else None,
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


def _queue(view: View, group: Group, began: float, progress: str) -> Step:
    limit = group.record.queue_timeout
    if limit is not None and view.now >= began + limit:
        message = f"No room within {describe_duration(limit)} (spark.volcano.queueTimeout)."
        return Step(Finish(Outcome(Ending.TIMED_OUT, message, needs_reason=True)))
    return Step(wake_at=None if limit is None else began + limit, progress=progress, blocked=True)


def _enter(stage: Stage, view: View, group: Group, spec: Object | None = None) -> Patch:
    metadata = {
        "annotations": stage_annotations(stage, view.now, group.time_waited(view.now)),
        "labels": fair_share.stage_labels(stage, view, group),
    }
    return patch_group(group, {"metadata": metadata, "spec": spec or {}})


def _short(view: View, group: Group, pods: quota.Pods) -> bool:
    return bool(quota.shortage(group.record, pods, view.quotas, view.peers, view.now))


def _settled_at(executors: list[Object]) -> float:
    return max(map(pod_state.created, executors)) + SETTLE


def _also_wake(step: Step, moment: float | None) -> Step:
    moments = [each for each in (step.wake_at, moment) if each is not None]
    return dataclasses.replace(step, wake_at=min(moments, default=None))
