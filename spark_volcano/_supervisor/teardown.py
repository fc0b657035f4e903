"""Removes what a job holds. A driver pod that has a result stays, as with Spark."""

import contextlib
import time

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._kube.client import ApiError, Client, back_off
from spark_volcano._kube.resources import POD_GROUPS, PODS
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.outcome import driver_outcome
from spark_volcano._protocol.record import is_ours, parse_time

SIDECAR_GRACE = 10
"""Seconds that a sidecar may outlive the driver container, to ship its last logs."""
_VANISHING = 45.0


def selector(name: str, role: str | None = None) -> str:
    return f"{marks.GROUP_LABEL}={name}" + (f",{marks.ROLE_LABEL}={role}" if role else "")


def remove_job(
    client: Client, namespace: str, name: str, *, keep_executors: bool = False, wait: bool = False
) -> list[str]:
    """Safe to repeat, and to interrupt. Returns what it removed, as `kind/name`."""
    pods = client.list(PODS, namespace, selector(name))
    doomed = [pod for pod in pods if _must_go(pod, keep_executors)]
    by_role = {
        role: [pod for pod in doomed if pod_state.role(pod) == role]
        for role in (marks.DRIVER, marks.PLACEHOLDER, marks.EXECUTOR)
    }
    # The driver goes first, so that it makes no new executor, and takes along all that it owns.
    for pod in by_role[marks.DRIVER]:
        _delete(client, pod)
    for pod in pods:
        if pod_state.role(pod) == marks.DRIVER and pod not in by_role[marks.DRIVER]:
            _stop_sidecars(client, pod)
    removed = [f"pod/{pod_state.name(pod)}" for pod in doomed]
    # The group goes before its pods: with none left it would be admitted again, and reserve.
    if (group := client.get(POD_GROUPS, namespace, name)) and is_ours(group):
        client.delete(POD_GROUPS, namespace, name, uid=group["metadata"]["uid"])
        removed.append(f"podgroup/{name}")
    if by_role[marks.PLACEHOLDER]:
        client.delete_all(PODS, namespace, selector(name, marks.PLACEHOLDER), grace=0)
    if keep_executors:
        for pod in by_role[marks.EXECUTOR]:
            _delete(client, pod)
    elif by_role[marks.EXECUTOR]:
        client.delete_all(PODS, namespace, selector(name, marks.EXECUTOR))
    going = [*doomed, *(pod for pod in pods if pod["metadata"].get("deletionTimestamp"))]
    if wait and going:
        _await_vanishing(client, namespace, name, {pod["metadata"]["uid"] for pod in going})
    return removed


def _must_go(pod: Object, keep_executors: bool) -> bool:
    role = pod_state.role(pod)
    if role == marks.DRIVER:
        return driver_outcome(pod) is None
    if role == marks.EXECUTOR:
        return not (keep_executors and pod_state.has_started(pod))
    return role == marks.PLACEHOLDER


def _delete(client: Client, pod: Object) -> None:
    metadata = pod["metadata"]
    client.delete(PODS, metadata["namespace"], metadata["name"], uid=metadata["uid"])


def _stop_sidecars(client: Client, driver: Object) -> None:
    """A deadline makes the kubelet end the pod, and keeps its logs and the driver's exit code."""
    states = pod_state.container_states(driver)
    others = [each["name"] for each in driver["spec"]["containers"]]
    if not pod_state.is_live(driver) or all("terminated" in states.get(c, {}) for c in others):
        return
    ended = pod_state.spark_state(driver).get("terminated", {}).get("finishedAt")
    age = (parse_time(ended) if ended else client.now()) - pod_state.started_on_node(driver)
    deadline = max(0, int(age)) + SIDECAR_GRACE
    if deadline < driver["spec"].get("activeDeadlineSeconds", deadline + 1):
        metadata = driver["metadata"]
        patch = {"metadata": {"uid": metadata["uid"]}, "spec": {"activeDeadlineSeconds": deadline}}
        try:
            client.patch(PODS, metadata["namespace"], metadata["name"], patch)
        except ApiError as error:
            if error.status not in (404, 409):
                raise


def _await_vanishing(client: Client, namespace: str, name: str, uids: set[str]) -> None:
    give_up, pauses = time.monotonic() + _VANISHING, back_off()
    with contextlib.suppress(ApiError):
        while time.monotonic() < give_up:
            pods = client.list(PODS, namespace, selector(name))
            if not any(pod["metadata"]["uid"] in uids for pod in pods):
                return
            time.sleep(min(next(pauses), 1.0))
