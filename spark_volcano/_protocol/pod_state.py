"""Questions about a live pod."""

from collections.abc import Iterable

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._protocol.record import parse_time

_HOPELESS = {"InvalidImageName", "ErrImageNeverPull"}
_STUCK = {"ErrImagePull", "ImagePullBackOff", "CreateContainerConfigError", "CreateContainerError"}


def name(pod: Object) -> str:
    return str(pod["metadata"]["name"])


def role(pod: Object) -> str | None:
    found: str | None = (pod["metadata"].get("labels") or {}).get(marks.ROLE_LABEL)
    return found


def driver_among(pods: Iterable[Object]) -> Object | None:
    return next((pod for pod in pods if role(pod) == marks.DRIVER), None)


def group_name(pod: Object) -> str | None:
    """The group that Volcano counts this pod in."""
    found: str | None = (pod["metadata"].get("annotations") or {}).get(
        marks.VOLCANO_GROUP_ANNOTATION
    )
    return found


def created(stored: Object) -> float:
    return parse_time(stored["metadata"]["creationTimestamp"])


def status(pod: Object) -> Object:
    return pod.get("status") or {}


def is_bound(pod: Object) -> bool:
    return bool(pod["spec"].get("nodeName"))


def is_finished(pod: Object) -> bool:
    return status(pod).get("phase") in ("Succeeded", "Failed")


def is_live(pod: Object) -> bool:
    return not is_finished(pod) and not pod["metadata"].get("deletionTimestamp")


def is_waiting(pod: Object) -> bool:
    return is_live(pod) and not is_bound(pod)


def condition(pod: Object, kind: str) -> Object:
    return next((each for each in status(pod).get("conditions") or [] if each["type"] == kind), {})


def spark_container(pod: Object) -> str:
    """Spark puts its own container last, but a webhook may add others after it."""
    names = [container["name"] for container in pod["spec"]["containers"]]
    marked = (pod["metadata"].get("annotations") or {}).get(marks.CONTAINER_ANNOTATION)
    return str(marked if marked in names else names[-1])


def container_states(pod: Object) -> dict[str, Object]:
    statuses = status(pod).get("containerStatuses") or []
    return {each["name"]: each.get("state") or {} for each in statuses}


def spark_state(pod: Object) -> Object:
    """Has one key of `waiting`, `running` and `terminated`, or none yet."""
    return container_states(pod).get(spark_container(pod), {})


def has_started(pod: Object) -> bool:
    return bool({"running", "terminated"} & spark_state(pod).keys())


def start_trouble(pod: Object) -> tuple[str, bool] | None:
    """Why the kubelet cannot start Spark's container, and whether retrying is hopeless."""
    if not is_live(pod) or has_started(pod):
        return None
    for kind in ("initContainerStatuses", "containerStatuses"):
        for container in status(pod).get(kind) or []:
            waiting = (container.get("state") or {}).get("waiting") or {}
            if (reason := waiting.get("reason")) in _HOPELESS | _STUCK:
                detail = f" ({waiting['message']})" if waiting.get("message") else ""
                return f"{reason} for image {container.get('image')}{detail}", reason in _HOPELESS
    return None


def has_run_anything(pod: Object) -> bool:
    kinds = ("initContainerStatuses", "containerStatuses")
    states = [each.get("state") or {} for kind in kinds for each in status(pod).get(kind) or []]
    return any({"running", "terminated"} & state.keys() for state in states)


def placed(pod: Object) -> float:
    """When a bound pod got its node."""
    moment = condition(pod, "PodScheduled").get("lastTransitionTime")
    return parse_time(moment) if moment else started_on_node(pod)


def started_on_node(pod: Object) -> float:
    moment = status(pod).get("startTime")
    return parse_time(moment) if moment else created(pod)
