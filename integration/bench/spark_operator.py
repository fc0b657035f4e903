"""Ten SparkApplications in the `tainted` scenario, through the real spark-operator and its webhook.

They run once under adoption and once with the operator's own `batchScheduler: volcano`. The
stand-in is the operator's spark-submit, with the delays of the other scenarios. The operator's
status says which have finished.
"""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from integration.bench.ledger import Ledger
from integration.bench.race import STALL, laid_out
from integration.bench.scenarios import SCENARIOS, Job
from integration.bench.spark import IMAGE, REGISTERED_RATIO, REGISTRATION_WAIT
from integration.cluster import network
from integration.cluster.admin import Object
from integration.cluster.controller import Controller
from integration.cluster.namespace import Namespace
from integration.cluster.scratch import Scratch
from integration.cluster.simulated import simulated_cluster
from integration.operators import modules, spark_operator
from integration.operators.spark_operator import application, state_of
from integration.standin.drivers import Drivers
from integration.standin.jobs import Jobs
from integration.standin.launcher import adoption_keys

_JOBS = 10
_CONTENDERS = {
    "adoption": {"sparkConf": adoption_keys()},
    "batchScheduler": {"batchScheduler": "volcano"},
}


def prepare() -> None:
    """Nothing can be installed from the private network, which its webhook needs."""
    modules.program(spark_operator.NAME)
    modules.crds(spark_operator.NAME)


def run(runs: int, period: float) -> Iterator[Object]:
    assert network.is_private(), "its webhook listens on every interface"
    tainted = SCENARIOS["tainted"]
    scenario = replace(tainted, shapes=tainted.shapes[:1] * _JOBS)
    with (
        simulated_cluster() as (plane, kubelet),
        Drivers(plane.admin, kubelet).running() as drivers,
        tempfile.TemporaryDirectory() as name,
        Controller(plane.admin, directory := Path(name)).leading(),
    ):
        spark_operator.install_crds(plane.admin)
        plane.controller_manager.restart()  # Else it collects the new kinds only 30 s later.
        plane.scheduler.configure(period=period)
        namespace = Scratch(plane.admin, directory).namespace()
        ledger, spark = Ledger(namespace), Jobs(namespace, directory).env
        with (
            laid_out(scenario, plane.admin, namespace),
            spark_operator.running(namespace, directory, spark),
        ):
            for seed in range(1, runs + 1):
                for contender, own in _CONTENDERS.items():
                    start = time.monotonic()
                    for number, job in enumerate(scenario.jobs(seed)):
                        time.sleep(max(0.0, start + job.arrival * period - time.monotonic()))
                        spec = _spec(job, period, own)
                        namespace.create(application(f"{contender.lower()}-{seed}-{number}", spec))
                    figures = _await_end(namespace, drivers, ledger, period)
                    total = (time.monotonic() - start) / period
                    yield {"contender": contender, "seed": seed, "periods": total} | figures
                    for resource in ("sparkapplications", "pods", "podgroups"):
                        namespace.delete_all(resource)


def _spec(job: Job, period: float, own: Object) -> Object:
    script = {
        "startSeconds": job.submit * period,
        "askAfter": job.driver_start * period,
        "workSeconds": job.work * period,
        "registeredRatio": REGISTERED_RATIO,
        "registrationWait": REGISTRATION_WAIT * period,
        "executorsEndFirst": "true",
    }
    conf = {f"spark.standin.{key}": str(value) for key, value in script.items()}
    return own | {
        "type": "Scala",
        "sparkVersion": "4.3.0",
        "image": IMAGE,
        "mainApplicationFile": "local:///opt/job.jar",
        "sparkConf": conf | own.get("sparkConf", {}),
        "driver": {"cores": 1, "serviceAccount": "spark"},
        "executor": {"cores": job.shape.cpu, "instances": job.shape.executors},
    }


def _await_end(namespace: Namespace, drivers: Drivers, ledger: Ledger, period: float) -> Object:
    """Or a deadlock: every job that is left waits for room, and no pod has got any for long."""
    progress = time.monotonic()
    while True:
        apps = namespace.list("sparkapplications")
        states = {app["metadata"]["name"]: state_of(app) for app in apps}
        left = [name for name, state in states.items() if state not in ("COMPLETED", "FAILED")]
        played = filter(None, (drivers.by_name.get(f"{name}-driver") for name in left))
        if not all(states[name] for name in left) or not all(p.waits_for_room for p in played):
            progress = time.monotonic()
        if not left or time.monotonic() > max(progress, ledger.last_bound) + STALL * period:
            return {
                "jobs": len(states),
                "finished": [*states.values()].count("COMPLETED"),
                "failed": [*states.values()].count("FAILED"),
                "drivers_bound": len(namespace.bound_pods("spark-role=driver")),
            }
        time.sleep(2 * period)
