"""Room that is kept for overdue gangs, and who may use it meanwhile."""

import bisect
import dataclasses
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from spark_volcano._protocol.room import Room, Shape, Use, account, fit, freed, scatter, take
from spark_volcano._protocol.snapshot import Cluster, Gang, Holder

HORIZON = 7200.0
"""Seconds. No room is kept idle for a job that has run longer, unless it is to end within them.

It grows to half of a gang's time overdue, so that a stream of long jobs starves nobody.
"""
_LOOK_AHEAD, _MOST_PLANS = 3, 12
"""Overdue gangs that get a plan: of one queue on the same nodes, and in all."""


@dataclass(frozen=True)
class Plan:
    gang: Gang
    at: float
    """When it will have its room. Infinite if that waits for a job with no limit."""
    use: Use
    room: Room
    """What is free then, for it and for those that outlast the wait."""
    lacks_nodes: bool = True
    """Else only its queue's capability is used up."""


def _pauses(overdue: float) -> bool:
    """Others' pods may take the kept room for ever, so it is not kept without a break.

    That is from 2 to 3 horizons, from 4 to 6, from 8 to 12 and so on.
    """
    fraction, doublings = math.frexp(overdue / HORIZON)
    return doublings >= 2 and fraction < 0.75


class Backfill:
    """Takes the gangs in their order. Each gets room now, a plan, or neither."""

    def __init__(self, now: float, cluster: Cluster) -> None:
        self._now, self._nodes, self._queues = now, cluster.nodes, cluster.queues
        self._free, self._holders = freed(cluster.free), list(cluster.holders)
        self._open = sorted(
            (node for node in cluster.nodes if self._free[node].get("cpu", 1) > 0),
            key=lambda node: self._free[node].get("cpu", 0),
        )
        self._plans: list[Plan] = []
        self._starting: dict[tuple[int, frozenset[str]], Plan] = {}
        """Overdue gangs that have their room now: one of each kind is enough to hold others."""
        self._planned: Counter[tuple[str, frozenset[str]]] = Counter()
        self._no_room: set[object] = set()
        self._no_plan: set[Shape] = set()

    def admit(self, gang: Gang, *, counts: bool = True) -> bool:
        """Whether it fits now and delays no plan. If it `counts`, that room is then its own."""
        ends = self._now + gang.max_runtime
        limits = [
            plan for plan in self._binding(gang, self._plans) if not ends <= plan.at < math.inf
        ]
        if (use := self._fit(gang.shape, limits)) is None:
            return False
        if counts:
            for room in (self._free, *(plan.room for plan in limits)):
                take(room, use)
            self._holders.append(Holder(use, self._now, ends))
            if self._now >= gang.overdue_at:
                plan = Plan(gang, self._now, use, self._free)
                self._starting[gang.rank[0], gang.shape.nodes] = plan
        return True

    def would_pass(self, gang: Gang) -> bool:
        """Of one that was not admitted: whether it could take an overdue gang's room if shown."""
        ahead = self._binding(gang, (*self._plans, *self._starting.values()))
        rivals = (p for p in ahead if p.lacks_nodes or p.gang.shape.queue == gang.shape.queue)
        if any(not plan.gang.shape.nodes.isdisjoint(gang.shape.nodes) for plan in rivals):
            return True
        return bool(ahead) and self._fit(gang.shape, ()) is not None

    def may_protect(self, gang: Gang) -> bool:
        """Whether a plan is worth looking for."""
        alike = self._planned[gang.shape.queue, gang.shape.nodes]
        is_full = alike >= _LOOK_AHEAD or len(self._plans) >= _MOST_PLANS
        return not (is_full or gang.shape in self._no_plan or _pauses(self._now - gang.overdue_at))

    def protect(self, gang: Gang, promised: float | None) -> float | None:
        """Keep room for an overdue gang, unless it could not start whatever ends.

        Gives the time by which those that pass it must end. For the first gang that is never later
        than it was `promised`: each job that started late would else let in one that ends later.
        """
        horizon = max(HORIZON, (self._now - gang.overdue_at) / 2)
        ending = [each for each in self._holders if self._time_left(each) <= horizon]
        if not (plan := self._plan(gang, ending, self._plans)):
            self._no_plan.add(gang.shape)
            return None
        self._planned[gang.shape.queue, gang.shape.nodes] += 1
        uncapped: Room = self._free | {account(gang.shape.queue): {}}
        lacks_nodes = fit(gang.shape, [uncapped], self._open) is None
        at = min(plan.at, promised) if promised and not self._plans else plan.at
        self._plans.append(dataclasses.replace(plan, at=at, lacks_nodes=lacks_nodes))
        return at

    def starts(self, gangs: Sequence[Gang]) -> list[float | None]:
        """When each would start, in that order, as far as declared limits tell."""
        declared = [each for each in self._holders if each.ends < math.inf]
        plans: list[Plan] = []
        for gang in gangs if declared else ():
            plan = self._plan(gang, declared, plans)
            plans += [plan] if plan and plan.at < math.inf else []
        found = {plan.gang.key: plan.at for plan in plans if plan.at > self._now}
        return [found.get(gang.key) for gang in gangs]

    def _time_left(self, holder: Holder) -> float:
        """A job is taken to be half done, unless its limit ends it sooner."""
        return min(holder.ends - self._now, self._now - holder.started)

    def _binding(self, gang: Gang, plans: Sequence[Plan]) -> list[Plan]:
        """Of plans that are ahead of it. It passes those of a lower priority."""
        own = self._priority(gang)
        return [plan for plan in plans if own <= self._priority(plan.gang)]

    def _priority(self, gang: Gang) -> tuple[int, int]:
        queue = self._queues.get(gang.shape.queue)
        return queue.priority if queue else 0, -gang.rank[0]

    def _fit(self, shape: Shape, limits: Sequence[Plan]) -> Use | None:
        question = shape, *map(id, limits)
        if question in self._no_room:  # The rooms only shrink.
            return None
        use = fit(shape, [self._free], self._open)
        if (
            use and limits
        ):  # Volcano knows nothing of kept room, which is where the nodes are empty.
            use = scatter(shape, self._free, self._open) or use
            use = use if all(self._leaves_room(use, plan) for plan in limits) else None
        if use is None:
            self._no_room.add(question)
        return use

    def _leaves_room(self, use: Use, plan: Plan) -> bool:
        touched = freed({where: plan.room[where] for where in use})
        take(touched, use)
        return fit(plan.gang.shape, [plan.room | touched], list(self._nodes)) is not None

    def _plan(self, gang: Gang, ending: Sequence[Holder], ahead: Sequence[Plan]) -> Plan | None:
        """At the first end that leaves it room, with the plans ahead taken as running.

        Jobs with no limit are taken to end oldest first, so one that passes the gang never makes
        room for the next to pass.
        """
        base = freed(self._free)
        for plan in ahead:
            take(base, plan.use)
        later = (Holder(plan.use, math.inf, plan.at + plan.gang.max_runtime) for plan in ahead)
        ends = sorted((*ending, *later), key=lambda each: (each.ends, each.started))
        # The fullest nodes first, so that what it does not need is free now.
        nodes = sorted(self._nodes, key=lambda node: self._free[node].get("cpu", 0))

        def after(count: int) -> Plan | None:
            room = freed(base, (each.use for each in ends[:count]))
            if (use := fit(gang.shape, [room], nodes)) is None:
                return None
            return Plan(gang, ends[count - 1].ends if count else self._now, use, room)

        if not (last := after(len(ends))):
            return None
        first = after(bisect.bisect_left(range(len(ends)), True, key=lambda n: bool(after(n))))
        return dataclasses.replace(first or last, at=max(self._now, (first or last).at))
