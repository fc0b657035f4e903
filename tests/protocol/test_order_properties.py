"""Every gang that fits the empty cluster starts in the end, whichever shown gang gets room first.

Small jobs keep coming faster than they end. Of the gangs that are shown, those start that fit, the
smallest first, on nodes drawn at random or on the emptiest, whatever was nominated. Some then take
more room.
"""

import dataclasses
import math
import random

import pytest

from spark_volcano._protocol.order import order
from spark_volcano._protocol.room import added, fit, scatter
from spark_volcano._protocol.snapshot import Holder, Queue, Snapshot
from tests.protocol.lines import NOW, cluster, gang

STEP, LONGEST_RUN, PATIENCE, LAST_STEP = 10, 300, 100, 1500


class World:
    def __init__(self, seed, packs):
        self.rng = rng = random.Random(seed)
        self.nodes = {name: rng.choice((4, 8, 16)) for name in "wxyz"[: rng.randint(1, 4)]}
        self.queues = {name: Queue(weight=rng.randint(1, 3)) for name in "abc"}
        self.capability = {"c": rng.randint(4, 24)}
        self.declared = rng.choice((0, 0.5, 1))
        self.place, self.packs = (fit, scatter)[seed % 2], packs
        self.now, self.waiting, self.running, self.last = NOW, {}, [], {}

    def seen(self, holders):
        found = cluster(holders, self.nodes, queues=self.queues, capability=self.capability)
        return dataclasses.replace(found, is_packed=self.packs)

    def arrive(self, most_cpus):
        rng, name = self.rng, f"job-{self.rng.random()}"
        cpu, lasts = rng.randint(1, min(3, most_cpus)), rng.uniform(STEP, LONGEST_RUN)
        new = gang(
            name,
            rng.randint(1, most_cpus // cpu),
            cpu=cpu,
            queue=rng.choice("abc"),
            age=NOW - self.now,
            limit=lasts * rng.uniform(1, 3) if rng.random() < self.declared else math.inf,
            on=rng.sample(sorted(self.nodes), rng.randint(1, len(self.nodes))),
            overdue_at=self.now + PATIENCE,
            may_nominate=self.packs,
        )
        if rng.random() < 0.3:
            new = dataclasses.replace(new, grows_to=2 * new.shape.pods)
        self.waiting[new.key] = new, lasts
        return new

    def step(self):
        self.now += STEP
        self.running = [(holder, end) for holder, end in self.running if end > self.now]
        gangs = [each for each, _ in self.waiting.values()]
        self.last = order(Snapshot(self.now, gangs, (), self._now_seen(), self.last))
        shown = [each for each in gangs if not self.last[each.key].hidden]
        for each in sorted(shown, key=lambda each: each.shape.total["cpu"]):
            nodes = self.rng.sample(sorted(self.nodes), len(self.nodes))
            if use := self._find_room(each.shape, nodes, self.running):
                if each.grows_to:
                    more = self._find_room(each.shape, nodes, [*self.running, (Holder(use, 0), 0)])
                    use = {at: added(u.get(at, {}) for u in (use, more)) for at in {*use, *more}}
                ends = self.now + each.max_runtime
                holder = Holder(use, self.now, ends, each.shape.queue, each.rank)
                self.running.append((holder, self.now + self.waiting.pop(each.key)[1]))

    def _find_room(self, shape, nodes, running):
        free = self.seen([holder for holder, _ in running]).free
        use = fit(shape, free, nodes)
        return (use and (self.place(shape, free, nodes) or use)) or {}

    def _now_seen(self):
        return self.seen([holder for holder, _ in self.running])

    def left_after_the_wait(self, followed):
        empty = self.seen([]).free
        due = {each.key for each in followed if fit(each.shape, empty, sorted(self.nodes))}
        assert due
        for _ in range(LAST_STEP):
            if not due & self.waiting.keys():
                break
            if sum(each.shape.total["cpu"] <= 2000 for each, _ in self.waiting.values()) < 12:
                self.arrive(2)
            self.step()
        return due & self.waiting.keys()


def crowded(seed, packs=False):
    world = World(seed, packs)
    for _ in range(20):
        world.arrive(2)
        world.step()
    return world, [world.arrive(sum(world.nodes.values()) + 2) for _ in range(10)]


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("packs", [False, True])
def test_every_gang_that_fits_the_empty_cluster_starts(seed, packs):
    world, followed = crowded(seed, packs)

    assert world.left_after_the_wait(followed) == set()


def test_without_a_starvation_timeout_some_never_do():
    world, followed = crowded(0)
    for each in followed:
        never = dataclasses.replace(each, overdue_at=math.inf)
        world.waiting[each.key] = never, world.waiting[each.key][1]

    assert world.left_after_the_wait(followed)
