"""Why the kubelet does not start a pod."""

from spark_volcano._core.views import Pod

_HOPELESS = {"InvalidImageName", "ErrImageNeverPull"}
_STUCK = {"ErrImagePull", "ImagePullBackOff", "CreateContainerConfigError", "CreateContainerError"}


def start_trouble(pod: Pod) -> tuple[str, bool] | None:
    """The cause, and whether retrying is hopeless."""
    if not pod.is_live or pod.spark.has_started:
        return None
    for each in pod.containers:
        if each.state == "waiting" and each.reason in _HOPELESS | _STUCK:
            detail = f" ({each.message})" if each.message else ""
            return f"{each.reason} for image {each.image}{detail}", each.reason in _HOPELESS
    return None


def is_starting(pod: Pod) -> bool:
    return pod.holds_room and not pod.spark.has_started


def bound_at(pod: Pod) -> float:
    return pod.verdict.since or pod.accepted or pod.created
