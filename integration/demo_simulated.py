"""The demo without root: the real API server and scheduler, on a node that runs no container."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from integration.cluster.scratch import Scratch
from integration.cluster.simulated import simulated_cluster
from integration.install import SetupError
from integration.standin.drivers import Drivers
from integration.standin.jobs import Jobs


def show(title: str, text: str) -> None:
    print(f"\n{title}\n{text.rstrip()}", flush=True)


def main() -> int:
    print(
        "\nKubernetes, Volcano and spark-volcano are real here. The node and Spark are simulated."
    )
    print("The node has 4 CPUs. Each job is a driver and two executors of 1 CPU.", flush=True)
    with ExitStack() as stack:
        plane, kubelet = stack.enter_context(simulated_cluster())
        stack.enter_context(Drivers(plane.admin, kubelet).running())
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="spark-volcano-")))
        scratch = Scratch(plane.admin, directory)
        scratch.node(cpu=4)
        jobs = Jobs(scratch.namespace(), directory)
        stack.callback(jobs.stop)
        jobs.conf["spark.volcano.queue"] = "etl"

        first = jobs.submit({"spark.app.name": "first"}).reaches("running")
        second = jobs.submit({"spark.app.name": "second"}, runSeconds=1)
        second.says("queued in etl: ")
        status = jobs.run("status")
        codes = [status.wait()]
        show("$ spark-volcano status", status.stdout + status.stderr)
        kubelet.end(first.driver(), 0)
        for name, job in (("first", first), ("second", second)):
            codes.append(job.wait())
            show(f"$ spark-volcano submit --name {name} ...", job.stderr)
        return max(codes)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (SetupError, TimeoutError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
