"""What the planner hands to the rest of the package."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from spark_volcano._gang.marks import Object


@dataclass(frozen=True)
class Job:
    """A spark-submit command as Spark would understand it."""

    options: tuple[str, ...]
    """The arguments before the application, unchanged."""
    application: tuple[str, ...]
    """The application and its own arguments, unchanged. Empty for a session."""
    conf: Mapping[str, str]
    """Every key after Spark's precedence, flags and environment included. Holds secrets."""
    master: str | None
    cluster_mode: bool
    namespace: str
    app_name: str
    spark_home: Path | None
    spark_version: tuple[int, int]


@dataclass(frozen=True)
class Settings:
    """The keys that steer the supervisor. Times are in seconds."""

    gang: Literal["reserve", "admit"]
    queue_timeout: float | None
    handover_priority_class: str
    handover_timeout: float
    on_signal: Literal["cancel", "detach"]
    wait_for_completion: bool
    dynamic_allocation: bool


@dataclass(frozen=True)
class Blueprint:
    """A planned job."""

    job: Job
    settings: Settings
    name: str
    """The group's name: unique, and valid as a label value with 8 characters to spare."""
    executors: int
    """The executors that must start with the driver."""
    pod_group: Object
    driver_template: Object | None
    executor_template: Object
    driver_pod: Object | None
    """The pod that Spark will make of the template, as far as admission and scheduling go."""
    executor_pod: Object
    conf: Mapping[str, str]
    """The keys to set on top of the job's own, but for the paths of the two templates."""
    notices: tuple[str, ...]
