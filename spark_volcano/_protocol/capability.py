"""Which gangs their queues could take, if there were nodes for all."""

from collections import defaultdict

from spark_volcano._protocol.room import account, allows, freed, take
from spark_volcano._protocol.snapshot import Cluster, Gang, Holder


class Capability:
    """Takes the gangs in their order."""

    def __init__(self, cluster: Cluster) -> None:
        self._left = freed({key: cluster.free[key] for key in map(account, cluster.queues)})
        self._holders: dict[str, list[Holder]] = defaultdict(list)
        for each in cluster.holders:
            self._holders[each.queue].append(each)

    def has_room_for(self, gang: Gang) -> bool:
        """Or could make it: only Volcano knows whether a gang may evict one that it outranks."""
        queue = account(gang.shape.queue)
        if not (left := self._left.get(queue)):
            return True
        if gang.may_evict:
            lower = (h.use for h in self._holders[gang.shape.queue] if gang.rank[0] < h.rank[0])
            left = freed({queue: left}, lower)[queue]
        return allows({queue: left}, {queue: gang.shape.total})

    def take(self, gang: Gang) -> None:
        take(self._left, {account(gang.shape.queue): gang.shape.total})
