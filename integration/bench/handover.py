"""Handing over 1,000 executors, against merely creating and binding 1,000 like pods.

Both sides run in turn on the same nodes, which have no room to spare, beside the same Volcano and
with no proxy. The same stand-in driver creates the pods, one after another and in one batch. Each
time runs from the first executor's creation to the last one's binding, as one watch shows them.

For the handover, the real command has bound the gang and its placeholders run before the driver
asks. For the baseline, the pods are the same executors less their group and scheduler, and
binder.py, a process of its own as the command is, binds each as it appears.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from integration.bench.ledger import Ledger
from integration.cluster.admin import Object
from integration.cluster.control_plane import ControlPlane
from integration.cluster.namespace import Namespace
from integration.cluster.scratch import Scratch
from integration.cluster.waiting import wait_for
from integration.install import CHECKOUT
from integration.standin.drivers import Drivers
from integration.standin.jobs import Jobs
from integration.standin.spark_submit import SCRIPT

_EACH_NODE = 50
_LIMIT = 240


def run(plane: ControlPlane, drivers: Drivers, source: Path, executors: int) -> Object:
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        scratch = Scratch(plane.admin, directory)
        stack.callback(scratch.remove)
        room = [min(_EACH_NODE, executors - done) for done in range(0, executors, _EACH_NODE)]
        nodes = {scratch.node(cpu, "128Gi"): cpu for cpu in (1, *room)}
        slots = [node for node, cpu in nodes.items() for _ in range(cpu)]
        jobs = Jobs(scratch.namespace(source=source), directory, source)
        stack.callback(jobs.stop)

        keys = "spark.executor.instances", "spark.kubernetes.allocation.batch.size"
        job = jobs.submit(dict.fromkeys(keys, executors), askAfter="never")
        job.reaches("handover", _LIMIT)
        wait_for(
            lambda: all(pod["status"]["phase"] == "Running" for pod in job.pods()),
            "the placeholders to run",
            _LIMIT,
        )
        driver = job.driver()
        ours = _time(jobs.namespace, drivers, driver, executors)
        jobs.stop()
        jobs.namespace.remove()

        namespace = scratch.namespace()
        command = [sys.executable, "-m", "integration.bench.binder"]
        command += [namespace.admin_kubeconfig, namespace.name, *slots[1:]]
        binder = stack.enter_context(
            subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE)
        )
        stack.callback(binder.kill)
        binder.stdout.readline()
        plain = _time(namespace, drivers, namespace.create(_plain(driver, slots[0])), executors)
        return {"executors": executors, "handover_s": ours, "create_and_bind_s": plain}


def _time(namespace: Namespace, drivers: Drivers, driver: Object, executors: int) -> float:
    ledger = Ledger(namespace, "spark-role=executor")
    drivers.ask_for(driver, executors)

    def all_bound() -> bool:
        return sum(bool(e.bound) and not e.left for e in ledger.entries()) >= executors

    namespace.wait(all_bound, "every executor to be bound", _LIMIT)
    return ledger.last_bound - min(entry.created for entry in ledger.entries())


def _plain(driver: Object, node: str) -> Object:
    """A driver with the same script, which neither spark-volcano nor a scheduler knows of."""
    script = json.loads(driver["metadata"]["annotations"][SCRIPT])
    script["executor"]["spec"]["schedulerName"] = "none"
    metadata = script["executor"]["metadata"]
    metadata["annotations"].pop("scheduling.k8s.io/group-name")
    metadata["labels"] = {k: v for k, v in metadata["labels"].items() if "spark-volcano/" not in k}
    own = {"name": "plain-driver", "labels": {"spark-role": "driver"}}
    own["annotations"] = {SCRIPT: json.dumps(script)}
    spec = {"nodeName": node, "containers": script["executor"]["spec"]["containers"]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": own, "spec": spec}
