"""What a deep line costs: 10 and then 1,000 waiting gangs of 1 + 20, in three queues.

The nodes hold three such gangs, Volcano has its own period of a second, and a controller runs. Each
job is detached. The waiting gangs' pods are counted once that count has
stood for `_SETTLED` seconds. Then, `_TURNS` times for each seed, the job that has run longest ends
at a random point of the cycle. The time runs from its last pod's end to the binding of the last pod
of the next gang, and another job joins the line.
"""

import itertools
import random
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from integration.bench import ours
from integration.bench.ledger import Entry, Ledger
from integration.bench.processes import memory_mb
from integration.bench.scenarios import QUEUES, Job, Shape
from integration.bench.spark import Application, Stage
from integration.cluster.admin import Object
from integration.cluster.control_plane import ControlPlane
from integration.cluster.controller import Controller
from integration.cluster.scratch import Scratch
from integration.cluster.simulated_kubelet import SimulatedKubelet
from integration.cluster.waiting import wait_for
from integration.standin.drivers import Drivers

DEPTHS = (10, 1000)
_PERIOD, _EXECUTORS, _RUNNING, _TURNS = 1.0, 20, 3, 7
_OF_JOB = "spark-volcano/group="
_SETTLED, _FOR_EVER = 13.0, 1e6


def run(
    plane: ControlPlane, kubelet: SimulatedKubelet, depths: Sequence[int], seeds: Sequence[int]
) -> Iterator[Object]:
    """Leaves its jobs: the cluster must go with it."""
    plane.scheduler.configure(period=_PERIOD)
    with (
        tempfile.TemporaryDirectory() as name,
        Drivers(plane.admin, kubelet).running() as drivers,
        Controller(plane.admin, Path(name)).leading() as controller,
    ):
        scratch = Scratch(plane.admin, Path(name))
        namespace = scratch.namespace()
        for queue in QUEUES:
            scratch.queue(queue)
        for _ in range(_RUNNING):
            scratch.node(1 + _EXECUTORS)
        line = _Line(Stage(namespace, drivers, Ledger(namespace), _PERIOD, threading.Event()))
        line.fill(_RUNNING)
        wait_for(line.is_full, "the first jobs to run", 60)
        for depth in depths:
            line.fill(_RUNNING + depth)
            figures = {"depth": depth, "pods": line.settled_pods()}
            print("depth", figures, file=sys.stderr, flush=True)
            for seed in seeds:
                rng = random.Random(seed)
                turns = [line.turn(kubelet, rng.random() * _PERIOD) for _ in range(_TURNS)]
                figures.setdefault("turns_s", []).append(statistics.median(turns))
            figures["rejected"] = len(kubelet.rejections())
            yield figures | {"period_s": _PERIOD, "controller_mb": memory_mb(controller.pid)}


class _Line:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._numbers = stage, itertools.count()
        self._apps: list[Application] = []

    def fill(self, jobs: int) -> None:
        def submit(number: int) -> Application:
            shape = Shape(_EXECUTORS, 1, queue=("default", *QUEUES)[number % 3])
            app = Application(self._stage, Job(shape, 0, _FOR_EVER, 0, 0.3), f"job-{number}")
            ours.detached(app, charged=0)()
            return app

        with ThreadPoolExecutor(4) as threads:
            numbers = itertools.islice(self._numbers, jobs - len(self._apps))
            self._apps += threads.map(submit, numbers)

    def is_full(self) -> bool:
        return sum(bool(app.played and app.played.began) for app in self._apps) == _RUNNING

    def settled_pods(self) -> int:
        count, since = -1, time.monotonic()
        while time.monotonic() < since + _SETTLED:
            time.sleep(1)
            entries = self._stage.ledger.entries()
            if count != (now := sum(not each.bound and not each.left for each in entries)):
                count, since = now, time.monotonic()
        return sum(not pod["spec"].get("nodeName") for pod in self._stage.namespace.pods())

    def turn(self, kubelet: SimulatedKubelet, pause: float) -> float:
        stage = self._stage
        oldest = min((app for app in self._apps if app.played), key=lambda app: app.played.started)
        self._apps.remove(oldest)
        time.sleep(_PERIOD + pause)
        names = [pod["metadata"]["name"] for pod in stage.namespace.pods(_OF_JOB + oldest.name)]
        kubelet.end(oldest.driver)
        # All times are the ledger's, which may lag, but sees the events in their order.
        own = [stage.ledger.get(name) for name in names]
        wait_for(lambda: all(each.left for each in own), "the job's pods to end", 60)
        began = min(each.left for each in own)

        def next_gang() -> list[Entry] | None:
            bound = [each for each in stage.ledger.entries() if (each.bound or 0) > began]
            gang = sorted(bound, key=lambda each: each.bound)[: 1 + _EXECUTORS]
            return gang if len(gang) > _EXECUTORS else None

        bound = wait_for(next_gang, "the next gang to be bound", 60)[-1].bound
        wait_for(self.is_full, "it to run", 60)
        self.fill(len(self._apps) + 1)
        return bound - max(each.left for each in own)
