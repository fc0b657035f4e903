"""Finds what dead submitters left, and removes it. A job that waits or runs is never touched."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from spark_volcano._core import marks
from spark_volcano._core.report import Reporter
from spark_volcano._diagnosis.probe import stale_probes
from spark_volcano._kube.client import ApiError, Client
from spark_volcano._kube.resources import POD_GROUPS
from spark_volcano._operations.census import Census, Key, take_census
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.decide import decide
from spark_volcano._protocol.outcome import Ending
from spark_volcano._protocol.record import Group
from spark_volcano._protocol.view import STALE, Finish, View
from spark_volcano._supervisor.supervisor import Supervisor
from spark_volcano._supervisor.teardown import remove_job

_NUDGE = 6.0
"""Seconds: enough for the steps of a handover whose executors are already there."""


@dataclass(frozen=True)
class Chore:
    namespace: str
    name: str
    action: Literal["remove", "advance"]
    reason: str
    error: str | None = None


def collect(
    client: Client, namespace: str | None, reporter: Reporter, *, dry_run: bool
) -> Iterator[Chore]:
    """Yields each chore once it is done."""
    census = take_census(client, namespace)
    for key, group in census.groups.items():
        if chore := _of_group(key, group, census.view(key)):
            yield chore if dry_run else _do(client, chore, group.record.keep_executors, reporter)
    for key in sorted(census.pods.keys() - census.groups.keys()):
        if _are_orphans(census, key) and client.get(POD_GROUPS, *key) is None:
            chore = Chore(*key, "remove", "Its group is gone, so its pods can never start.")
            yield chore if dry_run else _do(client, chore, True, reporter)
    for probe in stale_probes(client, namespace):
        metadata = probe["metadata"]
        if not dry_run:
            client.delete(POD_GROUPS, metadata["namespace"], metadata["name"], uid=metadata["uid"])
        yield Chore(metadata["namespace"], metadata["name"], "remove", "`doctor` left this probe.")


def _do(client: Client, chore: Chore, keep_executors: bool, reporter: Reporter) -> Chore:
    """One job that the API server refuses must not keep the others from being collected."""
    try:
        if chore.action == "remove":
            remove_job(client, chore.namespace, chore.name, keep_executors=keep_executors)
        else:
            with Supervisor(client, chore.namespace, chore.name, reporter, logs=False) as job:
                job.nudge(_NUDGE)
    except ApiError as error:
        return dataclasses.replace(chore, error=str(error))
    return chore


def _of_group(key: Key, group: Group, view: View) -> Chore | None:
    # Giving up on a queue is for the job's own supervisor, which can tell its user.
    patient = dataclasses.replace(group.record, queue_timeout=None)
    step = decide(dataclasses.replace(view, group=dataclasses.replace(group, record=patient)))
    if not isinstance(step.action, Finish):
        due = f"Its next step is due, in stage {group.stage.value}."
        return Chore(*key, "advance", due) if step.action else None
    outcome = step.action.outcome
    if outcome.ending is Ending.NO_SCHEDULER:
        if view.driver or view.now < group.heartbeat + STALE:
            return None
        return Chore(*key, "remove", "The job is abandoned: its submitter is silent.")
    return Chore(*key, "remove", outcome.message)


def _are_orphans(census: Census, key: Key) -> bool:
    live = list(filter(pod_state.is_live, census.pods[key]))
    stuck = [
        pod for pod in live if pod_state.role(pod) == marks.PLACEHOLDER or pod_state.is_waiting(pod)
    ]
    working = any(pod_state.role(pod) == marks.DRIVER and pod_state.is_bound(pod) for pod in live)
    return not working and any(census.now - pod_state.created(pod) > STALE for pod in stuck)
