"""The queues' weights, so that the line ranks gangs as Volcano would."""

from collections import defaultdict
from collections.abc import Sequence

from spark_volcano._protocol.room import Amounts, account, added
from spark_volcano._protocol.snapshot import Cluster, Gang, Queue, Rank


class Shares:
    """A queue's share is its weight's part of the cluster, among the queues that have work."""

    def __init__(self, cluster: Cluster, waiting: Sequence[Gang]) -> None:
        self._total = added(cluster.nodes.values())
        self._queues = defaultdict(Queue, cluster.queues)
        holders = sorted((each for each in cluster.holders if each.queue), key=lambda h: h.rank)
        active = {each.queue for each in holders} | {each.shape.queue for each in waiting}
        queues = {name: self._queues[name] for name in active}
        weights = sum(queue.weight for queue in queues.values())
        self._share = {
            name: max(queue.weight / weights, self._part(queue.guarantee))
            for name, queue in queues.items()
        }
        self._used: dict[str, Amounts] = defaultdict(dict)
        self._full_after: dict[str, Rank] = {}
        for holder in holders:
            name = holder.queue
            self._used[name] = added((self._used[name], holder.use.get(account(name), {})))
            if name not in self._full_after and self._part(self._used[name]) >= self._share[name]:
                self._full_after[name] = holder.rank

    def rank(self, gang: Gang) -> tuple[int, bool, Rank]:
        """A gang goes after other queues' while the jobs that were ahead of it use the share.

        Those that have passed it do not count, or a backfilled job would cost it its room.
        """
        name = gang.shape.queue
        is_full = name in self._full_after and self._full_after[name] < gang.rank
        return -self._queues[name].priority, is_full, gang.rank

    def is_exceeded_by(self, gang: Gang) -> bool:
        name = gang.shape.queue
        return self._part(added((self._used[name], gang.shape.total))) > self._share[name]

    def _part(self, amounts: Amounts) -> float:
        """Of the resource of which it is the largest part."""
        total = self._total
        return max((amounts[name] / total[name] for name in amounts if total.get(name)), default=0)
