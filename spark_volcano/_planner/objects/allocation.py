"""The pace at which the driver creates executors, and the caps on it."""

from spark_volcano._core.marks import EXECUTOR
from spark_volcano._planner.inputs import keys, values
from spark_volcano._planner.inputs.job import conf_of
from spark_volcano._planner.model import Job

_PREFIX = "spark.kubernetes.allocation."
_BATCH_SIZE = f"{_PREFIX}batch.size"
_TOTAL_CAP = f"{_PREFIX}maximum"
_FIRST_VERSION_OF_CAP = {
    _TOTAL_CAP: (4, 1),
    f"{_PREFIX}maxPendingPods": (3, 5),
    f"{_PREFIX}maxPendingPodsPerRp": (4, 1),
}


def check_caps(job: Job, gang: int, notices: list[str]) -> None:
    conf = conf_of(job, EXECUTOR)
    for cap, since in _FIRST_VERSION_OF_CAP.items():
        most = conf.check(cap, values.positive, notices) if job.spark_version >= since else None
        # In cluster mode executors start one by one. In client mode none starts until all exist.
        if most and most < gang and (cap == _TOTAL_CAP or not job.cluster_mode):
            raise conf.error(
                cap,
                f"the gang needs {gang} executors at once. "
                f"Raise it to {gang}, or lower {keys.MIN_EXECUTORS.name}.",
            )


def batch_size(job: Job, gang: int, notices: list[str]) -> dict[str, str]:
    """The key, unless the user set it. Any size works, but room stands idle between batches."""
    conf = conf_of(job, EXECUTOR)
    conf.check(_BATCH_SIZE, values.positive, notices)
    if _BATCH_SIZE in conf or not gang:
        return {}
    default = 20 if job.spark_version >= (4, 2) else 10 if job.spark_version >= (4, 0) else 5
    return {_BATCH_SIZE: str(max(gang, default))}
