"""What a job's group carries, so that any process can go on from where another stopped."""

import dataclasses
import json
from dataclasses import dataclass
from datetime import datetime, timezone
from enum import Enum

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._errors import ClusterError

FORMAT = 1


class Stage(str, Enum):
    QUOTA = "quota"
    """Waiting, with no pod, for namespace quota for the whole gang."""
    SUBMITTING = "submitting"
    """Spark has yet to create its first pod. The group is parked."""
    QUEUED = "queued"
    """Volcano has the gang, and has not bound it."""
    HANDOVER = "handover"
    """Bound. Placeholders keep the room until Spark asks for executors."""
    STARTING = "starting"
    """The driver has its room; the gang's executors do not yet."""
    RUNNING = "running"


@dataclass(frozen=True)
class Record:
    """The facts of a job that its pods do not show. Holds no secret. Times are in seconds."""

    app: str
    cluster_mode: bool
    executors: int
    min_member: int
    min_resources: dict[str, str]
    demand: dict[str, Object]
    """By role: one pod's `usage` in a quota's terms, and its `priorityClass`."""
    placeholder: Object | None
    """The pod that stands in for each executor, less its name and owner."""
    priority_class: str | None
    handover_class: str | None
    """None where the class is missing, or would lower the group."""
    handover_timeout: float
    queue_timeout: float | None
    dynamic_allocation: bool
    keep_reservation: bool
    """Whether `minResources` stays on the group while the job runs."""
    keep_executors: bool
    """Whether Spark was told to leave finished executor pods."""
    redaction: str | None

    def dump(self) -> str:
        return json.dumps({"format": FORMAT, **dataclasses.asdict(self)}, separators=(",", ":"))


def is_ours(group: Object) -> bool:
    metadata = group["metadata"]
    labelled = (metadata.get("labels") or {}).get(marks.GROUP_LABEL) == metadata.get("name")
    return labelled and marks.RECORD_ANNOTATION in (metadata.get("annotations") or {})


def queue_of(group: Object) -> str:
    """Of any group. One of ours may be standing aside from it."""
    real = (group["metadata"].get("annotations") or {}).get(marks.QUEUE_ANNOTATION)
    return str(real or (group.get("spec") or {}).get("queue") or "default")


def phase_of(group: Object) -> str:
    """Volcano's phase, of any group; empty until its scheduler has seen the group."""
    return str((group.get("status") or {}).get("phase") or "")


@dataclass(frozen=True)
class Group:
    """One of our live PodGroups, read."""

    stored: Object
    record: Record
    stage: Stage
    since: float
    """When this stage began."""
    waited: float
    """Time spent waiting for quota and in the queue, in earlier stages."""
    heartbeat: float

    @classmethod
    def read(cls, stored: Object) -> "Group":
        notes = stored["metadata"].get("annotations") or {}
        try:
            fields = json.loads(notes[marks.RECORD_ANNOTATION])
            if fields["format"] != FORMAT:
                raise ValueError("another format")
            return cls(
                stored,
                Record(**{field.name: fields[field.name] for field in dataclasses.fields(Record)}),
                Stage(notes[marks.STAGE_ANNOTATION]),
                parse_time(notes[marks.SINCE_ANNOTATION]),
                float(notes[marks.WAITED_ANNOTATION]),
                parse_time(notes[marks.HEARTBEAT_ANNOTATION]),
            )
        except (KeyError, TypeError, ValueError):
            raise ClusterError(
                f"The annotations of group {stored['metadata']['name']} were edited, or are from "
                "a newer spark-volcano. Upgrade, or remove the job with `spark-volcano cancel`."
            ) from None

    @property
    def name(self) -> str:
        return str(self.stored["metadata"]["name"])

    @property
    def queue(self) -> str:
        return queue_of(self.stored)

    @property
    def phase(self) -> str:
        return phase_of(self.stored)

    def time_waited(self, now: float) -> float:
        waiting = self.stage in (Stage.QUOTA, Stage.QUEUED)
        return self.waited + (max(0.0, now - self.since) if waiting else 0.0)


def read_groups(stored: list[Object]) -> list[Group]:
    """Those that are ours and that this version can read."""
    groups = []
    for each in filter(is_ours, stored):
        try:
            groups.append(Group.read(each))
        except ClusterError:
            continue
    return groups


def stage_annotations(stage: Stage, now: float, waited: float) -> dict[str, str]:
    return {
        marks.STAGE_ANNOTATION: stage.value,
        marks.SINCE_ANNOTATION: format_time(now),
        marks.WAITED_ANNOTATION: f"{waited:.1f}",
        marks.HEARTBEAT_ANNOTATION: format_time(now),
    }


def format_time(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_time(text: str) -> float:
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def describe_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"
