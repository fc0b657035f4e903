"""How soon an adopted job's gang is bound, on an idle cluster at Volcano's own period.

The controller is a real process. Each job is a driver and two executors, with room to spare. A
delay runs from just before the request that creates the driver pod until a watch shows the driver
and both placeholders bound. `alone` are jobs that come one at a time, each at a seeded point of
the scheduler's cycle. In the `burst`, one client creates each job's pod and ConfigMap as fast as
the API server takes them. `steady`, which has no target, is as many jobs at four a second.
"""

import math
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from integration.bench.ledger import Ledger
from integration.bench.processes import cpu_seconds
from integration.cluster.admin import Object
from integration.cluster.controller import Controller
from integration.cluster.namespace import Namespace
from integration.cluster.scratch import Scratch
from integration.cluster.simulated import simulated_cluster
from integration.cluster.waiting import wait_for
from integration.standin.launcher import cluster_job, job_conf

PERIOD = 1.0
ALONE, BURST = 20, 100
_KINDS = (("alone", [1] * ALONE, 0.0), ("burst", [BURST], 0.0), ("steady", [BURST], 0.25))
"""The sizes of its batches, and the seconds between two jobs of a batch."""
_NODES, _EXECUTORS = 12, 2


def run(runs: int) -> Iterator[Object]:
    for seed in range(runs):
        with simulated_cluster() as (plane, _), tempfile.TemporaryDirectory() as directory:
            plane.scheduler.configure(period=PERIOD)
            scratch = Scratch(plane.admin, Path(directory))
            namespace, rng = scratch.namespace(), random.Random(seed)
            for _ in range(_NODES):
                scratch.node(64, "1Ti")
            ledger = Ledger(namespace)
            with Controller(plane.admin, Path(directory)).leading() as controller:
                for kind, batches, gap in _KINDS:
                    delays, spent = [], cpu_seconds(controller.pid)
                    for size in batches:
                        time.sleep(rng.uniform(0, PERIOD))
                        created, more = _launch(namespace, ledger, size, gap)
                        delays += more
                    delays.sort()
                    yield {
                        "kind": kind,
                        "jobs": len(delays),
                        "created_in_s": created,
                        "median_periods": statistics.median(delays) / PERIOD,
                        "p95_periods": delays[math.ceil(0.95 * len(delays)) - 1] / PERIOD,
                        "controller_cpu_s": cpu_seconds(controller.pid) - spent,
                    }


def _launch(
    namespace: Namespace, ledger: Ledger, count: int, gap: float
) -> tuple[float, list[float]]:
    """The time that creating them took, and each job's delay."""
    conf = job_conf(namespace.name, {"spark.executor.instances": _EXECUTORS})
    began: dict[tuple[str, ...], float] = {}
    for objects in [cluster_job(conf) for _ in range(count)]:
        time.sleep(max(0.0, max(began.values(), default=0.0) + gap - time.monotonic()))
        driver = objects[0]["metadata"]
        held = (f"{driver['labels']['spark-app-selector']}-h{n + 1}" for n in range(_EXECUTORS))
        began[(driver["name"], *held)] = time.monotonic()
        for each in objects:
            namespace.create(each)
    created = time.monotonic() - min(began.values())

    def bound_at(gang: tuple[str, ...]) -> float | None:
        times = [entry.bound if (entry := ledger.get(name)) else None for name in gang]
        return None if None in times else max(times)

    wait_for(lambda: all(map(bound_at, began)), "every gang to be bound", 120)
    return created, [bound_at(gang) - start for gang, start in began.items()]
