"""The facts of a job that its pods do not show. They are written once, on its group."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from spark_volcano._core.marks import EXECUTOR, Object
from spark_volcano._core.quantity import Resources, format_resources, parse_resources
from spark_volcano._planner.objects.sizing import MAX_GANG_EXECUTORS
from spark_volcano._text.redact import Redactor

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Demand:
    """What one pod counts for under a ResourceQuota."""

    usage: Resources
    """By each name under which a quota may cap it."""
    priority_class: str | None = None
    terminating: bool = False
    """Whether it has a deadline, which puts it in a quota's `Terminating` scope."""


@dataclass(frozen=True, slots=True)
class Record:
    """Holds no secret. Times are in seconds. A field that is added needs a default."""

    app: str
    cluster_mode: bool
    executors: int
    """Of the gang."""
    min_member: int
    min_resources: Mapping[str, str]
    demand: Mapping[str, Demand] = field(default_factory=dict)
    """By role."""
    placeholder: str | None = None
    """The pod that stands in for each executor, less its name and owner. As JSON: it is large."""
    priority_class: str | None = None
    handover_class: str | None = None
    """None where the class is missing, or would lower the group."""
    handover_timeout: float = 600.0
    queue_timeout: float | None = None
    dynamic_allocation: bool = False
    keep_reservation: bool = False
    """Whether `minResources` stays on the group while the job runs."""
    doubled: bool = False
    """Whether the scheduler makes a placeholder for each pod, so that a quota counts both."""
    keep_executors: bool = False
    """Whether Spark was told to leave finished executor pods."""
    redaction: str | None = None
    mask_log: bool = True
    initial_executors: int | None = None
    """How many the conf makes Spark ask for at start."""
    batch_delay: float = 1.0
    """Between two of Spark's batches of executors."""
    priority: int | None = None
    """The value of `priority_class`. The first release gave none, and its jobs join no line."""
    starvation_timeout: float | None = None
    max_runtime: float | None = None

    @property
    def placeholder_pod(self) -> Object:
        pod: Object = json.loads(self.placeholder or "{}")
        return pod

    @property
    def executor_requests(self) -> Resources:
        return self.requests(EXECUTOR)

    def requests(self, role: str) -> Resources:
        """Of one pod, as planned, with what admission adds."""
        usage = self.demand[role].usage if role in self.demand else {}
        asked = (name for name in usage if name.startswith("requests."))
        return {name.removeprefix("requests."): usage[name] for name in asked}

    @property
    def redactor(self) -> Redactor:
        return redactor_for(self.redaction)

    def masked(self, text: str) -> str:
        return self.redactor.text(text)

    def dump(self) -> str:
        fields = {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}
        fields["placeholder"] = self.placeholder_pod or None
        fields["demand"] = {
            role: {
                "usage": format_resources(each.usage),
                "priorityClass": each.priority_class,
                "terminating": each.terminating,
            }
            for role, each in self.demand.items()
        }
        return json.dumps({"format": FORMAT, **fields}, separators=(",", ":"))

    @classmethod
    def load(cls, text: str) -> "Record":
        """Raises ValueError, or whatever else a wrong shape leads to."""
        stored = json.loads(text)
        if stored["format"] != FORMAT:
            raise ValueError("another format")
        fields = {each.name: stored[each.name] for each in _FIELDS if each.name in stored}
        fields["demand"] = {
            role: Demand(
                parse_resources(each["usage"]), each["priorityClass"], bool(each.get("terminating"))
            )
            for role, each in fields.get("demand", {}).items()
        }
        if pod := fields.get("placeholder"):
            fields["placeholder"] = json.dumps(pod)
        record = cls(**fields)
        parse_resources(record.min_resources)
        counts = record.executors, record.min_member, record.initial_executors or 0
        limits = record.queue_timeout, record.starvation_timeout, record.max_runtime
        times = record.handover_timeout, record.batch_delay, *(each or 0 for each in limits)
        whole = all(type(each) is int for each in (*counts, record.priority or 0))
        if not whole or not all(0 <= each < 2**31 for each in times):
            raise ValueError("not a number")
        if record.executors > MAX_GANG_EXECUTORS:
            raise ValueError("too large")
        if type(record.cluster_mode) is not bool:
            raise ValueError("not a mode")
        if not isinstance(record.redaction, str | None):
            raise ValueError("not a pattern")
        return record


_FIELDS = dataclasses.fields(Record)


def redactor_for(rule: str | None) -> Redactor:
    """It knows a job's rule, but not its secrets."""
    return Redactor({"spark.redaction.regex": str(rule)} if rule else {})
