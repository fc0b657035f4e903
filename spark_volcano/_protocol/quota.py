"""Taking turns under a namespace's ResourceQuotas, which count Pending pods too."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.pods import pod_limits, pod_requests
from spark_volcano._core.quantity import (
    Resources,
    add,
    describe_amount,
    format_resources,
    parse_resources,
    times,
)
from spark_volcano._core.selectors import satisfies
from spark_volcano._protocol.record import Group, Record, Stage
from spark_volcano._protocol.view import STALE

Pods = dict[str, int]
"""Role to count."""


@dataclass(frozen=True)
class Shortage:
    quota: str
    resource: str
    hard: Fraction
    free: Fraction
    needed: Fraction

    def __str__(self) -> str:
        hard, free, needed = (
            describe_amount(self.resource, max(amount, Fraction(0)))
            for amount in (self.hard, self.free, self.needed)
        )
        return f"quota {self.quota} has {free} {self.resource} free of {hard}, this needs {needed}"


def demand_of(spec: Object) -> Object:
    """What a pod counts for, under each name by which a quota may cap it."""
    usage: Resources = {"pods": Fraction(1), "count/pods": Fraction(1)}
    for name, amount in pod_requests(spec).items():
        usage[f"requests.{name}"] = amount
        if "/" not in name:
            usage[name] = amount
    usage |= {f"limits.{name}": amount for name, amount in pod_limits(spec).items()}
    return {"usage": format_resources(usage), "priorityClass": spec.get("priorityClassName")}


def whole_gang(record: Record) -> Pods:
    return {marks.DRIVER: int(record.cluster_mode), marks.EXECUTOR: record.executors}


def executors_only(record: Record) -> Pods:
    return {marks.EXECUTOR: record.executors}


def beyond_limit(record: Record, quotas: Sequence[Object]) -> Shortage | None:
    """A quota that could not hold the gang even if nothing else ran."""
    unused = [quota | {"status": None} for quota in quotas]
    return shortage(record, whole_gang(record), unused, (), 0)


def shortage(
    record: Record, pods: Pods, quotas: Sequence[Object], peers: Sequence[Group], now: float
) -> Shortage | None:
    """The first cap that these pods would pass, counting what other jobs are about to create."""
    for quota in quotas:
        needed = _usage(record, pods, quota)
        taken = add(
            parse_resources((quota.get("status") or {}).get("used")),
            *(_usage(peer.record, _promised(peer, now), quota) for peer in peers),
        )
        for resource, hard in parse_resources(quota["spec"].get("hard")).items():
            free = hard - taken.get(resource, 0)
            if needed.get(resource) and needed[resource] > free:
                return Shortage(quota["metadata"]["name"], resource, hard, free, needed[resource])
    return None


def ahead_in_line(
    group: Group, quotas: Sequence[Object], peers: Sequence[Group], now: float
) -> list[Group]:
    """Older jobs that wait for one of the same quotas. Small jobs do not starve a large one."""

    def place(each: Group) -> tuple[str, str]:
        return each.stored["metadata"]["creationTimestamp"], each.name

    shared = _capping(group.record, quotas)
    return [
        peer
        for peer in peers
        if peer.stage is Stage.QUOTA
        and now - peer.heartbeat < STALE
        and place(peer) < place(group)
        and _capping(peer.record, shared)
    ]


def _capping(record: Record, quotas: Iterable[Object]) -> list[Object]:
    return [
        quota
        for quota in quotas
        if _usage(record, whole_gang(record), quota).keys() & (quota["spec"].get("hard") or {})
    ]


def _promised(peer: Group, now: float) -> Pods:
    """Pods that a job will create and a quota does not show yet. It errs on the high side."""
    record = peer.record
    if peer.stage is Stage.SUBMITTING:
        return whole_gang(record) if now - peer.heartbeat < STALE else {}
    if peer.phase == "Completed" or not record.cluster_mode:
        return {}
    if peer.stage is Stage.QUEUED and not record.placeholder:
        return executors_only(record)
    swapping = peer.stage in (Stage.HANDOVER, Stage.STARTING)
    return executors_only(record) if swapping and now - peer.since < record.handover_timeout else {}


def _usage(record: Record, pods: Pods, quota: Object) -> Resources:
    return add(
        *(
            times(parse_resources(record.demand[role]["usage"]), count)
            for role, count in pods.items()
            if count and _in_scope(quota, record.demand[role]["priorityClass"])
        )
    )


def _in_scope(quota: Object, priority_class: str | None) -> bool:
    spec = quota["spec"]
    scopes = [{"scopeName": name, "operator": "Exists"} for name in spec.get("scopes") or []]
    scopes += (spec.get("scopeSelector") or {}).get("matchExpressions") or []
    return all(
        satisfies(scope, priority_class)
        if scope["scopeName"] == "PriorityClass"
        else scope["scopeName"] in ("NotTerminating", "NotBestEffort")
        for scope in scopes
    )
