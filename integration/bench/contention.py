"""Every contender through every scenario, on one real control plane with simulated nodes.

A kubelet rejects a pod that two schedulers booked into the same room. A job whose driver is
rejected has failed; a rejected executor is replaced, and its wait runs on until the replacement is
bound. At Volcano's own period, jobs must be short for the seven scenarios to take minutes:

    --period 1 --work 4 --runs 1 --contender reserve yunikorn
"""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack

from integration.bench import programs
from integration.bench.race import Track, laid_out
from integration.bench.scenarios import QUEUES, Scenario
from integration.cluster.admin import Object
from integration.cluster.control_plane import ControlPlane
from integration.cluster.kube_scheduler import run_kube_scheduler
from integration.cluster.scratch import Scratch
from integration.cluster.simulated_kubelet import SimulatedKubelet
from integration.standin.drivers import Drivers


def run(
    plane: ControlPlane,
    kubelet: SimulatedKubelet,
    scenarios: Mapping[str, Scenario],
    contenders: Sequence[str],
    runs: int,
    period: float,
) -> Iterator[Object]:
    """Yields each run's figures. The run's number is its seed."""
    admin, directory = plane.admin, plane.certificate.parent
    plane.scheduler.configure(period=period)
    scratch = Scratch(admin, directory)
    namespace = scratch.namespace()
    for queue in QUEUES:
        scratch.queue(queue)
    with ExitStack() as stack:
        drivers = stack.enter_context(Drivers(admin, kubelet).running())
        track = Track(namespace, kubelet, drivers, period)
        stack.enter_context(run_kube_scheduler(admin, directory))
        if "yunikorn" in contenders:
            stack.enter_context(programs.yunikorn(admin, directory, period))
        for seed in range(1, runs + 1):
            for name, scenario in scenarios.items():
                with laid_out(scenario, admin, namespace):
                    for contender in contenders:
                        figures = track.race(scenario, contender, seed)
                        yield {"scenario": name, "contender": contender, "seed": seed} | figures
    scratch.remove()


def medians(runs: Sequence[Object], period: float) -> list[Object]:
    """One row for each scenario and contender, with its runs.

    A run that left jobs unfinished ranks behind every run that did not, however soon it ended.
    """
    rows = []
    for scenario, contender in dict.fromkeys((run["scenario"], run["contender"]) for run in runs):
        own = [run for run in runs if (run["scenario"], run["contender"]) == (scenario, contender)]
        middle = sorted(own, key=lambda run: (-run["finished"], run["total_s"]))[len(own) // 2]
        row = {key: middle[key] for key in ("scenario", "contender", "jobs", "finished", "total_s")}
        for key in ("executor_wait_p95_s", "idle_cpu_s", "lower_bound_s", "work_s"):
            known = [run[key] for run in own if run[key] is not None]
            row[key] = statistics.median(known) if known else None
        rows.append(row | {"period_s": period, "runs": own})
    return rows
