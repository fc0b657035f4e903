"""Gang scheduling for Spark on Kubernetes with Volcano."""

import importlib
from typing import TYPE_CHECKING

from spark_volcano._errors import (
    ClusterError,
    DriverLostError,
    InputError,
    MaxRuntimeError,
    PreflightError,
    QueueTimeoutError,
    SparkVolcanoError,
    SubmitError,
)

if TYPE_CHECKING:
    from spark_volcano._job.result import Result
    from spark_volcano._job.submit import submit
    from spark_volcano._plan import plan
    from spark_volcano._planner.output.plan import Plan
    from spark_volcano._session.entry import session
    from spark_volcano._session.interrupted import SessionInterrupted

__all__ = [
    "ClusterError",
    "DriverLostError",
    "InputError",
    "MaxRuntimeError",
    "Plan",
    "PreflightError",
    "QueueTimeoutError",
    "Result",
    "SessionInterrupted",
    "SparkVolcanoError",
    "SubmitError",
    "plan",
    "session",
    "submit",
]

# Imported on first use, so that planning never loads a network client.
_HOMES = {
    "Plan": "_planner.output.plan",
    "Result": "_job.result",
    "SessionInterrupted": "_session.interrupted",
    "plan": "_plan",
    "session": "_session.entry",
    "submit": "_job.submit",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
