"""A stream of short pods under the default scheduler, which know nothing of gangs."""

import itertools
import random
import time

from integration.bench.spark import Stage

MEAN_GAP, LIFETIME = 2.0, 8.0
"""In periods. Each pod asks for 1 CPU, so they want 4 on average."""


def stream(stage: Stage, prefix: str, seed: int) -> None:
    rng, numbers = random.Random(seed), itertools.count()
    due, live = time.monotonic(), set()
    while stage.pause(0.25):
        while due <= time.monotonic():
            due += rng.expovariate(1 / MEAN_GAP) * stage.period
            live.add(name := f"{prefix}-other-{next(numbers)}")
            container = {"name": "other", "image": "other", "resources": {"requests": {"cpu": "1"}}}
            pod = {"metadata": {"name": name}, "spec": {"containers": [container]}}
            stage.namespace.create({"apiVersion": "v1", "kind": "Pod"} | pod)
        for name in list(live):
            entry = stage.ledger.get(name)
            if entry and entry.bound and time.monotonic() > entry.bound + LIFETIME * stage.period:
                live.remove(name)
                stage.namespace.delete("pods", name, grace=0)
