"""A day of a busy cluster in small: 300 jobs on 12 nodes, in three queues, at 90% load.

Sizes and run times are log-normal. Twelve jobs need over half the cluster, and about one in seven
of the others doubles its executors once it works. The load counts each gang from its driver's start
to its end, and the other pods. Arrivals are those of a Poisson process. A job declares one to three
times the longest that it could run, plus `_ALLOWANCE`. Executors are few and large, since two cores
serve only so many requests.
"""

import math
import random
from dataclasses import dataclass, replace

from integration.bench.scenarios import (
    DRIVER_START,
    QUEUES,
    SUBMIT,
    Job,
    OtherPods,
    Pool,
    Scenario,
    Shape,
)

PERIOD = 0.3
"""Seconds. At 0.2 two cores fall behind, and the figures would be those of the machine."""
_JOBS, _LARGE, _ELASTIC, _LOAD = 300, 12, 0.15, 0.9
_ALLOWANCE = 10.0
"""Periods, for the API server's latency, which does not shrink with them."""


@dataclass(frozen=True)
class Trace(Scenario):
    def jobs(self, seed: int) -> list[Job]:
        rng = random.Random(seed)
        large = set(rng.sample(range(_JOBS), _LARGE))
        jobs = [_job(rng, n in large) for n in range(_JOBS)]
        area = sum(j.shape.total_cpu * j.driver_start + j.shape.most_cpu * j.work for j in jobs)
        span = area / (_LOAD * self.cpu - self.others.mean_cpu)
        arrivals = [0.0, *sorted(rng.uniform(0, span) for _ in jobs[1:])]
        return [replace(job, arrival=at) for job, at in zip(jobs, arrivals, strict=True)]


def _job(rng: random.Random, is_large: bool) -> Job:
    queue = rng.choice(("default", *QUEUES))
    if is_large:
        shape = Shape(rng.randint(20, 22), 8, queue=queue)
    else:
        executors = round(_long_tailed(rng, 1.5, 0.7, 1, 8))
        shape = Shape(executors, rng.choice((4, 8)), queue=queue, grows=rng.random() < _ELASTIC)
    work, start = _long_tailed(rng, 35, 0.9, 5, 400), rng.uniform(*DRIVER_START)
    longest = start + work * (2 if shape.grows else 1)
    return Job(
        shape, 0, work, rng.uniform(*SUBMIT), start, rng.uniform(1, 3) * longest + _ALLOWANCE
    )


def _long_tailed(rng: random.Random, median: float, sigma: float, least: int, most: int) -> float:
    return min(max(rng.lognormvariate(math.log(median), sigma), least), most)


TRACE = Trace((Pool(12, 26),), (), others=OtherPods(gap=10, lifetime=60), work=35)
