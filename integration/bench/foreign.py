"""A stream of short pods under the default scheduler, which know nothing of gangs."""

import itertools
import random
import time

from integration.bench.scenarios import OtherPods
from integration.bench.spark import Stage


def stream(stage: Stage, pods: OtherPods, prefix: str, seed: int) -> None:
    rng, numbers = random.Random(seed), itertools.count()
    due, live, lifetime = time.monotonic(), set(), pods.lifetime * stage.period
    while stage.pause(0.25):
        while due <= time.monotonic():
            due += rng.expovariate(1 / pods.gap) * stage.period
            live.add(name := f"{prefix}-other-{next(numbers)}")
            container = {"name": "other", "image": "other", "resources": {"requests": {"cpu": "1"}}}
            pod = {"metadata": {"name": name}, "spec": {"containers": [container]}}
            stage.namespace.create({"apiVersion": "v1", "kind": "Pod"} | pod)
        for name in list(live):
            entry = stage.ledger.get(name)
            if entry and entry.bound and time.monotonic() > entry.bound + lifetime:
                live.remove(name)
                stage.namespace.delete("pods", name, grace=0)
