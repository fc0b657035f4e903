"""On a packed cluster, short gangs choose room before their older peers."""

from collections.abc import Collection, Iterable

from spark_volcano._core.views import Key
from spark_volcano._protocol.room import fit
from spark_volcano._protocol.shares import Shares
from spark_volcano._protocol.snapshot import Cluster, Gang

SHORT = 7200.0
"""Seconds. The longest limit of a short gang."""


class ShortFirst:
    """For one order. A queue with a `stuck` gang passes nobody: its others may be stuck too."""

    def __init__(
        self, cluster: Cluster, shares: Shares, gangs: Iterable[Gang], stuck: Iterable[Gang]
    ) -> None:
        self._cluster, self._shares = cluster, shares
        self._passing: list[Gang] = []
        self.keys: set[Key] = set()
        """Of the short gangs."""
        if cluster.is_packed:
            barred = {gang.shape.queue for gang in stuck}
            ready = (gang for gang in gangs if gang.is_complete and gang.shape.queue not in barred)
            self.keys = {gang.key for gang in ready if gang.max_runtime <= SHORT}

    def may_pass(self, gang: Gang, queues: Collection[str]) -> bool:
        """Gangs of those queues. Not once its own has its share, unless they all have."""

        def has_its_share(queue: str) -> bool:
            return self._shares.is_reached(queue, self._passing)

        return not has_its_share(gang.shape.queue) or all(map(has_its_share, queues))

    def passes(self, gang: Gang) -> None:
        self._passing.append(gang)

    def must_hide(self, gang: Gang) -> bool:
        """Of one with no room: whether Volcano could give it that of a gang which passes it."""
        cluster, level = self._cluster, self._shares.level(gang)
        rivals = (
            each
            for each in self._passing
            if self._shares.level(each) <= level
            and (each.shape.queue != gang.shape.queue or each.rank > gang.rank)
            and not each.shape.nodes.isdisjoint(gang.shape.nodes)
        )
        return any(rivals) and fit(gang.shape, cluster.free, list(cluster.nodes)) is not None
