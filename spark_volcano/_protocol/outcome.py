"""How a job ended. In cluster mode only the driver container's state says so."""

from dataclasses import dataclass
from enum import Enum

from spark_volcano import _errors
from spark_volcano._core.marks import Object
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.record import parse_time


class Ending(Enum):
    EXITED = "exited"
    LOST = "lost"
    TIMED_OUT = "timed out"
    NOT_SUBMITTED = "not submitted"
    NO_SCHEDULER = "no scheduler"


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    message: str
    exit_code: int = 0
    """The driver's or spark-submit's own, where one of them exited."""
    needs_reason: bool = False
    """The job ended in a wait whose cause only the cluster can tell."""

    def error(self) -> _errors.SparkVolcanoError | None:
        """None when the driver ran to its own end, whatever its code."""
        return {
            Ending.EXITED: None,
            Ending.LOST: _errors.DriverLostError(self.message),
            Ending.TIMED_OUT: _errors.QueueTimeoutError(self.message),
            Ending.NOT_SUBMITTED: _errors.SubmitError(self.message, self.exit_code),
            Ending.NO_SCHEDULER: _errors.PreflightError(self.message),
        }[self.ending]


def client_outcome(code: int) -> Outcome:
    """Of a driver that is a process of the submitter's."""
    return Outcome(Ending.EXITED, f"The driver exited with code {code}.", code)


def driver_outcome(driver: Object, *, deleted: bool = False, quote: bool = True) -> Outcome | None:
    """None while the driver may yet give a result. `quote` allows the driver's own last words."""
    name, status = pod_state.name(driver), pod_state.status(driver)
    ended = pod_state.spark_state(driver).get("terminated")
    if ended and ended.get("reason") == "ContainerStatusUnknown":
        ended = None  # The kubelet made this state up, for a container that it cannot find.

    # A driver that is told to stop may well exit 0. That is not the job's result.
    disturbance = _disturbance(driver, deleted)
    if disturbance and not (ended and _finished(ended) < disturbance[0]):
        return Outcome(Ending.LOST, f"The driver {name} {disturbance[1]}. Submit the job again.")
    if ended:
        code = int(ended["exitCode"])
        message = f"The driver {name} exited with code {code}."
        if ended.get("reason") == "OOMKilled":
            code = code or 137
            message = (
                f"The driver {name} ran out of memory (OOMKilled, code {code}). "
                "Raise spark.driver.memoryOverhead or spark.driver.memory."
            )
        elif code and quote and (cause := status.get("reason") or ended.get("message")):
            message += f" {str(cause).strip()[:300]}"
        return Outcome(Ending.EXITED, message, code)
    if pod_state.is_finished(driver):
        return Outcome(Ending.LOST, f"The driver {name} never ran: {_failure(driver)}.")
    return None


def _finished(terminated: Object) -> float:
    return parse_time(terminated["finishedAt"]) if terminated.get("finishedAt") else 0.0


def _disturbance(driver: Object, deleted: bool) -> tuple[float, str] | None:
    """When, and how, something outside the job set about ending the driver."""
    status, metadata = pod_state.status(driver), driver["metadata"]
    disruption = pod_state.condition(driver, "DisruptionTarget")
    asked = None
    if stamp := metadata.get("deletionTimestamp"):
        asked = parse_time(stamp) - (metadata.get("deletionGracePeriodSeconds") or 0)
    if disruption.get("status") == "True" and (asked or pod_state.is_finished(driver)):
        moment = disruption.get("lastTransitionTime")
        cause = status.get("message") or disruption.get("message") or disruption.get("reason")
        return parse_time(moment) if moment else 0.0, f"was evicted ({cause})"
    if status.get("reason") == "Evicted":
        return 0.0, f"was evicted ({status.get('message') or 'by its node'})"
    if (ready := pod_state.condition(driver, "Ready")).get("reason") == "Evict" and asked:
        return asked, f"was evicted ({ready.get('message')})"
    if asked is not None or deleted:
        return float("inf") if asked is None else asked, "was deleted"
    return None


def _failure(pod: Object) -> str:
    status = pod_state.status(pod)
    for container in status.get("initContainerStatuses") or []:
        if code := ((container.get("state") or {}).get("terminated") or {}).get("exitCode"):
            return f"its init container {container['name']} exited with code {code}"
    return " ".join(filter(None, (status.get("reason"), status.get("message")))) or "its pod failed"
