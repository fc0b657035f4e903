"""What one controller costs with 200 jobs and with 2,000, and how soon it acts.

Three real submissions of one executor each are brought to rest under a controller: one runs, one
waits for a node that does not exist, and one is bound and has yet to ask for its executor. Their
objects are cloned into one namespace while no controller runs: `_EVENTS` of the third kind, and
the rest half running and half waiting. Volcano's period is long, so that two cores are enough.

For each size a new controller starts, behind the proxy. Once it has made no write for `_SETTLED`
seconds, its writes are counted for `_QUIET` seconds, its Lease aside. Then `_EVENTS` executors
are created and as many drivers end, in turns, each for another job. A delay runs from just before
the event is sent until the proxy gets the controller's first write for that job, Events aside; a
write that does not come counts as `_MISSED`. CPU time and peak memory cover the process's whole
life up to then, its start and first list included.
"""

import itertools
import math
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from integration.bench.clones import Clone, Original
from integration.bench.processes import cpu_seconds, memory_mb
from integration.cluster.admin import Object
from integration.cluster.control_plane import ControlPlane
from integration.cluster.controller import Controller
from integration.cluster.namespace import Namespace
from integration.cluster.proxy import Proxy, Request
from integration.cluster.scratch import Scratch
from integration.cluster.simulated_kubelet import SimulatedKubelet
from integration.cluster.waiting import wait_for
from integration.standin.jobs import Jobs

SIZES = (200, 2000)
_EVENTS = 20
STEP = 3 * _EVENTS
"""The least growth that gives each event a job of its own."""
_PERIOD = 10.0
_SETTLED, _QUIET, _GAP, _MISSED = 5, 20, 0.2, 5.0
_JOBS_A_NODE = 80
_LIMIT = 300


class _Writes:
    """The proxy's rule: it notes when each write came, and lets it pass."""

    def __init__(self) -> None:
        self.seen: list[tuple[float, Request]] = []

    def __call__(self, request: Request) -> None:
        if request.is_write and "/leases" not in request.path:
            self.seen.append((time.monotonic(), request))

    def delay_after(self, event: Callable[[], object], job: Clone) -> float:
        known, start = len(self.seen), time.monotonic()
        event()

        def answer() -> float | None:
            for moment, request in self.seen[known:]:
                text = request.path + request.body
                if "/events" not in request.path and any(name in text for name in job.names):
                    return moment
            return None

        with suppress(TimeoutError):
            return wait_for(answer, "a write", _MISSED) - start
        return _MISSED


def run(plane: ControlPlane, kubelet: SimulatedKubelet, sizes: Sequence[int]) -> Iterator[Object]:
    """Needs stand-in drivers to be running, and leaves its jobs: the cluster must go with it."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        scratch = Scratch(plane.admin, directory)
        namespace = scratch.namespace()
        count = math.ceil((max(sizes) + _EVENTS * len(sizes)) / _JOBS_A_NODE)
        nodes = itertools.cycle([scratch.node(250, "1Ti") for _ in range(count)])
        originals = _originals(plane, namespace, directory)
        plane.scheduler.configure(period=_PERIOD)
        running, live = [], 0
        for size in sizes:
            kinds = ["bound"] * _EVENTS
            kinds += itertools.islice(
                itertools.cycle(("running", "waiting")), size - live - _EVENTS
            )
            with ThreadPoolExecutor(4) as threads:
                made = [threads.submit(originals[k].clone, namespace, next(nodes)) for k in kinds]
            clones = [future.result() for future in made]
            running += clones[_EVENTS::2]
            _await_kubelet(namespace)
            events = []
            for bound in clones[:_EVENTS]:
                ending = running.pop()
                events.append((partial(namespace.create, bound.executor), bound))
                events.append((partial(kubelet.end, ending.driver), ending))
            figures = _measure(plane, directory, events)
            live = len(namespace.list("podgroups"))
            if not size - _EVENTS <= live <= size:
                raise RuntimeError(f"{live} of {size} jobs are left, and {_EVENTS} were ended.")
            yield {"jobs": size} | figures


def _originals(plane: ControlPlane, namespace: Namespace, directory: Path) -> dict[str, Original]:
    with ExitStack() as stack:
        controller = stack.enter_context(Controller(plane.admin, directory).leading())
        jobs = Jobs(namespace, directory)
        stack.callback(jobs.stop)
        jobs.conf |= {"spark.executor.instances": 1, "spark.volcano.handover.timeout": "1h"}
        submitted = {
            "running": jobs.submit().reaches("running"),
            "bound": jobs.submit(askAfter="never").reaches("handover"),
            "waiting": jobs.submit({"spark.kubernetes.node.selector.pool": "none"}),
        }
        submitted["waiting"].reaches("queued")
        time.sleep(2)  # For the steps that follow a change of stage.
        jobs.stop()
        controller.stop()
        originals = {kind: Original(job) for kind, job in submitted.items()}
    for resource in ("pods", "podgroups"):
        namespace.delete_all(resource)
    return originals


def _await_kubelet(namespace: Namespace) -> None:
    query = {"fieldSelector": "status.phase=Pending,spec.nodeName!=", "limit": "1"}
    path = namespace.path("pods")
    wait_for(lambda: not namespace.request("GET", path, **query)["items"], "pods to start", _LIMIT)


def _measure(
    plane: ControlPlane, directory: Path, events: Sequence[tuple[Callable[[], object], Clone]]
) -> Object:
    with ExitStack() as stack:
        proxy = stack.enter_context(Proxy(plane).running())
        proxy.rule = writes = _Writes()
        controller = Controller(plane.admin, directory, server=proxy.url)
        stack.enter_context(controller.leading())
        start = time.monotonic()

        def is_settled() -> bool:
            return time.monotonic() > (writes.seen[-1][0] if writes.seen else start) + _SETTLED

        with suppress(TimeoutError):  # Its writes then show in the count.
            wait_for(is_settled, "the controller to settle", _LIMIT)
        at_start = len(writes.seen)
        time.sleep(_QUIET)
        at_rest = len(writes.seen) - at_start
        delays = []
        for event, job in events:
            delays.append(writes.delay_after(event, job))
            time.sleep(_GAP)
        if not controller.running:
            raise RuntimeError(f"The controller ended. {controller.log_tail()}")
        return {
            "mb": memory_mb(controller.pid),
            "peak_mb": memory_mb(controller.pid, "VmHWM"),
            "cpu_s": cpu_seconds(controller.pid),
            "writes_at_start": at_start,
            "writes_at_rest": at_rest,
            "next_step_p95_s": sorted(delays)[math.ceil(0.95 * len(delays)) - 1],
            "missed": delays.count(_MISSED),
        }
