"""What a session and a client-mode submission share: their driver runs here, outside the gang."""

import contextlib
import socket
import time

from spark_volcano._core.marks import Object
from spark_volcano._core.report import Reporter
from spark_volcano._errors import ClusterError, InputError, PreflightError, SparkVolcanoError
from spark_volcano._kube.client import Client
from spark_volcano._kube.resources import PODS
from spark_volcano._launch.gang import Gang, connect_as_spark
from spark_volcano._planner.inputs import keys
from spark_volcano._planner.model import Job, JobPlan
from spark_volcano._protocol.placeholders import owner_reference
from spark_volcano._protocol.view import HEARTBEAT, Launch
from spark_volcano._supervisor.launcher import Launcher
from spark_volcano._supervisor.result import Result
from spark_volcano._supervisor.supervisor import Supervisor

REGISTRATION_WAIT = "spark.scheduler.maxRegisteredResourcesWaitingTime"
JOB_VARIABLE = "SPARK_VOLCANO_JOB"
"""Tells a driver that it was submitted with a gang, and which."""

_DRIVER_POD = "spark.kubernetes.driver.pod.name"


class ClientGang:
    """Making one runs preflight, and creates nothing."""

    def __init__(self, plan: JobPlan, reporter: Reporter) -> None:
        job = plan.job
        if plan.settings.on_signal == "detach":
            raise InputError(
                f"{keys.ON_SIGNAL.name}=detach: in client mode the driver runs here, so there is "
                "nothing to detach from. Set it to cancel, or use cluster mode."
            )
        client = connect_as_spark(job)
        self._gang = Gang(client, plan, reporter)
        self._home = _home_pod(client, job, reporter)
        self.conf = dict(plan.conf)
        """The keys to set on top of the job's own, but for the template's path."""
        if self._home:
            self.conf[_DRIVER_POD] = self._home["name"]  # Spark makes it the executors' owner.

    def supervisor(self, driver: Launcher) -> Supervisor:
        return self._gang.supervisor(driver, logs=False)

    def create(self) -> None:
        self._gang.create([self._home] if self._home else [])


def stay_with(driver: Launcher, supervisor: Supervisor, reporter: Reporter) -> Result | None:
    """Supervise a started gang to its end. Trouble with the API server never ends a driver.

    None if the driver has ended and its group could not be removed.
    """
    said = False
    while True:
        try:
            return supervisor.run()
        except ClusterError as error:
            if driver.state()[0] is Launch.ENDED:
                reporter.notice(_left_behind(supervisor, error))
                return None
            if not said:
                said = True
                reporter.notice(f"Spark goes on, but its group cannot be looked after: {error}")
        retry_at = time.monotonic() + HEARTBEAT
        while time.monotonic() < retry_at and driver.state()[0] is not Launch.ENDED:
            time.sleep(0.5)


def withdraw(supervisor: Supervisor, reporter: Reporter) -> None:
    """Stop the driver and remove the job, without hiding the error that led here."""
    try:
        supervisor.cancel()
    except SparkVolcanoError as error:
        reporter.notice(_left_behind(supervisor, error))


def _left_behind(supervisor: Supervisor, error: Exception) -> str:
    return (
        f"The group could not be removed: {error} "
        f"Later, run: spark-volcano cancel {supervisor.name} -n {supervisor.namespace}"
    )


def _home_pod(client: Client, job: Job, reporter: Reporter) -> Object | None:
    """An owner reference to the pod that this process runs in."""
    if name := job.conf.get(_DRIVER_POD):
        if not (pod := client.get(PODS, job.namespace, name)):
            raise PreflightError(
                f"{_DRIVER_POD}={name}: namespace {job.namespace} has no such pod. In client mode "
                "the key names the pod that the driver runs in. Correct it, or remove it."
            )
    elif "KUBERNETES_SERVICE_HOST" in job.environment:
        name = job.environment.get("HOSTNAME") or socket.gethostname()
        pod = client.get(PODS, job.namespace, name)
        if not (pod and _is_own_address((pod.get("status") or {}).get("podIP"))):
            reporter.notice(
                f"This is not pod {name} of namespace {job.namespace}, so no pod owns the group. "
                f"If it is another pod of that namespace, name it in {_DRIVER_POD}."
            )
            return None
    else:
        return None
    return owner_reference(pod)


def _is_own_address(address: str | None) -> bool:
    """Only an address of this machine can be bound. Nothing is sent."""
    if address:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        with contextlib.suppress(OSError), socket.socket(family) as probe:
            probe.bind((address, 0))
            return True
    return False
