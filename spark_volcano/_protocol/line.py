"""Which waiting gangs Volcano is shown.

Volcano divides the cluster by the queues' demand, waiting pods included, and binds no pod beyond
its queue's share. Two gangs of 5 CPUs in two queues would wait for ever on 8 idle CPUs, and so
would a running job's last executor, behind a gang that waits for that job to end. So a job says on
its group that its share holds it back, and waiting gangs are hidden for some seconds.
"""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from spark_volcano._core import marks
from spark_volcano._core.times import format_time
from spark_volcano._core.views import Key, Pod
from spark_volcano._protocol.state import Group, Retry, Stage
from spark_volcano._protocol.steps import Patch, Step
from spark_volcano._protocol.view import View

HIDING = 10.0
"""Seconds for which others are hidden, at most, each time that a job says it is held back."""
FIRST_PAUSE = 2.0
"""Seconds in which the scheduler may yet bind the pods by itself."""
NOWHERE = "spark-volcano-standing-aside"
"""Volcano leaves out all pods of a group whose queue does not exist."""
VOLCANOS_GATE = "scheduling.volcano.sh/queue-allocation-gate"
"""Volcano lifts this scheduling gate itself, once the queue has room."""

_LONGEST_PAUSE = 120.0
_CLOCK_SKEW = 5.0
_ABOUT_NODES = re.compile(r"\d+/\d+ nodes")


@dataclass(frozen=True)
class Snapshot:
    now: float
    waiting: Sequence[Group]
    held_back: Sequence[Group]


def order(snapshot: Snapshot) -> dict[Key, float]:
    """The waiting gangs to hide, and until when.

    1. A job that has started gets back to its floor. All that wait are hidden, those of its own
       queue too, which would else take the share that the others give up.
    2. Else the oldest gang that is held back goes first, and the other queues are hidden.
    """
    live = [(each, end) for each in snapshot.held_back if (end := _ends_at(each, snapshot.now))]
    if ends := [end for each, end in live if each.stage is not Stage.QUEUED]:
        return dict.fromkeys((each.key for each in snapshot.waiting), max(ends))
    if not live:
        return {}
    first, end = min(live, key=lambda pair: (pair[0].created, pair[0].name))
    return {each.key: end for each in snapshot.waiting if each.queue != first.queue}


def hide_or_show(view: View, group: Group) -> Step:
    waits = group.stage is Stage.QUEUED and all(pod.node is None for pod in view.pods)
    snapshot = Snapshot(view.now, [group] if waits else [], [group, *view.held_back])
    if not (until := order(snapshot).get(group.key)):
        return Step(show(group) if group.is_hidden else None, about_others=True)
    # The time is stored for those who cannot see whom the gang is hidden for.
    if group.is_hidden and view.now < (group.hidden_until or 0):
        return Step(wake_at=min(until, group.hidden_until or until))
    notes = {marks.QUEUE_ANNOTATION: group.queue, marks.HIDDEN_UNTIL_ANNOTATION: format_time(until)}
    return Step(Patch(notes, spec={"queue": NOWHERE}), about_others=True)


def show(group: Group) -> Patch:
    notes = dict.fromkeys((marks.QUEUE_ANNOTATION, marks.HIDDEN_UNTIL_ANNOTATION))
    return Patch(notes, spec={"queue": group.queue})


def report_held_back(view: View, group: Group) -> Step:
    """Say so, ever less often while nothing changes, and take it back once it has served."""
    pods = held_back_pods(view, group)
    if marks.HELD_BACK_LABEL in group.labels:
        end = _ends_at(group, view.now)
        if end and (group.stage is not Stage.RUNNING or is_below_floor(view, group)):
            return Step(wake_at=end)
        return Step(Patch(labels={marks.HELD_BACK_LABEL: None}))
    # A queue that runs something has its share in use, and gets more as that ends.
    if not pods or not view.has_rivals or (group.stage is Stage.QUEUED and view.queue_is_busy):
        return Step()
    # Volcano marks the pods that would fit, so this changes when room has come free.
    newest = max(pod.created for pod in pods)
    circumstances = f"{sum(pod.verdict.reason == 'Schedulable' for pod in pods)} {newest:.0f}"
    last = group.share_retry
    again = last.circumstances == circumstances
    due = last.at if again else max(max(group.since, newest) + FIRST_PAUSE, last.at - last.pause)
    if view.now < due:
        return Step(wake_at=due)
    pause = min(2 * (last.pause if again else FIRST_PAUSE), _LONGEST_PAUSE)
    retry = Retry(view.now + HIDING + pause, pause, circumstances)
    notes = {marks.SHARE_RETRY_ANNOTATION: retry.dump()}
    return Step(Patch(notes, {marks.HELD_BACK_LABEL: f"{view.now:.3f}"}), about_others=True)


def held_back_pods(view: View, group: Group) -> Sequence[Pod]:
    """The pods that the job needs, if Volcano has tried them and found no fault with the nodes."""
    if group.stage is Stage.QUEUED:
        tried = group.phase == "Inqueue" and not group.is_hidden
        pods: Sequence[Pod] = [pod for pod in view.pods if pod.is_waiting] if tried else ()
    else:
        started = group.stage in (Stage.STARTING, Stage.RUNNING)
        pods = view.waiting_executors if started and is_below_floor(view, group) else ()
    if any(foreign_gate(pod) for pod in pods):
        return ()
    verdicts = (pod.verdict.message for pod in pods)
    return pods if all(each and not blames_nodes(each) for each in verdicts) else ()


def is_below_floor(view: View, group: Group) -> bool:
    """A job's floor is its gang's executors, and at least one if it asks for any."""
    waiting = len(view.waiting_executors)
    return waiting > 0 and len(view.executors) - waiting < max(1, group.record.executors)


def blames_nodes(verdict: str) -> bool:
    """Of Volcano's message on a pod that it could not place."""
    return bool(_ABOUT_NODES.search(verdict))


def foreign_gate(pod: Pod) -> str | None:
    return next((gate for gate in pod.gates if gate != VOLCANOS_GATE), None)


def _ends_at(group: Group, now: float) -> float | None:
    """None unless the group's label is of this stage, has not lapsed, and is not of the future."""
    with contextlib.suppress(KeyError, ValueError):
        said = float(group.labels[marks.HELD_BACK_LABEL])
        if group.since - 0.001 <= said <= now + _CLOCK_SKEW and now < said + HIDING:
            return said + HIDING
    return None
