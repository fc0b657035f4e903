"""Keeps waiting jobs out of a gang's way, for some seconds.

Volcano divides the cluster by the queues' demand, waiting pods included, and binds no pod beyond
its queue's part. Two gangs of 5 CPUs in two queues would wait for ever on 8 idle CPUs, and the room
of a gang's placeholders would go to another queue. So a job claims a turn, and waiting jobs stand
aside: their groups name a queue that does not exist, which hides them from the scheduler.
"""

import re

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.record import Group, Stage
from spark_volcano._protocol.view import Patch, Step, View, patch_group

TURN = 10.0
"""Seconds that a claim lasts."""
NOWHERE = "spark-volcano-standing-aside"
MOST_WAITING = 50
"""A turn costs each waiting job two requests. With more jobs, a handover claims none in advance."""

_ABOUT_NODES = re.compile(r"\d+/\d+ nodes")


def blames_nodes(verdict: str) -> bool:
    """Of Volcano's message on a pod that it could not place."""
    return bool(_ABOUT_NODES.search(verdict))


def lacks_only_share(view: View, group: Group) -> bool:
    """Whether Volcano has tried to place the gang, and has found no fault with the nodes."""
    if group.stage is Stage.STARTING and group.record.placeholder:
        pods = view.with_role(marks.EXECUTOR)
    elif group.stage is Stage.QUEUED and group.phase == "Inqueue":
        pods = list(view.pods)
    else:
        return False
    if any(pod["spec"].get("schedulingGates") for pod in pods):
        return False
    verdicts = [
        pod_state.condition(pod, "PodScheduled").get("message")
        for pod in filter(pod_state.is_waiting, pods)
    ]
    return bool(verdicts) and all(each and not blames_nodes(each) for each in verdicts)


def claim(view: View, group: Group) -> Patch:
    return patch_group(group, {"metadata": {"labels": {marks.CLAIM_LABEL: _stamp(view)}}})


def stage_labels(stage: Stage, view: View, group: Group) -> dict[str, str | None]:
    """What other jobs watch for, once the group has entered that stage."""
    claims = stage is Stage.STARTING and is_contested(view, group)
    return {
        marks.WAITING_LABEL: "true" if stage is Stage.QUEUED else None,
        marks.CLAIM_LABEL: _stamp(view) if claims else None,
    }


def others_selector(group: Group | None) -> str | None:
    """A queued job looks out for claims, and one that hands over for the jobs that wait."""
    if group and group.stage is Stage.QUEUED:
        return marks.CLAIM_LABEL
    if group and group.stage in (Stage.HANDOVER, Stage.STARTING) and group.record.placeholder:
        return marks.WAITING_LABEL
    return None


def is_contested(view: View, group: Group) -> bool:
    """Whether another queue could take the placeholders' room from the executors that wait."""
    needs_room = any(map(pod_state.is_waiting, view.with_role(marks.EXECUTOR)))
    waiting = _waiting(view)
    has_rival = any(each.queue != group.queue for each in waiting)
    return needs_room and has_rival and len(waiting) <= MOST_WAITING


def way_is_clear(view: View) -> bool:
    return all(map(_is_aside, _waiting(view)))


def has_claim(group: Group) -> bool:
    return marks.CLAIM_LABEL in group.stored["metadata"].get("labels", {})


def take_turns(view: View, group: Group) -> Step:
    """Stand aside for a claim, come back after it, and withdraw a claim that has served."""
    claims = [each for each in (group, *view.others) if view.now < _expiry(each)]
    waits = group.stage is Stage.QUEUED and not any(map(pod_state.is_bound, view.pods))
    if waits and _outranked(group, claims):
        if not _is_aside(group):
            notes = {"annotations": {marks.QUEUE_ANNOTATION: group.queue}}
            return Step(patch_group(group, {"metadata": notes, "spec": {"queue": NOWHERE}}))
    elif (step := come_back(group)).action:
        return step
    if has_claim(group) and view.now >= _expiry(group):
        return Step(patch_group(group, {"metadata": {"labels": {marks.CLAIM_LABEL: None}}}))
    return Step(wake_at=min(map(_expiry, claims), default=None))


def come_back(group: Group) -> Step:
    return Step(patch_group(group, body) if (body := way_back(group)) else None)


def way_back(group: Group) -> Object | None:
    """The patch for a group that stands aside. It is right whatever has changed since."""
    notes: Object = {"annotations": {marks.QUEUE_ANNOTATION: None}}
    return {"metadata": notes, "spec": {"queue": group.queue}} if _is_aside(group) else None


def _waiting(view: View) -> list[Group]:
    return [each for each in view.others if each.stage is Stage.QUEUED]


def _stamp(view: View) -> str:
    return f"{view.now:.3f}"


def _is_aside(group: Group) -> bool:
    return marks.QUEUE_ANNOTATION in group.stored["metadata"]["annotations"]


def _expiry(group: Group) -> float:
    """A claim is for the stage in which it was made."""
    try:
        made = float(group.stored["metadata"]["labels"][marks.CLAIM_LABEL])
    except (KeyError, ValueError):
        return 0.0
    return made + TURN if made >= group.since else 0.0


def _outranked(group: Group, claims: list[Group]) -> bool:
    """Executors whose placeholders go come first; else the oldest job that claims."""
    if any(each.stage is Stage.STARTING for each in claims):
        # In their own queue too, which could else take the share of those that stand aside.
        return True
    oldest = min(claims, key=lambda each: (pod_state.created(each.stored), each.name), default=None)
    return oldest is not None and oldest.queue != group.queue
