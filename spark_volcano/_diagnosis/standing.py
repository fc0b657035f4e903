"""Where a waiting job stands in line, from the groups that the user may see."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from spark_volcano._core.quantity import parse_resources
from spark_volcano._core.times import describe_duration, format_time
from spark_volcano._core.views import Key, PodGroup
from spark_volcano._protocol import line
from spark_volcano._protocol.precedence import SMALLER
from spark_volcano._protocol.snapshot import Reason
from spark_volcano._protocol.state import Group, Stage


@dataclass(frozen=True)
class Standing:
    queue: str
    position: int
    length: int
    """Of the jobs that wait in its queue."""
    behind: Key | None
    """The overdue job that it may not pass, or else the one before it in its queue."""
    hidden: Reason | None
    protects: bool
    start: float | None

    def why_hidden(self) -> str:
        whom = "/".join(self.behind) if self.behind else "another job"
        return {
            Reason.TURN: "a job that only its queue's share holds back has its turn",
            Reason.OVERDUE: f"room is kept for {whom}, which is overdue; only a job whose "
            "spark.volcano.maxRuntime ends in time may use it",
            Reason.ASIDE: "it has no room yet, and another job that has is starting",
            Reason.DEPTH: "it is shown to Volcano when it nears the front of its queue, or may fit",
            Reason.CAPABILITY: f"the capability of queue {self.queue} goes to jobs ahead of it",
        }[self.hidden or Reason.DEPTH]

    def describe(self, now: float) -> str:
        parts = []
        if self.length > 1:
            whom = self.behind if self.hidden is not Reason.OVERDUE else None
            behind = f", behind {'/'.join(whom)}" if whom else ""
            parts.append(f"{self.position} of {self.length} in line in queue {self.queue}{behind}")
        if self.protects:
            parts.append("it is overdue, so younger gangs no longer pass it")
        if self.start and self.start > now:
            parts.append(
                f"by declared limits it starts in {describe_duration(self.start - now)}, "
                f"at {format_time(self.start, 'seconds')}"
            )
        return "; ".join(parts)


def standings(groups: Sequence[PodGroup]) -> dict[Key, Standing]:
    waiting = [
        g for g in groups if isinstance(g, Group) and g.stage is Stage.QUEUED and not g.outcome
    ]
    waiting.sort(key=line.rank)
    overdue = [each for each in waiting if line.stored_place(each).protects]
    by_queue: dict[str, list[Group]] = defaultdict(list)
    for group in waiting:
        members = by_queue[group.queue]
        members.insert(_index(group, members), group)
    found = {}
    for queue, members in by_queue.items():
        for index, group in enumerate(members):
            place, hidden = line.stored_place(group), _why_hidden(group)
            ahead = members[index - 1 : index] if index else []
            if hidden is Reason.OVERDUE:  # Those that are not held themselves come first.
                others = (each for each in overdue if each is not group)
                ahead = sorted(others, key=lambda each: _why_hidden(each) is Reason.OVERDUE)
            behind = ahead[0].key if ahead else None
            found[group.key] = Standing(
                queue, index + 1, len(members), behind, hidden, place.protects, place.start
            )
    return found


def _index(group: Group, earlier: Sequence[Group]) -> int:
    """An overdue gang goes before those that are held for it, and bare ones that would be."""
    found = len(earlier)
    for index in reversed(range(found)) if line.stored_place(group).protects else ():
        other, hidden = earlier[index], _why_hidden(earlier[index])
        is_peer = other.record.priority == group.record.priority
        if not is_peer or line.stored_place(other).protects:
            break
        if not (hidden is Reason.OVERDUE or (hidden is Reason.DEPTH and _is_smaller(other, group))):
            break
        found = index
    return found


def _is_smaller(group: Group, than: Group) -> bool:
    own, other = (parse_resources(each.record.min_resources) for each in (group, than))
    return all(amount <= SMALLER * other.get(name, 0) for name, amount in own.items())


def _why_hidden(group: Group) -> Reason | None:
    if not group.is_hidden:
        return None
    return line.stored_place(group).hidden or (Reason.TURN if group.hidden_until else Reason.DEPTH)
