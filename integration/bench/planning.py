"""`spark-volcano plan` against `spark-submit --version`, as whole processes, in turns."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from integration.cluster.admin import Object
from integration.cluster.image import SPARK_HOME

_PAIRS = 7
_JOB = ["--deploy-mode=cluster", "--num-executors=4", "--executor-memory=8g", "local:///job.py"]


def run() -> Object:
    commands = {
        "plan_s": [Path(sys.executable).with_name("spark-volcano"), "plan", *_JOB],
        "version_s": [SPARK_HOME / "bin" / "spark-submit", "--version"],
    }
    env = {name: value for name, value in os.environ.items() if not name.startswith("SPARK_")}
    env["SPARK_HOME"] = str(SPARK_HOME)
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    times = {name: [] for name in commands}
    for _ in range(1 + _PAIRS):  # The first pair warms the caches.
        for name, command in commands.items():
            start = time.monotonic()
            subprocess.run(command, env=env, check=True, capture_output=True)
            times[name].append(time.monotonic() - start)
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}
