"""Jobs and other pods, as the line sees them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.placement import Node, Placement
from spark_volcano._core.times import parse_time
from spark_volcano._protocol import line, nomination
from spark_volcano._protocol.room import Amounts, Need, Room, Shape, account, added, amounts_of
from spark_volcano._protocol.snapshot import Gang, Holder
from spark_volcano._protocol.state import Group, Stage
from spark_volcano._protocol.view import View
from spark_volcano._protocol.watchdogs import running_since

_ONE_POD = {"pods": 1000}
_GROWTH = 10
"""How many times its first executors a job with dynamic allocation is taken to ask for."""


@dataclass(frozen=True)
class Terms:
    """The controller's, for the line."""

    timeout: float = 1800.0
    """The default `starvationTimeout`, in seconds."""
    least_timeout: float = 0.0
    packs: bool = False
    """Short gangs choose room first, and pods are nominated to the fullest nodes."""


@dataclass(frozen=True, slots=True)
class OtherPod:
    """One that has a node."""

    uid: str
    namespace: str
    is_ours: bool
    node: str
    placement: Placement
    created: float
    will_end: bool
    """A pod that is restarted for ever belongs to a service."""

    @classmethod
    def read(cls, stored: Object) -> "OtherPod":
        metadata, spec = stored["metadata"], stored["spec"]
        return cls(
            metadata["uid"],
            metadata["namespace"],
            marks.GROUP_LABEL in (metadata.get("labels") or {}),
            spec.get("nodeName") or "",
            Placement.of(spec),
            parse_time(metadata["creationTimestamp"]),
            spec.get("restartPolicy", "Always") != "Always" or "deletionTimestamp" in metadata,
        )

    def holder(self) -> Holder:
        use = _use([(self.node, self.placement)])
        return Holder(use, self.created if self.will_end else -math.inf)


class Census:
    """For one set of nodes."""

    def __init__(self, nodes: Sequence[Node], terms: Terms) -> None:
        self._nodes, self._terms = nodes, terms
        self._tainted = [each for each in nodes if each.taints]
        self._usable: dict[object, frozenset[str]] = {}

    def gang(self, view: View, group: Group) -> Gang:
        record, driver = group.record, view.driver
        executor = next((pod.placement for pod in (*view.placeholders, *view.executors)), None)
        if record.placeholder and not executor:
            executor = Placement.of(record.placeholder_pod["spec"])
        # In client mode, dynamic allocation can shrink a gang while it waits.
        is_exact = record.cluster_mode or group.stage is not Stage.QUEUED
        executors = record.executors if is_exact else min(record.executors, group.min_member)
        roles = (
            (marks.EXECUTOR, executors, executor),
            (marks.DRIVER, int(record.cluster_mode), driver and driver.placement),
        )
        needs = tuple(
            Need(
                tuple(sorted(_with_a_slot(amounts_of(record.requests(role))).items())),
                count,
                self._nodes_for(placement or executor),
            )
            for role, count, placement in roles
            if count
        )
        most = record.initial_executors or 0
        if record.dynamic_allocation:
            most = _GROWTH * max(most, executors, 1)
        timeout = max(record.starvation_timeout or self._terms.timeout, self._terms.least_timeout)
        is_complete = group.stage is Stage.QUEUED
        began = max(group.since - group.waited, group.created)
        return Gang(
            group.key,
            Shape(group.queue, needs),
            line.rank(group),
            is_complete,
            overdue_at=began + timeout if is_complete else math.inf,
            max_runtime=record.max_runtime or math.inf,
            keeps_placeholders=bool(view.quotas) or not record.placeholder,
            is_pinned=record.priority is None,
            may_evict=not any(pod.never_preempts for pod in view.pods),
            grows_to=most if most > executors else None,
            may_nominate=self._terms.packs and self._may_nominate(view, group, executors),
        )

    def _may_nominate(self, view: View, group: Group, executors: int) -> bool:
        """A nomination overrules Volcano's scores, and so any preference for nodes."""
        record = group.record
        lacks_pods = len(view.placeholders if record.cluster_mode else view.executors) < executors
        if lacks_pods or record.priority is None or not nomination.is_possible(view):
            return False
        return not group.has_topology and not any(
            each.needs_scheduler
            or each.host_ports
            or each.has_preferences
            or any(map(each.avoids, self._tainted))
            for each in {pod.placement for pod in view.pods}
        )

    def _nodes_for(self, placement: Placement | None) -> frozenset[str]:
        """With no pod to tell, any."""
        if placement not in self._usable:
            usable = (each for each in self._nodes if not (placement and placement.obstacle(each)))
            if len(self._usable) > 1024:
                self._usable.clear()
            self._usable[placement] = frozenset(each.name for each in usable)
        return self._usable[placement]


def holder(view: View) -> Holder | None:
    """A pod that is being deleted has its room until it is gone."""
    pods, group = [pod for pod in view.pods if pod.node and not pod.is_finished], view.group
    if not pods:
        return None
    use = _use((pod.node or "", pod.placement) for pod in pods)
    started = min(pod.accepted or pod.created for pod in pods)
    if group is None:
        return Holder(use, started)
    use[account(group.queue)] = added(use.values())
    ends = (running_since(view, group) or view.now) + (group.record.max_runtime or math.inf)
    return Holder(use, started, ends, group.queue, line.rank(group))


def _use(pods: Iterable[tuple[str, Placement]]) -> Room:
    parts = defaultdict(list)
    for (node, placement), count in Counter(pods).items():
        each = _with_a_slot(amounts_of(placement.requests))
        parts[node].append({name: amount * count for name, amount in each.items()})
    return {node: added(each) for node, each in parts.items()}


def _with_a_slot(requests: Amounts) -> Amounts:
    return {name: amount for name, amount in requests.items() if amount > 0} | _ONE_POD
