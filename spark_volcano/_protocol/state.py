"""Where a job stands, as its group says, so that any process can go on where another stopped."""

import contextlib
import functools
import json
import math
from dataclasses import asdict, dataclass, field
from enum import Enum

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.times import format_time, parse_optional_time, parse_time
from spark_volcano._core.views import PodGroup
from spark_volcano._errors import WRONG_SHAPE
from spark_volcano._protocol.outcome import Outcome
from spark_volcano._protocol.placeholders import is_placeholder
from spark_volcano._protocol.record import Record

UNREADABLE = (
    "Its annotations were edited, or are from a newer spark-volcano. "
    "Upgrade, or remove the job with `spark-volcano cancel`."
)


class Stage(str, Enum):
    QUOTA = "quota"
    """Waiting, with no pod, for namespace quota for the whole gang."""
    SUBMITTING = "submitting"
    """Spark has yet to create its first pod, so the gang is incomplete and cannot be bound."""
    QUEUED = "queued"
    """Volcano has the gang, and has not bound it."""
    HANDOVER = "handover"
    """Bound. Each placeholder keeps its room until an executor takes it."""
    STARTING = "starting"
    """The driver has its room. The gang's executors wait for Volcano to give them theirs."""
    RUNNING = "running"


@dataclass(frozen=True, slots=True)
class Retry:
    """A back-off that outlasts the process which began it."""

    at: float = 0.0
    pause: float = 0.0
    """The last one. The next is twice as long, up to a limit."""
    circumstances: str = ""
    """When these change, the back-off starts afresh."""

    def dump(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def load(cls, text: str | None) -> "Retry":
        stored = json.loads(text or "{}")
        at, pause = (_seconds(stored.get(key, 0)) for key in ("at", "pause"))
        return cls(at, pause, str(stored.get("circumstances", "")))


@dataclass(frozen=True, slots=True)
class Group(PodGroup):
    """One of ours, read."""

    record: Record
    stage: Stage
    since: float
    """When this stage began."""
    waited: float
    """Time spent waiting for quota and in the queue, in earlier stages."""
    heartbeat: float
    owner: str | None
    """The one process that takes its steps."""
    outcome: Outcome | None
    """Set once the job has been ended, and until the group is removed."""
    failing_since: float | None
    hidden_until: float | None
    quota_retry: Retry
    share_retry: Retry
    advert: Retry = field(default=Retry(), kw_only=True)

    @property
    def is_hidden(self) -> bool:
        return marks.QUEUE_ANNOTATION in self.annotations

    @property
    def is_bare(self) -> bool:
        return marks.BARE_LABEL in self.labels

    def time_waited(self, now: float) -> float:
        waiting = self.stage in (Stage.QUOTA, Stage.QUEUED)
        return self.waited + (max(0.0, now - self.since) if waiting else 0.0)


def read_group(stored: Object) -> PodGroup:
    """A `Group`, unless it is not ours or this version cannot read it."""
    plain = PodGroup.read(stored)
    notes = plain.annotations
    with contextlib.suppress(*WRONG_SHAPE):
        if plain.is_ours:
            outcome = notes.get(marks.OUTCOME_ANNOTATION)
            return Group(
                **{name: getattr(plain, name) for name in PodGroup.__dataclass_fields__},
                record=_record(notes[marks.RECORD_ANNOTATION], plain.name),
                stage=Stage(notes[marks.STAGE_ANNOTATION]),
                since=parse_time(notes[marks.SINCE_ANNOTATION]),
                waited=_seconds(notes.get(marks.WAITED_ANNOTATION, 0)),
                heartbeat=parse_time(notes[marks.HEARTBEAT_ANNOTATION]),
                owner=notes.get(marks.OWNER_ANNOTATION),
                outcome=Outcome.load(json.loads(outcome)) if outcome else None,
                failing_since=parse_optional_time(notes.get(marks.TROUBLE_ANNOTATION)),
                hidden_until=parse_optional_time(notes.get(marks.HIDDEN_UNTIL_ANNOTATION)),
                quota_retry=Retry.load(notes.get(marks.QUOTA_RETRY_ANNOTATION)),
                share_retry=Retry.load(notes.get(marks.SHARE_RETRY_ANNOTATION)),
                advert=Retry.load(notes.get(marks.ADVERT_ANNOTATION)),
            )
    return plain


def stage_annotations(stage: Stage, now: float, waited: float) -> dict[str, str]:
    return {
        marks.STAGE_ANNOTATION: stage.value,
        marks.SINCE_ANNOTATION: format_time(now),
        marks.WAITED_ANNOTATION: f"{waited:.1f}",
        marks.HEARTBEAT_ANNOTATION: format_time(now),
    }


def _seconds(stored: str | float) -> float:
    if not math.isfinite(seconds := float(stored)):
        raise ValueError("not a number")
    return seconds


@functools.lru_cache(maxsize=256)  # Volcano rewrites a group often, and its record stays the same.
def _record(text: str, group: str) -> Record:
    record = Record.load(text)
    if record.placeholder and not is_placeholder(record.placeholder_pod, group):
        raise ValueError("not a placeholder")
    return record
