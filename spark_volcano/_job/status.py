"""What `status` reports. The keys are those of its JSON."""

from collections import defaultdict
from collections.abc import Sequence

from spark_volcano._backends import BACKENDS, list_groups, shown_outcome
from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.quantity import format_resources
from spark_volcano._core.times import format_time
from spark_volcano._core.views import Key, Pod, PodGroup, driver_among
from spark_volcano._diagnosis import queues
from spark_volcano._diagnosis.standing import Standing, standings
from spark_volcano._job.output.ui import ui_command
from spark_volcano._kube.client import Client
from spark_volcano._kube.resources import POD_GROUPS, PODS, QUEUES
from spark_volcano._protocol.outcome import Ending, Outcome
from spark_volcano._protocol.state import Group, Stage, read_group
from spark_volcano._reconciler.history import EndedJob, History


def read_status(
    client: Client, scopes: Sequence[str | None], podless: Sequence[str], *, ended: bool
) -> tuple[Object, list[str]]:
    """The report, and notices. `podless` are namespaces of which only the groups may be read."""
    now, notices = client.now(), []
    listed = [g for scope in scopes for _, found in list_groups(client, scope) for g in found]
    if podless:
        others = map(read_group, client.list(POD_GROUPS, None, marks.GROUP_LABEL))
        listed += [group for group in others if group.namespace in podless]
    groups = sorted(listed, key=lambda group: group.created)
    pods: dict[Key, list[Pod]] = defaultdict(list)
    for scope in scopes:
        for pod in map(Pod.read, client.list(PODS, scope, marks.GROUP_LABEL)):
            pods[pod.namespace, pod.job or ""].append(pod)
    jobs = {
        group.key: _live(group, None if group.namespace in podless else pods[group.key], now)
        for group in groups
        if group.is_ours
    }
    lined = [group for group in groups if group.is_ours and BACKENDS[group.backend].has_controller]
    if waiting := [group.key for group in lined if jobs[group.key]["phase"] == Stage.QUEUED]:
        everywhere = None if podless or None in scopes else _all_groups(client)
        found = standings(everywhere or lined)
        for key in found.keys() & waiting:
            jobs[key]["line"] = _line(found[key])
    for scope in scopes if ended else ():
        if (kept := History(client).list(scope)) is None:
            where = f"namespace {scope}" if scope else "all namespaces"
            notices.append(
                f"You may not list the ConfigMaps of {where}, which keep ended jobs. "
                "`spark-volcano files rbac.yaml` grants that."
            )
        for job in kept or ():
            jobs.setdefault((job.namespace, job.name), _ended(job))
    stored = client.list_if_allowed(QUEUES, None)
    report = {"jobs": list(jobs.values()), "queues": stored and [_queue(each) for each in stored]}
    return report, notices


def _all_groups(client: Client) -> list[PodGroup]:
    """A queue's line runs through all namespaces."""
    return list(map(read_group, client.list_if_allowed(POD_GROUPS, None, marks.GROUP_LABEL) or ()))


def _line(standing: Standing) -> Object:
    return {
        "position": standing.position,
        "length": standing.length,
        "behind": standing.behind and "/".join(standing.behind),
        "hidden": standing.hidden and standing.hidden.value,
        "overdue": standing.protects,
        "expectedStart": standing.start and format_time(standing.start, "seconds"),
    }


def _live(group: PodGroup, pods: Sequence[Pod] | None, now: float) -> Object:
    driver = driver_among(pods or ())
    bound = [pod for pod in pods or () if pod.holds_room and pod.role != marks.FENCE]
    job = _row(group.key, "", group.queue, "unreadable", driver.name if driver else None)
    job |= {"applicationId": _application_id(pods or ()), "ui": ui_command(driver)}
    job["podsBound"] = None if pods is None else len(bound)
    held = sum(pod.role == marks.PLACEHOLDER for pod in bound)
    job["placeholdersBound"] = None if pods is None else held
    if isinstance(group, Group):
        record = group.record
        sizes = record.cluster_mode, record.executors, dict(record.min_resources)
        job |= {"app": record.app, "phase": group.stage.value, "owner": group.owner}
        job["gang"] = dict(zip(job["gang"], sizes, strict=True))
        job["waitedSeconds"] = round(group.time_waited(now), 1)
        if outcome := group.outcome or shown_outcome(BACKENDS[group.backend], pods or ()):
            job |= _outcome(outcome)
    return job


def _ended(ended: EndedJob) -> Object:
    job = _row((ended.namespace, ended.name), ended.app, ended.queue, "ended", ended.driver_pod)
    sizes = ended.cluster_mode, ended.executors, dict(ended.resources)
    job["gang"] = dict(zip(job["gang"], sizes, strict=True))
    job |= {"waitedSeconds": round(ended.waited, 1), "endedAt": format_time(ended.ended, "seconds")}
    return job | {"applicationId": ended.application_id} | _outcome(ended.outcome)


def _application_id(pods: Sequence[Pod]) -> str | None:
    return next((pod.application_id for pod in pods if pod.application_id), None)


def _row(key: Key, app: str, queue: str, phase: str, driver: str | None) -> Object:
    return {
        "name": key[1],
        "namespace": key[0],
        "app": app,
        "queue": queue,
        "phase": phase,
        "gang": {"driver": False, "executors": 0, "resources": {}},
        "podsBound": 0,
        "placeholdersBound": 0,
        "waitedSeconds": 0.0,
        "driverPod": driver,
        **dict.fromkeys(("line", "owner", "outcome", "exitCode", "message", "endedAt")),
        **dict.fromkeys(("applicationId", "ui")),
    }


def _outcome(outcome: Outcome) -> Object:
    code = None if outcome.ending is Ending.RELEASED else outcome.status
    facts = {"outcome": outcome.ending.value, "exitCode": code}
    return {"phase": "ended", **facts, "message": outcome.message}


def _queue(queue: Object) -> Object:
    return {
        "name": queue["metadata"]["name"],
        "state": queues.state(queue),
        "allocated": format_resources(queues.allocated(queue)),
        "capability": format_resources(queues.capability(queue)),
    }
