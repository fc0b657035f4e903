"""Room that is kept for overdue gangs, and who may use it meanwhile."""

import bisect
import dataclasses
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from spark_volcano._core.views import Key
from spark_volcano._protocol.room import (
    Room,
    Shape,
    Spread,
    Use,
    account,
    allows,
    fit,
    freed,
    pack,
    scatter,
    take,
)
from spark_volcano._protocol.snapshot import Cluster, Gang, Holder, Rank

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
    beside: frozenset[Key] = frozenset()
    """The gangs of the plans ahead that will be running then."""
    lacks_nodes: bool = True
    """Else only its queue's capability is used up."""


def _pauses(overdue: float) -> bool:
    """Others' pods may take the kept room for ever, so it is not kept without a break.

    That is from 2 to 3 horizons, from 4 to 6, from 8 to 12 and so on.
    """
    fraction, doublings = math.frexp(overdue / HORIZON)
    return doublings >= 2 and fraction < 0.75


def _contends(gang: Gang, plans: Sequence[Plan]) -> bool:
    rivals = (p for p in plans if p.lacks_nodes or p.gang.shape.queue == gang.shape.queue)
    return any(not plan.gang.shape.nodes.isdisjoint(gang.shape.nodes) for plan in rivals)


class Backfill:
    """Takes the gangs in their order. Each gets room now, a plan, or neither."""

    def __init__(self, now: float, cluster: Cluster) -> None:
        self._now, self._queues = now, cluster.queues
        self._free, self._holders = freed(cluster.free), list(cluster.holders)
        self._fullest_first = sorted(cluster.nodes, key=lambda node: self._free[node].get("cpu", 0))
        """So that what a plan does not need is free now."""
        self._open = [node for node in self._fullest_first if self._free[node].get("cpu", 1) > 0]
        self._plans: list[Plan] = []
        self._starting: list[Plan] = []
        """Of the first overdue gangs on the same nodes that have their room now."""
        self._planned: Counter[tuple[str, frozenset[str]]] = Counter()
        self._no_room: set[object] = set()
        self._no_plan: set[Shape] = set()
        self.nominations: dict[Key, Spread] = {}

    def admit(self, gang: Gang, *, counts: bool = True) -> bool:
        """Whether it fits now and delays no plan. If it `counts`, that room is then its own."""
        ends = self._now + gang.max_runtime
        ahead = self._binding(gang, self._plans)
        outlasted = [plan for plan in ahead if not ends <= plan.at < math.inf]
        if self._could_outgrow(gang, outlasted):
            return False
        keys = frozenset(plan.gang.key for plan in outlasted)
        # A pod that is yet to be created may be bound before it is nominated, and in kept room.
        nominates = gang.may_nominate and counts and (gang.is_complete or not keys)
        found = self._fit(gang.shape, keys, nominates=nominates)
        if found is None or (starting := self._after(gang, found[0])) is None:
            return False
        if counts:
            (use, self._plans, nodes), self._starting = found, starting
            if nodes:
                self.nominations[gang.key] = nodes
            alike = (p for p in starting if p.gang.shape.nodes == gang.shape.nodes)
            if self._now >= gang.overdue_at and len(self._binding(gang, [*alike])) < _LOOK_AHEAD:
                starting.append(Plan(gang, self._now, use, freed(self._free)))
            take(self._free, use)
            self._holders.append(Holder(use, self._now, ends))
        return True

    def would_pass(self, gang: Gang) -> bool:
        """Of one that was not admitted: whether it could take an overdue gang's room if shown."""
        ahead = self._binding(gang, (*self._plans, *self._starting))
        return _contends(gang, ahead) or bool(ahead and self._fit(gang.shape, frozenset()))

    def is_kept_from(self, gang: Gang) -> bool:
        """Whether room that it could use is kept for another."""
        return _contends(gang, self._binding(gang, self._plans))

    def may_protect(self, gang: Gang) -> bool:
        """Whether a plan is worth looking for."""
        alike = self._planned[gang.shape.queue, gang.shape.nodes]
        is_full = alike >= _LOOK_AHEAD or len(self._plans) >= _MOST_PLANS
        return not (is_full or gang.shape in self._no_plan or _pauses(self._now - gang.overdue_at))

    def protect(self, gang: Gang, promised: float | None) -> float | None:
        """Keep room for an overdue gang, unless it could not start whatever ends.

        Gives the time by which those that pass it must end. For the first gang that is never later
        than it was `promised`: each job that started late would else let in one that ends later.
        Only a job of a higher priority puts that time off.
        """
        horizon = max(HORIZON, (self._now - gang.overdue_at) / 2)
        ending = [each for each in self._holders if self._time_left(each) <= horizon]
        if not (plan := self._plan(gang, ending, self._plans)):
            self._no_plan.add(gang.shape)
            return None
        self._planned[gang.shape.queue, gang.shape.nodes] += 1
        uncapped: Room = self._free | {account(gang.shape.queue): {}}
        lacks_nodes = fit(gang.shape, uncapped, self._open) is None
        at = plan.at
        if promised and promised < at and not self._plans:
            at = min(at, self._put_off(gang, ending, promised))
        self._plans.append(dataclasses.replace(plan, at=at, lacks_nodes=lacks_nodes))
        return at

    def starts(self, gangs: Sequence[Gang]) -> list[float | None]:
        """When each would start, in that order, as far as declared limits tell."""
        declared = [each for each in self._holders if each.ends < math.inf]
        kept = {plan.gang.key: plan for plan in self._plans}
        plans: list[Plan] = []
        open_ended: list[Plan] = []
        for gang in gangs if declared else ():
            is_held = _contends(gang, self._binding(gang, open_ended))
            plan = None if is_held else self._plan(gang, declared, plans)
            later = (p for p in plans if plan and p.gang.key in kept and p.at > plan.at)
            outlasted = [p for p in later if plan and p.at < plan.at + gang.max_runtime]
            is_held = self._could_outgrow(gang, self._binding(gang, outlasted))
            if plan and plan.at < math.inf and not is_held:
                plans.append(plan)
            elif gang.key in kept:
                open_ended.append(kept[gang.key])
        found = {plan.gang.key: plan.at for plan in plans if plan.at > self._now}
        return [found.get(gang.key) for gang in gangs]

    def _put_off(self, gang: Gang, ending: Sequence[Holder], promised: float) -> float:
        """Until it would have its room, if all but the jobs of a higher priority ended in time."""
        own = self._priority(gang.shape.queue, gang.rank)
        punctual = [
            each
            if each.queue and self._priority(each.queue, each.rank) > own
            else dataclasses.replace(each, ends=min(each.ends, promised))
            for each in ending
        ]
        plan = self._plan(gang, punctual, ())
        return plan.at if plan and plan.at > max(promised, self._now) else promised

    def _could_outgrow(self, gang: Gang, plans: Sequence[Plan]) -> bool:
        """Into those plans' room, for lack of nodes that are of no use to them."""
        if gang.is_pinned or not gang.grows_to or not _contends(gang, plans):
            return False
        executors, *others = gang.shape.needs
        needs = dataclasses.replace(executors, count=gang.grows_to), *others
        kept = frozenset(plan.gang.shape.nodes for plan in plans)
        if (refusal := (gang.shape, gang.grows_to, kept)) not in self._no_room:
            elsewhere = [node for node in self._open if not any(node in each for each in kept)]
            if fit(Shape(gang.shape.queue, needs), self._free, elsewhere):
                return False
            self._no_room.add(refusal)
        return True

    def _time_left(self, holder: Holder) -> float:
        """A job is taken to be half done, unless its limit ends it sooner."""
        return min(holder.ends - self._now, self._now - holder.started)

    def _binding(self, gang: Gang, plans: Sequence[Plan]) -> list[Plan]:
        """Of plans that are ahead of it. It passes those of a lower priority."""
        own = self._priority(gang.shape.queue, gang.rank)
        return [p for p in plans if own <= self._priority(p.gang.shape.queue, p.gang.rank)]

    def _priority(self, queue: str, rank: Rank) -> tuple[int, int]:
        terms = self._queues.get(queue)
        return terms.priority if terms else 0, -rank[0]

    def _fit(
        self, shape: Shape, outlasted: frozenset[Key], *, nominates: bool = False
    ) -> tuple[Use, list[Plan], Spread] | None:
        """Its use now, and the plans as they would be if it still ran at the start of those.

        Last come the nodes to nominate it to, if any.
        """
        if (refusal := (shape, outlasted, nominates)) in self._no_room:  # The rooms only shrink.
            return None
        if packed := pack(shape, self._free, self._open):
            use, nodes = packed
            if not outlasted:
                return use, self._plans, nodes if nominates else ()
            if nominates and (plans := self._make_way(use, outlasted)):
                return use, plans, nodes
            # Volcano knows nothing of kept room, which is where the nodes are emptiest.
            use = scatter(shape, self._free, self._open) or use
            if plans := self._make_way(use, outlasted):
                return use, plans, ()
        self._no_room.add(refusal)
        return None

    def _after(self, gang: Gang, use: Use) -> list[Plan] | None:
        """The gangs that are starting, if Volcano placed this one first. None if one lost by it."""
        refusal, starting = (gang.shape, gang.rank[0]), list(self._starting)
        if refusal in self._no_room:
            return None
        for index, plan in enumerate(self._starting):
            if self._binding(gang, [plan]):
                first = scatter(gang.shape, plan.room, self._open) or use
                if not (moved := self._moved(plan, [(first, 1)])):
                    self._no_room.add(refusal)
                    return None
                starting[index] = moved
        return starting

    def _make_way(self, use: Use, outlasted: frozenset[Key]) -> list[Plan] | None:
        """Moves plans to other nodes where it must. None if that would make one later."""
        plans: list[Plan] = []
        for plan in self._plans:
            changes = [(use, 1)] if plan.gang.key in outlasted else []
            for before, after in zip(self._plans, plans, strict=False):
                if before.use is not after.use and before.gang.key in plan.beside:
                    changes += [(before.use, -1), (after.use, 1)]
            if not (moved := self._moved(plan, changes)):
                return None
            plans.append(moved)
        return plans

    def _moved(self, plan: Plan, changes: Sequence[tuple[Use, int]]) -> Plan | None:
        """With each use taken that many times from its room, if it still fits."""
        touched = freed({where: plan.room[where] for each, _ in changes for where in each})
        for each, times in changes:
            take(touched, each, times)
        room, stays = plan.room | touched, allows(touched, plan.use)
        own = plan.use if stays else fit(plan.gang.shape, room, self._fullest_first)
        return None if own is None else dataclasses.replace(plan, use=own, room=room)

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

        def after(count: int) -> Plan | None:
            room = freed(base, (each.use for each in ends[:count]))
            if (use := fit(gang.shape, room, self._fullest_first)) is None:
                return None
            over = {id(each.use) for each in ends[:count]}
            beside = frozenset(plan.gang.key for plan in ahead if id(plan.use) not in over)
            return Plan(gang, ends[count - 1].ends if count else self._now, use, room, beside)

        if not (last := after(len(ends))):
            return None
        first = after(bisect.bisect_left(range(len(ends)), True, key=lambda n: bool(after(n))))
        return dataclasses.replace(first or last, at=max(self._now, (first or last).at))
