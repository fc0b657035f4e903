"""What the line is ordered from, and what it gives each gang."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from spark_volcano._core.views import Key
from spark_volcano._protocol.room import Amounts, Room, Shape, Spread, Use

Rank = tuple[int, float, Key]
"""The lowest goes first: by priority, then by age."""


@dataclass(frozen=True, slots=True)
class Gang:
    """One that has no pod on a node."""

    key: Key
    shape: Shape
    rank: Rank
    is_complete: bool = True
    """Whether Spark has created its pods, so that Volcano could bind it."""
    overdue_at: float = math.inf
    max_runtime: float = math.inf
    keeps_placeholders: bool = False
    """They hold its part of a namespace's quota."""
    is_pinned: bool = False
    """Its submitter is of the first release, and would undo all but the first two rules."""
    may_evict: bool = True
    """By the policy of its priority class."""
    grows_to: int | None = None
    """The executors that Spark may ask for once it runs, if they are more than the gang has."""
    may_nominate: bool = False
    """Its pods may be told which nodes to try first."""


@dataclass(frozen=True, slots=True)
class Holder:
    """A job, or another pod, that has room."""

    use: Use
    started: float
    """Infinitely long ago for a service, which is never waited for."""
    ends: float = math.inf
    """By its declared limit."""
    queue: str = ""
    rank: Rank = (0, 0.0, ("", ""))


@dataclass(frozen=True, slots=True)
class HeldBack:
    """A job's word that only its queue's share keeps its pods from being bound."""

    key: Key
    queue: str
    created: float
    has_started: bool
    until: float
    insists: bool = False
    """It has said so for minutes."""


@dataclass(frozen=True, slots=True)
class Queue:
    weight: int = 1
    priority: int = 0
    guarantee: Amounts = field(default_factory=dict)


@dataclass(frozen=True)
class Cluster:
    nodes: Mapping[str, Amounts]
    """What each has in all."""
    queues: Mapping[str, Queue]
    free: Room
    holders: Sequence[Holder]
    may_grow: bool = False
    """It may have a node autoscaler."""
    is_growing: bool = False
    """One has added nodes of late."""
    is_packed: bool = False
    """The controller has `--pack`."""


class Reason(Enum):
    """Why a gang is hidden."""

    TURN = "turn"
    OVERDUE = "overdue"
    ASIDE = "aside"
    DEPTH = "depth"
    CAPABILITY = "capability"


@dataclass(frozen=True, slots=True)
class Place:
    hidden: Reason | None = None
    until: float | None = None
    """When a turn ends."""
    is_bare: bool = False
    """It waits with no placeholders."""
    protects: bool = False
    """It is overdue, and room is kept for it."""
    promised: float | None = None
    """The time by which the jobs that are backfilled must end."""
    start: float | None = None
    """When declared limits will have freed its room."""
    fits_since: float | None = None
    """Since when it has been shown with room, by the estimate, and has not started."""
    is_capped: bool = False
    """Its queue's capability has no room for it, once the gangs ahead of it have theirs."""
    nodes: Spread = ()
    """Where its pods are to be nominated."""
    buying_since: float | None = field(default=None, compare=False)
    """Since when it has had no room, and its queue's capability has had room for it."""


@dataclass(frozen=True)
class Snapshot:
    now: float
    waiting: Sequence[Gang]
    held_back: Sequence[HeldBack] = ()
    cluster: Cluster | None = None
    """Only the controller sees it."""
    last: Mapping[Key, Place] = field(default_factory=dict)
    """The order before this one. To lose it costs only time."""
