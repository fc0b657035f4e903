"""Whether executors get their placeholders' room while other pods wait for it.

Each run, whose number is its seed, starts two jobs of 100 executors in all with the real command,
on nodes of random sizes that the two gangs fill exactly. Once they are bound, 12 pods of
kube-scheduler and 12 of another Volcano queue are created, each of which fits in one
placeholder's room. When the schedulers have refused them all, the drivers ask for their
executors, each at a random moment. The run ends once every executor is bound, or when no pod has
been bound for `_PATIENCE` seconds.

One watch of all pods gives the order of events. An executor is *placed* if it was bound to a node
that had a placeholder of its job which no earlier executor has used up, no rival was bound there
before it, and the kubelet did not reject it. A node is *overbooked* if its kubelet rejected a pod.
"""

import collections
import random
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from integration.bench.ledger import Entry, Ledger
from integration.cluster.admin import Object
from integration.cluster.control_plane import ControlPlane
from integration.cluster.namespace import Namespace
from integration.cluster.rivals import add_rivals
from integration.cluster.scratch import Scratch
from integration.cluster.simulated_kubelet import SimulatedKubelet
from integration.standin.drivers import Drivers
from integration.standin.jobs import GROUP_LABEL, Jobs

EXECUTORS = 1000
_EACH_RUN, _RIVALS = 100, 12
_PATIENCE = 8


def run(
    plane: ControlPlane, kubelet: SimulatedKubelet, drivers: Drivers, source: Path, executors: int
) -> Iterator[Object]:
    """Needs kube-scheduler to be running. `source` holds the `spark_volcano` to measure."""
    ledger = Ledger(plane.admin)
    for seed, done in enumerate(range(0, executors, _EACH_RUN), 1):
        with ExitStack() as stack:
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            scratch = Scratch(plane.admin, directory)
            stack.callback(scratch.remove)
            jobs = Jobs(scratch.namespace(source=source), directory, source)
            stack.callback(jobs.stop)
            ledger.clear()
            wanted = max(2, min(_EACH_RUN, executors - done))
            others = _contest(scratch, jobs, drivers, ledger, wanted, random.Random(seed))
            rejections = kubelet.rejections(jobs.namespace.name, others.name)
            entries = ledger.entries()
            rivals = [e for e in entries if e.pod["metadata"]["namespace"] == others.name]
            yield {
                "seed": seed,
                "executors": wanted,
                "placed": _placed(entries, rivals, {each.pod for each in rejections}),
                "rivals_bound": sum(bool(entry.bound) for entry in rivals),
                "rejected": len(rejections),
                "overbooked_nodes": len({each.node for each in rejections}),
            }


def _contest(
    scratch: Scratch, jobs: Jobs, drivers: Drivers, ledger: Ledger, wanted: int, rng: random.Random
) -> Namespace:
    """Gives the rivals' namespace."""
    first = max(1, round(wanted * rng.uniform(0.2, 0.8)))
    sizes = first, max(1, wanted - first)
    room = sum(sizes) + len(sizes)
    while room:
        scratch.node(cpu := min(room, rng.randint(2, 16)))
        room -= cpu
    submitted = [jobs.submit({"spark.executor.instances": n}, askAfter="never") for n in sizes]
    others, queue = scratch.namespace(), scratch.queue()
    for job in submitted:
        job.reaches("handover", 120)
    add_rivals(others, queue, _RIVALS)

    for job, size in zip(submitted, sizes, strict=True):
        time.sleep(rng.uniform(0, 1))
        drivers.ask_for(job.driver(), size)
    asked = time.monotonic()
    while time.monotonic() < max(asked, ledger.last_bound) + _PATIENCE:
        if sum(bool(entry.bound) for entry in _executors(ledger.entries())) >= wanted:
            break
        time.sleep(0.1)
    time.sleep(1)  # A scheduler that saw the room open may still be binding a pod to it.
    return others


def _placed(entries: Sequence[Entry], rivals: Sequence[Entry], rejected: set[str]) -> int:
    def place(entry: Entry) -> tuple[str, str | None]:
        return entry.pod["metadata"]["labels"][GROUP_LABEL], entry.node

    held = collections.Counter(place(entry) for entry in entries if entry.is_placeholder)
    placed = collections.Counter(
        place(entry)
        for entry in _executors(entries)
        if entry.bound
        and entry.pod["metadata"]["name"] not in rejected
        and not any(rival.node == entry.node and rival.bound < entry.bound for rival in rivals)
    )
    return (held & placed).total()


def _executors(entries: Sequence[Entry]) -> list[Entry]:
    return [
        e for e in entries if e.pod["metadata"].get("labels", {}).get("spark-role") == "executor"
    ]
