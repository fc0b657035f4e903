"""The first release, whose jobs and Roles must keep working."""

import subprocess
from pathlib import Path

from integration.install import CHECKOUT, SetupError

COMMIT = "d1b53cd"


def unpack(directory: Path) -> Path:
    """Its package and its conf/, laid out as in a checkout."""
    command = ["git", "-C", CHECKOUT, "archive", COMMIT, "spark_volcano", "conf"]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        raise SetupError(
            f"The first release is commit {COMMIT}, which needs a clone with the whole history. "
            f"git says: {archive.stderr.decode().strip()}"
        )
    directory.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", directory], input=archive.stdout, check=True)
    return directory
