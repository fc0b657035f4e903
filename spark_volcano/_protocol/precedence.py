"""Who chooses room first, among gangs that only their age tells apart."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

from spark_volcano._protocol.shares import Shares
from spark_volcano._protocol.snapshot import Gang, Snapshot

_SMALLER = 0.5
"""An overdue gang goes before older ones that are not, if they have at most this of its size."""


def in_turn(ranked: Sequence[Gang], shares: Shares, snapshot: Snapshot) -> Iterator[Gang]:
    """The oldest first, but for two cases. In neither does a gang move past an overdue one.

    Small gangs pile up while room is kept. If they went before the next overdue gang, its room
    would have to be gathered anew. And while room is kept, the cheapest go first, as the rest of
    it then serves most jobs.
    """
    keeps_room = any(place.protects for place in snapshot.last.values())

    def level(gang: Gang) -> object:
        *of_its_queue, (priority, _, _) = shares.rank(gang)
        return of_its_queue, priority

    def cost(gang: Gang) -> float:
        is_known = keeps_room and gang.max_runtime < math.inf
        return gang.max_runtime * shares.size(gang) if is_known else math.inf

    for _, peers in itertools.groupby(ranked, level):
        for run in _runs(peers, shares, snapshot.now):
            yield from sorted(run, key=cost)


def _runs(peers: Iterable[Gang], shares: Shares, now: float) -> Iterator[list[Gang]]:
    """Each overdue gang alone, and those between them together."""
    run: list[Gang] = []
    sizes: list[float] = []
    for gang in peers:
        size = shares.size(gang)
        if now < gang.overdue_at:
            run.append(gang)
            sizes.append(size)
            continue
        ahead = len(run)
        while ahead and sizes[ahead - 1] <= _SMALLER * size:
            ahead -= 1
        yield from (run[:ahead], [gang])
        del run[:ahead], sizes[:ahead]
    yield run
