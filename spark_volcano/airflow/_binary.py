"""Which Spark an operator's `spark_binary` names."""

import shutil
from pathlib import Path

from spark_volcano._errors import InputError
from spark_volcano._planner.inputs.installation import find_release, homes_of

_USUAL_BINARIES = ("spark-submit", "spark-volcano-submit")


def environment_of(binary: str) -> dict[str, str]:
    """The gang is sized from the same installation's defaults and version that will submit it."""
    if binary in _USUAL_BINARIES or Path(binary).name == "spark-volcano-submit":
        return {}
    found = shutil.which(binary)
    program = Path(found).resolve() if found else None
    is_sparks = program and program.parts[-2:] == ("bin", "spark-submit")
    home = next(filter(find_release, homes_of(program)), None) if program and is_sparks else None
    if not home:
        raise InputError(
            f"spark_binary={binary}: this is not the bin/spark-submit of a Spark installation. "
            "Name that file, or remove the argument and set SPARK_HOME on the workers."
        )
    return {"SPARK_HOME": str(home)}
