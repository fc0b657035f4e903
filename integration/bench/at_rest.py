"""What the real command costs while nothing changes, for a running job and a waiting one."""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from integration.bench.processes import memory_mb
from integration.cluster.admin import Object
from integration.cluster.control_plane import ControlPlane
from integration.cluster.proxy import Proxy
from integration.cluster.scratch import Scratch
from integration.standin.jobs import Jobs

_SETTLING, _MINUTE = 10, 60
_STATES = {"running": "running with 2 executors up", "waiting": "queued in default: "}


def run(plane: ControlPlane) -> Object:
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        scratch = Scratch(plane.admin, directory)
        stack.callback(scratch.remove)
        scratch.node(3)  # Room for one job.
        jobs = Jobs(scratch.namespace(), directory)
        stack.callback(jobs.stop)
        requests, pids = {state: [] for state in _STATES}, {}
        for state, words in _STATES.items():
            proxy = stack.enter_context(Proxy(plane).running())
            proxy.rule = requests[state].append
            job = jobs.submit({"spark.master": f"k8s://{proxy.url}"})
            job.says(words)
            pids[state] = job.process.pid
        time.sleep(_SETTLING)
        before = {state: len(seen) for state, seen in requests.items()}
        time.sleep(_MINUTE)
        figures = {
            state: {"requests_a_minute": len(requests[state]) - before[state], "mb": memory_mb(pid)}
            for state, pid in pids.items()
        }
        if not all(before[state] and figures[state]["mb"] for state in _STATES):
            raise RuntimeError(f"A command ended early or went round the proxy: {figures}")
        return figures
