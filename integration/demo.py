"""`make demo`: real Spark where a cluster can run, and else as much as this machine allows.

It uses the standard library only until the project's environment is installed.
"""

import os
import shlex
import shutil
import subprocess
import sys

from integration import install

_JOB = ["--deploy-mode", "cluster", "--queue", "etl", "--num-executors", "4", "examples/pi.py"]
_TOOLS = {"go": "Go 1.25 or newer", "micromamba": "micromamba"}


def succeeds(*command: str) -> bool:
    try:
        return subprocess.run(command, capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def lacks_for_a_scheduler() -> list[str]:
    needed = _TOOLS | (
        {} if os.geteuid() == 0 else install.BASE_PROGRAMS
    )  # Root can install those.
    missing = [name for program, name in needed.items() if not shutil.which(program)]
    return missing if sys.platform == "linux" else ["Linux"]


def lacks_for_pods() -> list[str]:
    if succeeds("unshare", "--net", "--mount", "true") or succeeds("docker", "info"):
        return []
    return ["root (with the right to make namespaces) or a Docker engine"]


def main() -> int:
    no_scheduler = lacks_for_a_scheduler()
    missing = no_scheduler + lacks_for_pods()
    if not missing:
        command = [sys.executable, "integration/with-cluster", "python", "examples/demo.py"]
        os.execv(sys.executable, command)

    install.say(f"Real Spark cannot run here. Missing: {'; '.join(missing)}.")
    install.venv()
    programs = install.VENV / "bin"
    print(f"\n$ spark-volcano plan {shlex.join(_JOB)}", flush=True)
    status = subprocess.call([programs / "spark-volcano", "plan", *_JOB])
    if status or no_scheduler:
        return status
    os.execv(programs / "python", [programs / "python", "-m", "integration.demo_simulated"])


if __name__ == "__main__":
    try:
        sys.exit(main())
    except install.SetupError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
