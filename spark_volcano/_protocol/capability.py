"""Which gangs their queues could take, if there were nodes for all."""

import math

from spark_volcano._protocol.room import account, freed, take
from spark_volcano._protocol.snapshot import Cluster, Gang


class Capability:
    """Takes the gangs in their order."""

    def __init__(self, cluster: Cluster) -> None:
        self._left = freed({key: cluster.free[key] for key in map(account, cluster.queues)})
        self._lowest: dict[str, int] = {}
        """The rank of the lowest priority that runs in each queue."""
        for each in cluster.holders:
            self._lowest[each.queue] = max(each.rank[0], self._lowest.get(each.queue, each.rank[0]))

    def has_room_for(self, gang: Gang) -> bool:
        """Or could make it: only Volcano knows whether a gang may evict one that it outranks."""
        queue, total = gang.shape.queue, gang.shape.total
        left = self._left.get(account(queue), {})
        outranks = gang.rank[0] < self._lowest.get(queue, -math.inf)
        return outranks or all(total[name] <= left[name] for name in total.keys() & left.keys())

    def take(self, gang: Gang) -> None:
        take(self._left, {account(gang.shape.queue): gang.shape.total})
