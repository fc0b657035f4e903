"""Everything that a decision may look at."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.placement import Node
from spark_volcano._core.quantity import Resources, parse_resources
from spark_volcano._core.views import Key, Pod
from spark_volcano._protocol.outcome import Outcome
from spark_volcano._protocol.snapshot import Place
from spark_volcano._protocol.state import Group

HEARTBEAT = 30.0
"""Seconds between a submitter's signs of life, while no driver pod speaks for the job."""
STALE = 120.0
"""Seconds without one after which the submitter counts as dead."""


class Handover(Enum):
    """How executors get their placeholders' room. The rights and policies at hand decide."""

    SWAP = "swap"
    """We bind each executor, behind a fence that keeps all pods off the node."""
    FENCED = "fenced release"
    """Volcano binds it, behind a fence that lets only this job's pods in."""
    RELEASE = "release"
    """Volcano binds it, and until then the room is open to all."""


@dataclass(frozen=True, slots=True)
class Quota:
    namespace: str
    name: str
    hard: Resources
    used: Resources
    scopes: Sequence[Object]
    """As the entries of a `scopeSelector`."""

    @classmethod
    def read(cls, stored: Object) -> "Quota":
        spec = stored["spec"]
        scopes = [{"scopeName": name, "operator": "Exists"} for name in spec.get("scopes") or []]
        return cls(
            stored["metadata"]["namespace"],
            stored["metadata"]["name"],
            parse_resources(spec.get("hard")),
            parse_resources((stored.get("status") or {}).get("used")),
            scopes + ((spec.get("scopeSelector") or {}).get("matchExpressions") or []),
        )


@dataclass(frozen=True)
class View:
    """One job, and what bears on it."""

    now: float
    group: Group | None
    pods: Sequence[Pod] = ()
    ended: Outcome | None = None
    """The first outcome that the driver showed. It outlasts the pod."""
    quotas: Sequence[Quota] = ()
    peers: Sequence[Group] = ()
    """Our other groups in the namespace. Only given where there are quotas."""
    held_back: Sequence[Group] = ()
    """Our groups, in any namespace that we can see, which say that their share holds them back."""
    queue_is_busy: bool = False
    """Whether the job's queue runs something."""
    has_rivals: bool = True
    """Whether a job of ours may be waiting in another queue."""
    nodes: Mapping[str, Node] = field(default_factory=dict)
    """Those that are known: all of them, or only the cordoned ones, or none."""
    handover: Handover = Handover.RELEASE
    line: Mapping[Key, Place] | None = None
    """The controller's last order. Others have none."""
    may_grow: bool = False
    """Whether an autoscaler may add nodes. Only given for a gang that fits in part."""
    nomination_refused: float | None = None
    """When this process last failed to change one of its pods' nominated nodes."""
    had_placeholders: bool = False
    """Whether this process has seen the gang with all of them, and not bare since."""

    def with_role(self, role: str) -> Sequence[Pod]:
        return self._by_role.get(role, ())

    @property
    def driver(self) -> Pod | None:
        return next(iter(self.with_role(marks.DRIVER)), None)

    @functools.cached_property
    def executors(self) -> Sequence[Pod]:
        """The live ones."""
        return [pod for pod in self.with_role(marks.EXECUTOR) if pod.is_live]

    @functools.cached_property
    def waiting_executors(self) -> Sequence[Pod]:
        return [pod for pod in self.executors if pod.node is None]

    @property
    def placeholders(self) -> Sequence[Pod]:
        return self.with_role(marks.PLACEHOLDER)

    @property
    def is_whole(self) -> bool:
        """Whether the gang's executors have been bound. Some may have ended since."""
        bound = sum(pod.node is not None for pod in self.with_role(marks.EXECUTOR))
        return self.group is not None and bound >= self.group.record.executors

    @functools.cached_property
    def _by_role(self) -> Mapping[str | None, Sequence[Pod]]:
        found = defaultdict(list)
        for pod in self.pods:
            found[pod.role].append(pod)
        return found
