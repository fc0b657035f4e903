"""Stays with a job in the foreground, and leaves it in order whatever happens."""

import contextlib
import dataclasses
import signal
from collections.abc import Callable

from spark_volcano._errors import ClusterError, InputError, SparkVolcanoError
from spark_volcano._kube.client import UnreachableError
from spark_volcano._launch.masking import Masked
from spark_volcano._launch.signals import Trap
from spark_volcano._supervisor.result import Result
from spark_volcano._supervisor.supervisor import Interrupted, Supervisor, Until

_SUBMISSION = 60.0
"""Seconds for spark-submit to add the driver's files, once the pod is there."""
_HANDOVER = 15.0
"""Seconds for a handover to end before we leave. Few wait longer than 30 s after a SIGTERM."""


def follow(
    supervisor: Supervisor,
    reporter: Masked,
    *,
    attach: str,
    until: Until = Until.DONE,
    detaches: bool = False,
    create: Callable[[], None] | None = None,
) -> Result:
    """`attach` is the command that goes on later. `create` makes the job: then it is ours to undo.

    SIGHUP never cancels a submitted job: a lost terminal does not under spark-submit either.
    """
    with Trap(supervisor.interrupt) as trap, supervisor:
        try:
            if create:
                create()
            result = supervisor.run(until)
        except Interrupted:
            stays = detaches or trap.caught == signal.SIGHUP
            if stays and (create is None or supervisor.last_driver):
                _detach(supervisor, reporter, attach, submitted=create is not None)
            else:
                reporter.progress("cancelling")
                _cancel(supervisor, reporter, attach)
            return supervisor.result()
        except UnreachableError:
            supervisor.stop_launcher()
            reporter.notice(f"The job may still run. To go on: {attach}")
            raise
        except BaseException as error:
            # Any other error of ours is the job's own end, after which nothing is left.
            ended = isinstance(error, SparkVolcanoError)
            if trap.insisted or (ended and not isinstance(error, ClusterError | InputError)):
                raise
            if create is None or supervisor.has_started():
                reporter.notice(f"The job runs on. To go on: {attach}")
            else:
                _cancel(supervisor, reporter, attach)
            raise
    if result.exit_code is None:
        reporter.notice(f"The job runs on. To follow it: {attach}")
    return dataclasses.replace(result, message=reporter.text(result.message))


def _detach(supervisor: Supervisor, reporter: Masked, attach: str, *, submitted: bool) -> None:
    with contextlib.suppress(Interrupted):
        if supervisor.is_submitting():
            supervisor.run(Until.SUBMITTED, seconds=_SUBMISSION)
        if submitted and supervisor.is_handing_over():
            supervisor.run(Until.STARTED, seconds=_HANDOVER)
    supervisor.detach()
    reporter.notice(f"Detached: the job runs on. To follow it: {attach}")


def _cancel(supervisor: Supervisor, reporter: Masked, attach: str) -> None:
    try:
        supervisor.cancel()
    except SparkVolcanoError as error:
        cancel = attach.replace("attach", "cancel", 1)
        reporter.notice(f"The job could not be removed: {error} Later, run: {cancel}")
    else:
        reporter.notice(f"Job {supervisor.name} is removed.")
