"""Removes what a job holds. A driver pod that has a result stays, as with Spark."""

import contextlib
import json
import time
from collections.abc import Sequence
from dataclasses import replace

from spark_volcano._backends import BACKENDS, find_group, shown_outcome
from spark_volcano._core import marks
from spark_volcano._core.views import Key, Pod, PodGroup, driver_among
from spark_volcano._kube.client import ApiError, Client, back_off
from spark_volcano._kube.resources import PODS
from spark_volcano._protocol.outcome import CANCELLED, Outcome, driver_outcome
from spark_volcano._protocol.state import Group
from spark_volcano._reconciler.cache import selector
from spark_volcano._reconciler.history import History

SIDECAR_GRACE = 10
"""Seconds that a sidecar may outlive the driver container, to ship its last logs."""
_VANISHING = 45.0


def read_job(client: Client, key: Key) -> tuple[PodGroup | None, list[Pod]]:
    """From the server, with no cache."""
    group = find_group(client, key)
    pods = client.list(PODS, key[0], selector(key[1]))
    return group, list(map(Pod.read, pods))


def cancel_job(
    client: Client, key: Key, *, wait: bool = False, keep_outcome: bool = True
) -> list[str]:
    """Whoever owns it. A job that has ended keeps its outcome. Returns what it removed."""
    group, pods = read_job(client, key)
    if isinstance(group, Group) and keep_outcome:
        driver = driver_among(pods)
        if not (outcome := group.outcome or shown_outcome(BACKENDS[group.backend], pods)):
            outcome = CANCELLED
            notes = {marks.OUTCOME_ANNOTATION: json.dumps(outcome.dump())}
            _patch(client, group, {"metadata": {"uid": group.uid, "annotations": notes}})
        History(client).keep(group, outcome, driver, driver.application_id if driver else None)
    removed = remove_job(client, key, group, pods)
    going = {pod.uid for pod in pods if pod.deleted or f"pod/{pod.name}" in removed}
    give_up, pauses = time.monotonic() + _VANISHING, back_off()
    with contextlib.suppress(ApiError):
        while wait and going and time.monotonic() < give_up:
            going &= {pod["metadata"]["uid"] for pod in client.list(PODS, key[0], selector(key[1]))}
            time.sleep(min(next(pauses), 1.0) if going else 0)
    return removed


def remove_job(
    client: Client,
    key: Key,
    group: PodGroup | None,
    pods: Sequence[Pod],
    *,
    keep_executors: bool = False,
    outcome: Outcome = CANCELLED,
) -> list[str]:
    """Safe to repeat, and to interrupt. Returns what it removed, as `kind/name`."""
    namespace, name = key
    doomed = [pod for pod in pods if _must_go(pod, keep_executors)]
    roles = {pod.role for pod in doomed}
    if isinstance(group, Group) and group.is_hidden:
        # Else Volcano misses that its queue has lost a group, and one that is closed stays Closing.
        # It is made a gang that cannot be bound meanwhile.
        spec = {"queue": group.queue, "minMember": len(pods) + 1}
        _patch(client, group, {"metadata": {"uid": group.uid}, "spec": spec})
    # The driver goes first, so that it makes no new executor, and takes along all that it owns.
    for driver in (pod for pod in pods if pod.role == marks.DRIVER):
        if driver.is_adopted:
            masked = group.record.masked if isinstance(group, Group) else str
            stop_adopted(client, driver, replace(outcome, message=masked(outcome.message)))
        elif marks.DRIVER in roles:
            client.delete(PODS, namespace, driver.name, uid=driver.uid)
        else:
            _stop_sidecars(client, driver)
    removed = [f"pod/{pod.name}" for pod in doomed]
    # The group goes before its pods: with none left it would be admitted again, and reserve.
    if group and group.is_ours:
        resource = BACKENDS[group.backend].groups
        client.delete(resource, namespace, name, uid=group.uid)
        removed.append(f"{resource.plural.removesuffix('s')}/{name}")
    for role in roles & {marks.PLACEHOLDER, marks.FENCE}:
        client.delete_all(PODS, namespace, selector(name, role), grace=0)
    executors = [pod for pod in doomed if pod.role == marks.EXECUTOR and pod.deleted is None]
    if executors and not keep_executors:
        client.delete_all(PODS, namespace, selector(name, marks.EXECUTOR))
    for pod in executors if keep_executors else ():
        client.delete(PODS, namespace, pod.name, uid=pod.uid)
    return removed


def stop_adopted(client: Client, driver: Pod, outcome: Outcome) -> None:
    """Its launcher reads the result from the pod, so that stays, and one with a result is not
    touched. The kubelet ends it by the deadline. The controller fails one that has no node."""
    if driver_outcome(driver):
        return
    notes = {marks.OUTCOME_ANNOTATION: json.dumps(outcome.dump())}
    metadata = {"uid": driver.uid, "annotations": notes}
    try:
        _patch(client, driver, {"metadata": metadata, "spec": {"activeDeadlineSeconds": 1}})
    except ApiError as error:
        if driver.node is None and error.status in (400, 403, 422):
            _patch(client, driver, {"metadata": metadata})
        elif error.over_quota:  # A deadline moves a pod into the scope `Terminating`.
            client.delete(PODS, driver.namespace, driver.name, uid=driver.uid)
        else:
            raise


def _must_go(pod: Pod, keep_executors: bool) -> bool:
    if pod.role == marks.DRIVER:
        # One that its scheduler has failed has no result, and no log.
        has_no_result = driver_outcome(pod) is None or (pod.is_finished and pod.node is None)
        return has_no_result and not pod.is_adopted
    if pod.role == marks.EXECUTOR:
        return not (keep_executors and pod.spark.has_started)
    return pod.role in (marks.PLACEHOLDER, marks.FENCE)


def _stop_sidecars(client: Client, driver: Pod) -> None:
    """A deadline makes the kubelet end the pod, and keeps its logs and the driver's exit code."""
    if driver.is_live and any(c.state != "terminated" and not c.is_init for c in driver.containers):
        age = (driver.spark.finished or client.now()) - (driver.accepted or driver.created)
        deadline = max(0, int(age)) + SIDECAR_GRACE
        if driver.lifetime is None or deadline < driver.lifetime:
            spec = {"activeDeadlineSeconds": deadline}
            _patch(client, driver, {"metadata": {"uid": driver.uid}, "spec": spec})


def _patch(client: Client, target: Pod | PodGroup, body: marks.Object) -> None:
    try:
        resource = PODS if isinstance(target, Pod) else BACKENDS[target.backend].groups
        client.patch(resource, target.namespace, target.name, body)
    except ApiError as error:
        if error.status not in (404, 409):
            raise
