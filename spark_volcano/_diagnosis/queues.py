"""What a Volcano queue may hold, and who holds it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from spark_volcano._core.marks import Object
from spark_volcano._core.quantity import Resources, add, parse_resources
from spark_volcano._kube.client import ApiError, Client
from spark_volcano._kube.resources import POD_GROUPS, PODS, QUEUES
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.record import phase_of, queue_of, read_groups

_LOOKED_INTO = 10
"""Namespaces whose pods are listed to find groups that have none."""
_ONLY_FOR_QUOTAS = re.compile(r"requests\.|limits\.|count/|pods$")
"""Names that Volcano's controllers add to `minResources`, and that its scheduler skips."""


@dataclass(frozen=True)
class Holder:
    namespace: str
    name: str
    queue: str
    share: Resources
    """What its gang asked for. Empty when the group does not say."""
    placed: bool
    """If not, it was admitted and reserves its share with no pod on a node."""
    podless: bool


def capability(queue: Object) -> Resources:
    """To Volcano 0 is no limit on CPU or memory, but forbids any other resource."""
    listed = parse_resources((queue.get("spec") or {}).get("capability"))
    return {name: each for name, each in listed.items() if each or name not in ("cpu", "memory")}


def guarantee(queue: Object) -> Resources:
    """What no other queue may use, even while this one is idle."""
    return parse_resources(((queue.get("spec") or {}).get("guarantee") or {}).get("resource"))


def allocated(queue: Object) -> Resources:
    listed = parse_resources((queue.get("status") or {}).get("allocated"))
    return {name: amount for name, amount in listed.items() if amount}


def state(queue: Object) -> str:
    return str((queue.get("status") or {}).get("state") or "")


def parents(listed: Sequence[Object]) -> set[str | None]:
    """The names of the queues that are no leaves."""
    return {(queue.get("spec") or {}).get("parent") for queue in listed} | {"root"}


def gang_size(group: Object) -> Resources:
    """Ours keep it in their record, since `minResources` comes and goes."""
    ours = read_groups([group])
    listed = parse_resources(
        ours[0].record.min_resources if ours else (group.get("spec") or {}).get("minResources")
    )
    return {name: amount for name, amount in listed.items() if not _ONLY_FOR_QUOTAS.match(name)}


def reserved(holders: Sequence[Holder]) -> Resources:
    return add(*(holder.share for holder in holders if not holder.placed))


def holds_nothing(client: Client, name: str, namespace: str) -> bool:
    """For a user who may not read the queue, by the groups that they may read."""
    try:
        return not allocated(client.get(QUEUES, None, name) or {})
    except ApiError as error:
        if error.status != 403:
            raise
    groups = [each for each in visible_groups(client, namespace) if queue_of(each) == name]
    return not any(map(_is_placed, groups))


def visible_groups(client: Client, namespace: str) -> list[Object]:
    """In all namespaces if we may look, else in this one."""
    groups = client.list_if_allowed(POD_GROUPS, None)
    if groups is None:
        groups = client.list_if_allowed(POD_GROUPS, namespace)
    return groups or []


def waiting(groups: Sequence[Object]) -> set[str]:
    """The names of the queues in which one of these groups waits."""
    return {queue_of(each) for each in groups if phase_of(each) in ("Pending", "Inqueue")}


def find_holders(client: Client, groups: Sequence[Object]) -> list[Holder]:
    holders = []
    occupied: dict[str, set[str | None] | None] = {}
    for group in groups:
        placed, metadata = _is_placed(group), group["metadata"]
        home = metadata["namespace"]
        if not placed and not (phase_of(group) == "Inqueue" and group["spec"].get("minResources")):
            continue
        if not placed and home not in occupied and len(occupied) < _LOOKED_INTO:
            pods = client.list_if_allowed(PODS, home)
            occupied[home] = None if pods is None else set(map(pod_state.group_name, pods))
        names = occupied.get(home)
        podless = not placed and names is not None and metadata["name"] not in names
        holders.append(
            Holder(home, metadata["name"], queue_of(group), gang_size(group), placed, podless)
        )
    # Those that hold room for nothing come first: they are the ones to act on.
    return sorted(
        holders, key=lambda each: (not each.podless, each.placed, -each.share.get("cpu", 0))
    )


def _is_placed(group: Object) -> bool:
    return phase_of(group) in ("Running", "Unknown")
