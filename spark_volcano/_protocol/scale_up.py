"""What a node autoscaler sees of a waiting gang. It acts only on pods marked Unschedulable.

Volcano marks the pods that would fit Schedulable. An autoscaler then finds that the rest fit that
same free room, and adds nothing. So such a gang is advertised now and then: its group demands a
task that has no pod, and Volcano marks all its pods Unschedulable without trying them.
"""

from collections.abc import Sequence

from spark_volcano._core import marks
from spark_volcano._core.views import Pod
from spark_volcano._protocol import line, order
from spark_volcano._protocol.snapshot import Reason
from spark_volcano._protocol.state import Group, Retry, Stage
from spark_volcano._protocol.steps import Mark, Patch, Step
from spark_volcano._protocol.view import View

FIRST_PAUSE = 10.0
ADVERTISING = 12.0
"""Seconds. Cluster Autoscaler looks every 10, and Karpenter gathers pods for at most 10."""
WITHDRAWN = {"minTaskMember": {marks.ABSENT_TASK: None}}

_SECOND_PAUSE, _LONGEST_PAUSE = 30.0, 300.0
_PIPELINED = "once resource is released"
_MARKED_AT_ONCE = 200


def advertise(view: View, group: Group) -> Step:
    """Ever less often, since the gang cannot start meanwhile."""
    last, now = group.advert, view.now
    if group.is_advertised:
        if _lacks_room(view, group) and now < last.at <= now + ADVERTISING + line.CLOCK_SKEW:
            return Step(wake_at=last.at)
        ended = {marks.ADVERT_ANNOTATION: Retry(min(now, last.at), last.pause).dump()}
        return Step(Patch(ended, spec=WITHDRAWN))
    if not (view.may_grow and fits_in_part(view.pods) and _lacks_room(view, group)):
        return Step()
    if now < (due := max(group.since + FIRST_PAUSE, last.at + last.pause)):
        return Step(wake_at=due)
    advert = Retry(now + ADVERTISING, min(max(2 * last.pause, _SECOND_PAUSE), _LONGEST_PAUSE))
    spec = {"minTaskMember": {marks.ABSENT_TASK: 1}}
    return Step(Patch({marks.ADVERT_ANNOTATION: advert.dump()}, spec=spec), about_others=True)


def fits_in_part(pods: Sequence[Pod]) -> bool:
    """And is not about to get the rest from pods that are ending, or that it has evicted."""
    verdicts = [pod.verdict for pod in pods if pod.is_waiting]
    fits = any(each.reason == "Schedulable" for each in verdicts)
    return fits and not any(_PIPELINED in each.message for each in verdicts)


def buy_no_node(view: View, group: Group) -> Step:
    """Volcano leaves its last word on the pods of a hidden gang, so the controller replaces it."""
    place = (view.line or {}).get(group.key)
    if not (place and place.hidden is Reason.CAPABILITY and group.is_hidden):
        return Step()
    seen = [pod for pod in view.pods if pod.is_waiting and pod.verdict.reason == "Unschedulable"]
    return Step(Mark(seen[:_MARKED_AT_ONCE]), about_others=True) if seen else Step()


def _lacks_room(view: View, group: Group) -> bool:
    """A submitter of the first release would not end an advert that a dead controller left."""
    if group.stage is not Stage.QUEUED or group.record.priority is None:
        return False
    if group.is_hidden or marks.HELD_BACK_LABEL in group.labels or not line.waits(group, view.pods):
        return False
    if sum(group.min_task_member.values()) >= group.min_member:
        return False  # With one more, Volcano would ignore every task's minimum.
    place = (view.line or {}).get(group.key)
    return not (place and place.fits_since and view.now < place.fits_since + order.DOUBT)
