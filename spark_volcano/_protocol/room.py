"""An estimate of where a gang would fit. Volcano has the last word."""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from spark_volcano._core.quantity import Resources

Amounts = dict[str, int]
"""In thousandths, since an order of the line adds up many."""
Room = dict[str, Amounts]
"""By node, and by queue under its `account`. A queue lists only what it has a limit on."""
Use = Mapping[str, Amounts]
"""What some pods take of a `Room`."""
Spread = tuple[Mapping[str, int], ...]
"""For each `Need` of a gang, how many of its pods are on each node."""


def amounts_of(resources: Resources) -> Amounts:
    return {name: math.ceil(amount * 1000) for name, amount in resources.items()}


def account(queue: str) -> str:
    return f"queue/{queue}"  # No node's name has a slash.


@dataclass(frozen=True, slots=True)
class Need:
    """Some pods that are alike."""

    each: tuple[tuple[str, int], ...]
    count: int
    nodes: frozenset[str]
    """Those that one of them could use if they were empty."""


@dataclass(frozen=True, slots=True)
class Shape:
    """Gangs of one shape fit in the same room."""

    queue: str
    needs: tuple[Need, ...] = ()
    """The executors' first."""

    @property
    def total(self) -> Amounts:
        return added({name: each * need.count for name, each in need.each} for need in self.needs)

    @property
    def pods(self) -> int:
        return sum(need.count for need in self.needs)

    @property
    def nodes(self) -> frozenset[str]:
        return self.needs[0].nodes if self.needs else frozenset()


def added(parts: Iterable[Amounts]) -> Amounts:
    total: Amounts = {}
    for part in parts:
        for name, amount in part.items():
            total[name] = total.get(name, 0) + amount
    return total


def take(room: Room, use: Use, times: int = 1) -> None:
    for where, amounts in use.items():
        left = room.get(where, {})
        for name in amounts.keys() & left.keys():
            left[name] -= times * amounts[name]


def freed(room: Room, uses: Iterable[Use] = ()) -> Room:
    """A copy, with those uses given back."""
    copy = {where: dict(amounts) for where, amounts in room.items()}
    for use in uses:
        take(copy, use, -1)
    return copy


def allows(room: Room, use: Use) -> bool:
    """As far as the room lists what it takes."""
    return all(
        amount <= room[where].get(name, amount)
        for where in use.keys() & room.keys()
        for name, amount in use[where].items()
    )


def fit(shape: Shape, room: Room, nodes: Sequence[str]) -> Use | None:
    """A use that the room allows, on the first of the nodes that will do."""
    return found[0] if (found := pack(shape, room, nodes)) else None


def pack(shape: Shape, room: Room, nodes: Sequence[str]) -> tuple[Use, Spread] | None:
    """The use that `fit` gives, and where each pod is in it."""
    queue, total = account(shape.queue), shape.total
    if queue not in room or not allows(room, {queue: total}):
        return None
    # Whichever role is placed first may take the only nodes that the other can use.
    for step in (1, -1) if len(shape.needs) > 1 else (1,):
        use: dict[str, Amounts] = {queue: total}
        spread = []
        for need in shape.needs[::step]:
            if not (counts := _pack(need, room, nodes, use)):
                break
            spread.append(counts)
        else:
            return use, tuple(spread[::step])
    return None


def _pack(need: Need, room: Room, nodes: Sequence[str], use: Room) -> dict[str, int]:
    """Empty unless all fit."""
    left, counts = need.count, {}
    for node in filter(need.nodes.__contains__, nodes):
        taken, here = use.get(node, {}), left
        for name, each in need.each:
            here = min(here, (room[node].get(name, 0) - taken.get(name, 0)) // each)
        if here > 0:
            use[node] = added((taken, {name: each * here for name, each in need.each}))
            left, counts[node] = left - here, here
            if not left:
                return counts
    return {}


def scatter(shape: Shape, free: Room, nodes: Sequence[str]) -> Use | None:
    """A use with each pod on the emptiest node, as Volcano places by default."""
    use: Room = {account(shape.queue): shape.total}

    def spare(node: str, name: str) -> int:
        return free[node].get(name, 0) - use.get(node, {}).get(name, 0)

    for need in shape.needs:
        each, left = dict(need.each), need.count
        usable = filter(need.nodes.__contains__, nodes)
        heap = [(-free[node].get("cpu", 0), node) for node in usable if node not in use]
        heap += [(-spare(node, "cpu"), node) for node in use.keys() & need.nodes]
        heapq.heapify(heap)
        while left and heap:
            _, node = heapq.heappop(heap)
            if all(amount <= spare(node, name) for name, amount in need.each):
                use[node], left = added((use.get(node, {}), each)), left - 1
                heapq.heappush(heap, (-spare(node, "cpu"), node))
        if left:
            return None
    return use
