"""The queues' weights, so that the line ranks gangs as Volcano would."""

from collections import defaultdict
from collections.abc import Sequence

from spark_volcano._protocol.room import Amounts, account, added
from spark_volcano._protocol.snapshot import Cluster, Gang, Holder, Queue, Rank


class Shares:
    """A queue's share is its weight's part of the cluster, among the queues that have work."""

    def __init__(self, cluster: Cluster, waiting: Sequence[Gang]) -> None:
        self._total = added(cluster.nodes.values())
        self._queues = defaultdict(Queue, cluster.queues)
        holders = [each for each in cluster.holders if each.queue]
        active = {each.queue for each in holders} | {each.shape.queue for each in waiting}
        queues = {name: self._queues[name] for name in active}
        weights = sum(queue.weight for queue in queues.values())
        self._share = {
            name: max(queue.weight / weights, self._part(queue.guarantee))
            for name, queue in queues.items()
        }
        self._used: dict[str, Amounts] = {}
        self._full_by_rank = self._fill(sorted(holders, key=lambda each: each.rank))
        self._full_by_age = self._fill(sorted(holders, key=lambda each: each.rank[1:]))

    def rank(self, gang: Gang) -> tuple[int, bool, Rank]:
        """A gang goes after other queues' while older jobs, or higher ones, use the share.

        Those that have passed it do not count, or a backfilled job would cost it its room.
        """
        name = gang.shape.queue
        first, oldest = self._full_by_rank.get(name), self._full_by_age.get(name)
        is_full = bool(first and oldest and (first < gang.rank or oldest[1:] < gang.rank[1:]))
        return -self._queues[name].priority, is_full, gang.rank

    def level(self, gang: Gang) -> tuple[int, bool, int]:
        """Its rank, but for its age."""
        of_its_queue, is_full, (priority, _, _) = self.rank(gang)
        return of_its_queue, is_full, priority

    def size(self, gang: Gang) -> float:
        return self._part(gang.shape.total)

    def is_due_as_much(self, gang: Gang, other: Gang) -> bool:
        return self._share[gang.shape.queue] >= self._share[other.shape.queue]

    def is_exceeded_by(self, gang: Gang) -> bool:
        name = gang.shape.queue
        return self._part(added((self._used.get(name, {}), gang.shape.total))) > self._share[name]

    def is_reached(self, name: str, starting: Sequence[Gang]) -> bool:
        """By what the queue runs, and by its gangs among those."""
        more = (gang.shape.total for gang in starting if gang.shape.queue == name)
        return self._part(added((self._used.get(name, {}), *more))) >= self._share[name]

    def _fill(self, holders: Sequence[Holder]) -> dict[str, Rank]:
        """Adds up each queue's use. Gives the holder with which it reaches its share."""
        self._used, last = {}, {}
        for holder in holders:
            name = holder.queue
            used = added((self._used.get(name, {}), holder.use.get(account(name), {})))
            self._used[name] = used
            if name not in last and self._part(used) >= self._share[name]:
                last[name] = holder.rank
        return last

    def _part(self, amounts: Amounts) -> float:
        """Of the resource of which it is the largest part."""
        total = self._total
        return max((amounts[name] / total[name] for name in amounts if total.get(name)), default=0)
