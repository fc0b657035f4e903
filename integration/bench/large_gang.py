"""The real command with a gang of 100 executors and of 1,000, on simulated nodes."""

import tempfile
import time
from pathlib import Path

from integration.bench.processes import memory_mb
from integration.cluster.admin import Object
from integration.cluster.control_plane import ControlPlane
from integration.cluster.proxy import Proxy
from integration.cluster.scratch import Scratch
from integration.control_plane.standin.jobs import Jobs

SIZES = (100, 1000)


def run(plane: ControlPlane, executors: int) -> Object:
    """From the command's start until all executors are bound, on nodes with no room to spare."""
    with tempfile.TemporaryDirectory() as directory, Proxy(plane).running() as proxy:
        requests = []
        proxy.rule = requests.append
        scratch = Scratch(plane.admin, Path(directory))
        scratch.node(1)
        for _ in range(executors // 50):
            scratch.node(50, "128Gi")
        jobs = Jobs(scratch.namespace(), Path(directory))
        jobs.conf["spark.master"] = f"k8s://{proxy.url}"
        try:
            start = time.monotonic()
            job = jobs.submit({"spark.executor.instances": executors})
            job.says(f"running with {executors} executors up", 300)
            return {
                "executors": executors,
                "seconds": time.monotonic() - start,
                "requests": len(requests),
                "peak_mb": memory_mb(job.process.pid, "VmHWM"),
            }
        finally:
            jobs.stop()
            jobs.namespace.delete_all("pods", "spark-role=driver")
            scratch.remove()
