"""Snapshots in which all is counted in CPUs."""

import math

from spark_volcano._protocol.room import Need, Shape, account, take
from spark_volcano._protocol.snapshot import Cluster, Gang, Holder, Queue

NOW = 100_000.0


def cpus(count):
    return {"cpu": 1000 * count}


def gang(
    name,
    pods,
    *,
    cpu=1,
    queue="a",
    age=0,
    priority=0,
    overdue=False,
    limit=math.inf,
    on="xy",
    **more,
):
    shape = Shape(queue, (Need(tuple(cpus(cpu).items()), pods, frozenset(on)),))
    rank = -priority, NOW - age, ("ns", name)
    more = {"overdue_at": NOW if overdue else math.inf} | more
    return Gang(("ns", name), shape, rank, max_runtime=limit, **more)


def running(node, cpu, *, queue="a", age=500, left=math.inf):
    use = {node: cpus(cpu), account(queue): cpus(cpu)}
    return Holder(use, NOW - age, NOW + left, queue, (0, NOW - age, ("ns", "running")))


def cluster(holders=(), nodes=None, *, queues=None, capability=None):
    sizes = {name: cpus(count) for name, count in (nodes or {"x": 8}).items()}
    queues = {name: Queue() for name in "abc"} | (queues or {})
    free = {name: dict(size) for name, size in sizes.items()}
    free |= {account(name): {} for name in queues}
    free |= {account(name): cpus(limit) for name, limit in (capability or {}).items()}
    for each in holders:
        take(free, each.use)
    return Cluster(sizes, queues, free, list(holders))
