"""Our groups with their pods, in one namespace or in all."""

from collections import defaultdict
from dataclasses import dataclass

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._kube.client import Client
from spark_volcano._kube.resources import POD_GROUPS, PODS
from spark_volcano._operations.lookup import was_submitted
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.outcome import driver_outcome
from spark_volcano._protocol.record import Group, read_groups
from spark_volcano._protocol.view import View

Key = tuple[str, str]
"""A namespace and a group's name."""


@dataclass(frozen=True)
class Census:
    groups: dict[Key, Group]
    pods: dict[Key, list[Object]]
    """Also of groups that are gone."""
    now: float

    def view(self, key: Key) -> View:
        pods = self.pods.get(key, [])
        driver = pod_state.driver_among(pods)
        ended = driver_outcome(driver) if driver else None
        return View(self.now, self.groups.get(key), pods, ended)


def take_census(client: Client, namespace: str | None) -> Census:
    # The time first and the pods last: no job then looks older, or emptier, than it is.
    now = client.now()
    groups = read_groups(client.list(POD_GROUPS, namespace, marks.GROUP_LABEL))
    pods = defaultdict(list)
    for pod in filter(was_submitted, client.list(PODS, namespace, marks.GROUP_LABEL)):
        metadata = pod["metadata"]
        pods[metadata["namespace"], metadata["labels"][marks.GROUP_LABEL]].append(pod)
    groups.sort(key=lambda group: pod_state.created(group.stored))
    keyed = {(group.stored["metadata"]["namespace"], group.name): group for group in groups}
    return Census(keyed, dict(pods), now)
