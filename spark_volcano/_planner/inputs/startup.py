"""What the driver refuses as it starts. Only notices: the application may yet set these keys."""

import contextlib
from collections.abc import Iterator

from spark_volcano._core.marks import EXECUTOR
from spark_volcano._errors import InputError
from spark_volcano._planner.inputs import values
from spark_volcano._planner.inputs.conf import Conf
from spark_volcano._planner.inputs.job import conf_of
from spark_volcano._planner.model import Job


def startup_notices(job: Job) -> list[str]:
    conf, notices = conf_of(job, EXECUTOR), []
    for rule in (_heartbeat, _task_cpus, _task_devices):
        with contextlib.suppress(InputError):  # A spelling that we cannot read is Spark's to judge.
            notices += [f"As it stands, the driver will not start: {each}" for each in rule(conf)]
    return notices


def _heartbeat(conf: Conf) -> Iterator[str]:
    interval, timeout = "spark.executor.heartbeatInterval", "spark.network.timeout"
    beat = conf.get_or(interval, values.milliseconds, 10.0)
    if beat >= conf.get_or(timeout, values.seconds, 120.0):
        yield f"{timeout} must be above {interval}, which is {beat:g}s. Raise it."


def _task_cpus(conf: Conf) -> Iterator[str]:
    task, executor = "spark.task.cpus", "spark.executor.cores"
    cpus = conf.get_or(task, values.positive, 1)
    if cpus > conf.get_or(executor, values.positive, 1):
        yield f"{task} is above {executor}. Set that to {cpus} or more."


def _task_devices(conf: Conf) -> Iterator[str]:
    prefix = "spark.task.resource."
    for name in (each for each in conf.under(prefix) if each.endswith(".amount")):
        offered = f"spark.executor.resource.{name}"
        if conf.get(prefix + name, float) and offered not in conf:
            yield f"{prefix}{name} asks for a device that no executor has. Set {offered}."
