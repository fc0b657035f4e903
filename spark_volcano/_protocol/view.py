"""Everything that a decision may look at, and the steps that it may ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from spark_volcano._core.marks import Object
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.outcome import Outcome
from spark_volcano._protocol.record import Group

HEARTBEAT = 30.0
"""Seconds between a submitter's signs of life, while no driver pod speaks for the job."""
STALE = 120.0
"""Seconds without one after which the submitter counts as dead."""


class Launch(Enum):
    """The state of this process's spark-submit, or of its own driver in client mode."""

    ELSEWHERE = "elsewhere"
    READY = "ready"
    RUNNING = "running"
    ENDED = "ended"
    OVER_QUOTA = "over quota"


@dataclass(frozen=True)
class View:
    now: float
    group: Group | None
    pods: Sequence[Object] = ()
    ended: Outcome | None = None
    """The first outcome that the driver showed. It outlasts the pod."""
    launch: Launch = Launch.ELSEWHERE
    launch_code: int = 0
    quotas: Sequence[Object] = ()
    peers: Sequence[Group] = ()
    """Our other groups in the namespace. Only looked at where there are quotas."""
    others: Sequence[Group] = ()
    """Our groups that this one takes turns with: see `fair_share.others_selector`."""

    def with_role(self, role: str) -> list[Object]:
        return [pod for pod in self.pods if pod_state.role(pod) == role]

    @property
    def driver(self) -> Object | None:
        return pod_state.driver_among(self.pods)


@dataclass(frozen=True)
class Start:
    """Run spark-submit."""


@dataclass(frozen=True)
class Patch:
    """Merge this into the group. It is refused if the group has changed since the view."""

    body: Object


def patch_group(group: Group, body: Object) -> Patch:
    version = {"resourceVersion": group.stored["metadata"]["resourceVersion"]}
    return Patch(body | {"metadata": body.get("metadata", {}) | version})


@dataclass(frozen=True)
class Place:
    """Create these placeholders."""

    pods: Sequence[Object]


@dataclass(frozen=True)
class Release:
    """Delete these placeholders with no grace period; in one request if they are all."""

    pods: Sequence[Object]


@dataclass(frozen=True)
class Finish:
    outcome: Outcome


Action = Start | Patch | Place | Release | Finish


@dataclass(frozen=True)
class Step:
    action: Action | None = None
    """With none, wait for a change or for `wake_at`."""
    wake_at: float | None = None
    progress: str | None = None
    notice: str | None = None
    blocked: bool = False
    """The job waits for the cluster, so the user should be told why."""
