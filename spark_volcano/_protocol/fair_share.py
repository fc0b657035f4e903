"""Breaks the stalemate of gangs in different queues that each need more than their queue's share.

Volcano divides the cluster by the queues' demand, waiting pods included, and binds no gang beyond
its queue's part. Two gangs of 5 CPUs in two queues would wait for ever on 8 idle CPUs. So one of
them claims a turn, and the jobs of other queues stand aside for some seconds: their groups name a
queue that does not exist, which hides their demand from the scheduler.
"""

import re

from spark_volcano._gang import marks
from spark_volcano._gang.marks import Object
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.record import Group, Stage
from spark_volcano._protocol.view import Patch, Step, View, patch_group

TURN = 10.0
"""Seconds that a claim lasts."""
NOWHERE = "spark-volcano-standing-aside"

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
    verdicts = [
        pod_state.condition(pod, "PodScheduled").get("message")
        for pod in filter(pod_state.is_waiting, pods)
    ]
    return bool(verdicts) and all(each and not blames_nodes(each) for each in verdicts)


def claim(view: View, group: Group) -> Patch:
    return patch_group(group, {"metadata": {"labels": {marks.CLAIM_LABEL: f"{view.now:.3f}"}}})


def has_claim(group: Group) -> bool:
    return marks.CLAIM_LABEL in group.stored["metadata"].get("labels", {})


def take_turns(view: View, group: Group) -> Step:
    """Stand aside for a claim, come back after it, and withdraw a claim that has served."""
    claims = [each for each in (group, *view.claims) if view.now < _expiry(each)]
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
    if not _is_aside(group):
        return Step()
    notes: Object = {"annotations": {marks.QUEUE_ANNOTATION: None}}
    return Step(patch_group(group, {"metadata": notes, "spec": {"queue": group.queue}}))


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
    """Executors whose placeholders have gone come first; else the oldest job that claims."""
    winners = [each for each in claims if each.stage is Stage.STARTING]
    if claims and not winners:
        winners = [min(claims, key=lambda each: (pod_state.created(each.stored), each.name))]
    return any(each.queue != group.queue for each in winners)
