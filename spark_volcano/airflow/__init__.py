"""Spark gangs as Airflow tasks. Needs the `airflow` extra."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spark_volcano.airflow._operator import VolcanoSparkSubmitOperator

__all__ = ["VolcanoSparkSubmitOperator"]

# Imported on first use: Airflow loads this package at every start, with or without the extra.
# Deferred tasks have the trigger's path in Airflow's database, so it must stay importable here.
_HOMES = {"VolcanoSparkSubmitOperator": "_operator", "VolcanoJobTrigger": "_trigger"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        except ImportError as error:
            if (error.name or "").partition(".")[0] != "airflow":
                raise
            raise ImportError(
                f"{name} needs Airflow 2.10.3 or later and its Spark provider ({error}). "
                "In spark-volcano's checkout, run: pip install '.[airflow]'",
                name=error.name,
            ) from error


def __dir__() -> list[str]:
    return __all__
