"""Tells Volcano which nodes to try first, through a pod's `nominatedNodeName`.

It still checks the share and the node, and takes another node if that one will not do. But a
nominated pod neither preempts nor makes an autoscaler act, so it stays so only while it has room.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from spark_volcano._core import marks
from spark_volcano._core.views import Pod
from spark_volcano._protocol.state import Group
from spark_volcano._protocol.steps import Nominate, Step
from spark_volcano._protocol.view import View

RETRY = 30.0
"""Seconds after a refusal until nominations are taken back. No new ones are made."""
_AT_ONCE = 200


def nominate(view: View, group: Group) -> Step:
    """Bring the waiting pods to the nodes of the gang's place, or to none."""
    if view.line is None:  # Only the controller has the right.
        return Step()
    place, waiting = view.line.get(group.key), [pod for pod in view.pods if pod.is_waiting]
    if place and place.hidden and not group.is_hidden:
        return Step()  # Hiding comes first, or Volcano could scatter it over kept room.
    changes: list[tuple[Pod, str | None]]
    if place and place.nodes and is_possible(view):
        drivers = [pod for pod in waiting if pod.role == marks.DRIVER]
        others = [pod for pod in waiting if pod.role in (marks.PLACEHOLDER, marks.EXECUTOR)]
        roles = (others, drivers) if group.record.executors else (drivers,)
        changes = [each for pair in zip(roles, place.nodes, strict=False) for each in _moves(*pair)]
        if group.is_hidden:  # On a busy cluster the moves might never end, and it not be shown.
            changes = [(pod, node) for pod, node in changes if not pod.nominated]
    else:
        changes = [(pod, None) for pod in waiting if _is_ours(pod)]
    if changes and view.nomination_refused and view.now < view.nomination_refused + RETRY:
        return Step(wake_at=view.nomination_refused + RETRY)
    return Step(Nominate(changes[:_AT_ONCE]) if changes else None)


def is_possible(view: View) -> bool:
    """Volcano's own nominations, of pods that it has evicted others for, must stand."""
    return not view.nomination_refused and all(_is_ours(pod) for pod in view.pods if pod.nominated)


def _is_ours(pod: Pod) -> bool:
    return pod.nominated == pod.annotations.get(marks.NOMINATED_ANNOTATION, "")


def _moves(pods: Sequence[Pod], wanted: Mapping[str, int]) -> Iterator[tuple[Pod, str | None]]:
    """As few as give each node its number."""
    left, astray = Counter(wanted), []
    for pod in pods:
        if pod.nominated and left[pod.nominated]:
            left[pod.nominated] -= 1
        else:
            astray.append(pod)
    nodes = left.elements()
    for pod in astray:
        if (node := next(nodes, None)) != pod.nominated:
            yield pod, node
