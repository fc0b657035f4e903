"""A burst of 20 gangs of 1 + 10 on an empty cluster, which the real Karpenter grows.

Nodes have 16 CPUs, and come 30 s after they are bought. The time runs from the burst until every
job works. With no controller all gangs are shown. Runs alternate, at Volcano's own period.
"""

import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

from integration.bench import ours
from integration.bench.ledger import Ledger
from integration.bench.scenarios import Job, Shape
from integration.bench.spark import Application, Stage
from integration.cluster.admin import Object
from integration.cluster.controller import Controller
from integration.cluster.scratch import Scratch
from integration.cluster.simulated import simulated_cluster
from integration.cluster.waiting import wait_for
from integration.production.karpenter.program import run_karpenter
from integration.standin.drivers import Drivers

_GANGS, _PERIOD, _NODE_CPU, _NODE_DELAY = 20, 1.0, 16, 30
_JOB = Job(Shape(10, 1), 0, 1e6, 4, 5)


def run(pairs: int) -> Iterator[Object]:
    with (
        simulated_cluster() as (plane, kubelet),
        Drivers(plane.admin, kubelet).running() as drivers,
        run_karpenter(plane) as karpenter,
    ):
        plane.scheduler.configure(period=_PERIOD)
        admin, directory = plane.admin, plane.certificate.parent
        for contender in ("shown", "line") * pairs:
            scratch = Scratch(admin, directory)
            namespace = scratch.namespace()
            karpenter.add_pool(_NODE_CPU, _NODE_DELAY)
            stage = Stage(namespace, drivers, Ledger(namespace), _PERIOD, threading.Event())
            with Controller(admin, directory).leading() if contender == "line" else nullcontext():
                seconds = _burst(stage, contender)
            yield {"contender": contender, "seconds": seconds, "nodes": len(karpenter.claims())}
            scratch.remove()
            karpenter.remove_pool()


def _burst(stage: Stage, contender: str) -> float:
    apps = [Application(stage, _JOB, f"job-{secrets.token_hex(4)}") for _ in range(_GANGS)]
    submits = list(map(ours.detached if contender == "line" else ours.reserve, apps))
    with ThreadPoolExecutor(_GANGS) as threads:
        start = time.monotonic()
        try:
            for submit in submits:
                threads.submit(submit)
            wait_for(lambda: all(a.played and a.played.began for a in apps), "all to work", 600)
        finally:
            stage.over.set()
    for app in apps:
        app.played.stop()
    return max(app.played.began for app in apps) - start
