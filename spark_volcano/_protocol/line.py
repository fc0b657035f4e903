"""A job's steps in the line: its group is hidden or shown, and says when its share holds it back.

Volcano divides the cluster by the queues' demand, waiting pods included, and binds no pod beyond
its queue's share. Two gangs of 5 CPUs in two queues would wait for ever on 8 idle CPUs, and so
would a running job's last executor, behind a gang that waits for that job to end.
"""

import contextlib
import json
import re
from collections.abc import Iterable, Sequence

from spark_volcano._core import marks
from spark_volcano._core.times import format_time, parse_optional_time
from spark_volcano._core.views import Pod
from spark_volcano._errors import WRONG_SHAPE
from spark_volcano._protocol.order import order
from spark_volcano._protocol.room import Shape
from spark_volcano._protocol.snapshot import Gang, HeldBack, Place, Rank, Reason, Snapshot
from spark_volcano._protocol.state import Group, Retry, Stage
from spark_volcano._protocol.steps import Delete, Patch, Step
from spark_volcano._protocol.view import View

HIDING = 10.0
"""Seconds for which others are hidden, at most, each time that a job says it is held back."""
FIRST_PAUSE = 2.0
"""Seconds in which the scheduler may yet bind the pods by itself."""
LINGER = 10.0
"""Seconds for which a hidden gang keeps its placeholders: a cycle that saw it may yet bind it."""
CLOCK_SKEW = 5.0
"""Seconds by which a stored time may lie ahead, and still be believed."""
NOWHERE = "spark-volcano-standing-aside"
"""Volcano leaves out all pods of a group whose queue does not exist."""
VOLCANOS_GATE = "scheduling.volcano.sh/queue-allocation-gate"
"""Volcano lifts this scheduling gate itself, once the queue has room."""

_LONGEST_PAUSE = 120.0
_ABOUT_NODES = re.compile(r"\d+/\d+ nodes")


def hide_or_show(view: View, group: Group) -> Step:
    """Bring the group to its place."""
    if (place := _place(view, group)) is None:
        return Step()
    if patch := _change(group, place, view.now):
        return Step(patch, about_others=True)
    if place.is_bare and view.placeholders:
        due = _bare_since(group, view.now) + LINGER
        return (
            Step(Delete(view.placeholders), about_others=True)
            if view.now >= due
            else Step(None, due)
        )
    return Step().waking(*(at for at in (place.until, group.hidden_until) if at and at > view.now))


def show(group: Group) -> Patch:
    keys = marks.QUEUE_ANNOTATION, marks.HIDDEN_UNTIL_ANNOTATION, marks.PLACE_ANNOTATION
    return Patch(dict.fromkeys(keys), {marks.BARE_LABEL: None}, {"queue": group.queue})


def waits(group: Group, pods: Sequence[Pod]) -> bool:
    """A gang is in line before its driver exists, or it would be bound before it had a place."""
    is_early = group.stage in (Stage.SUBMITTING, Stage.QUEUED) and not group.outcome
    return is_early and all(pod.node is None for pod in pods)


def rank(group: Group) -> Rank:
    return -(group.record.priority or 0), group.created, group.key


def held_back(groups: Iterable[Group], now: float) -> list[HeldBack]:
    """Those whose word holds now."""
    return [
        HeldBack(
            each.key,
            each.queue,
            each.created,
            has_started=each.stage is not Stage.QUEUED,
            until=end,
            insists=each.share_retry.pause >= _LONGEST_PAUSE,
        )
        for each in groups
        if (end := _ends_at(each, now))
    ]


def stored_place(group: Group) -> Place:
    with contextlib.suppress(*WRONG_SHAPE):
        stored = json.loads(group.annotations[marks.PLACE_ANNOTATION])
        hidden = Reason(stored["hidden"]) if stored["hidden"] else None
        start = parse_optional_time(stored["start"])
        return Place(hidden, protects=bool(stored["protects"]), start=start)
    return Place()


def _place(view: View, group: Group) -> Place | None:
    """None for a job, or a refusal to nominate it, that is newer than the controller's order."""
    if not waits(group, view.pods):
        return Place()
    if view.line is not None and group.record.priority is not None:
        place = view.line.get(group.key)
        return None if place and place.nodes and view.nomination_refused else place
    if group.stage is not Stage.QUEUED:
        return Place()
    alone = [Gang(group.key, Shape(group.queue), rank(group))]
    return order(Snapshot(view.now, alone, held_back([group, *view.held_back], view.now)))[
        group.key
    ]


def _change(group: Group, place: Place, now: float) -> Patch | None:
    wanted = show(group)
    notes, labels = dict(wanted.annotations), dict(wanted.labels)
    notes[marks.PLACE_ANNOTATION] = _telling(place, stored_place(group), now)
    if place.hidden:
        notes[marks.QUEUE_ANNOTATION] = group.queue
    if place.until:  # It is stored for those who cannot see whom the gang is hidden for.
        stands = group.is_hidden and now < (group.hidden_until or 0)
        notes[marks.HIDDEN_UNTIL_ANNOTATION] = (
            group.annotations[marks.HIDDEN_UNTIL_ANNOTATION] if stands else format_time(place.until)
        )
    if place.is_bare:
        labels[marks.BARE_LABEL] = group.labels.get(marks.BARE_LABEL, f"{now:.3f}")
    pairs = (notes, group.annotations), (labels, group.labels)
    if all(stored.get(key) == each[key] for each, stored in pairs for key in each):
        return None
    if not place.hidden:
        return Patch(notes, labels, wanted.spec)
    # Volcano gives a hidden group no phase, and a group with none is a sign that it is down.
    return Patch(notes, labels, {"queue": NOWHERE}, None if group.phase else "Pending")


def _telling(place: Place, stored: Place, now: float) -> str | None:
    """Nothing that would change on many groups at once, and no estimate that has barely moved."""
    hidden = None if place.hidden in (Reason.TURN, Reason.DEPTH) else place.hidden
    start = place.start
    if start and stored.start and abs(start - stored.start) < max(5.0, (start - now) / 10):
        start = stored.start
    if not (hidden or place.protects or start):
        return None
    facts = {"hidden": hidden and hidden.value, "protects": place.protects}
    facts["start"] = format_time(start, "seconds") if start else None
    return json.dumps(facts, separators=(",", ":"))


def _bare_since(group: Group, now: float) -> float:
    with contextlib.suppress(KeyError, ValueError):
        if (since := float(group.labels[marks.BARE_LABEL])) <= now + CLOCK_SKEW:
            return since
    return 0.0


def report_held_back(view: View, group: Group) -> Step:
    """Say so, ever less often while nothing changes, and take it back once it has served."""
    pods = held_back_pods(view, group)
    if marks.HELD_BACK_LABEL in group.labels:
        end = _ends_at(group, view.now)
        if end and (group.stage is not Stage.RUNNING or is_below_floor(view, group)):
            return Step(wake_at=end)
        return Step(Patch(labels={marks.HELD_BACK_LABEL: None}))
    if not group.is_advertised and view.now < group.advert.at + FIRST_PAUSE:
        return Step(wake_at=group.advert.at + FIRST_PAUSE)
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
        untried = group.is_hidden or group.is_advertised or view.now < group.advert.at + FIRST_PAUSE
        tried = group.phase == "Inqueue" and not untried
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
        if group.since - 0.001 <= said <= now + CLOCK_SKEW and now < said + HIDING:
            return said + HIDING
    return None
