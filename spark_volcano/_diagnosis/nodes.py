"""Which nodes a pod could use if they were empty. It explains; the scheduler decides."""

import json
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from spark_volcano._core.marks import Object
from spark_volcano._core.pods import pod_requests
from spark_volcano._core.quantity import Resources, add, describe, parse_resources
from spark_volcano._core.selectors import satisfies, selects

_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


def allocatable(node: Object) -> Resources:
    return parse_resources((node.get("status") or {}).get("allocatable"))


def short_of(needed: Resources, available: Resources) -> list[str]:
    return [name for name, amount in needed.items() if amount > available.get(name, 0)]


def only(resources: Resources, names: Sequence[str]) -> Resources:
    none = Fraction(0)
    return {name: max(resources.get(name, none), none) for name in names}


def misfit(specs: Sequence[Object], total: Resources, nodes: Sequence[Object]) -> str | None:
    """Why a gang of such pods, `total` in all, cannot fit these nodes even when they are empty."""
    if not nodes:
        return "the cluster has no nodes"
    usable: dict[str, Object] = {}
    excluded: Counter[str] = Counter()
    for spec in {_placement(spec): spec for spec in specs}.values():
        obstacles = [(node, _obstacle(spec, node)) for node in nodes]
        counts = Counter(obstacle for _, obstacle in obstacles if obstacle)
        if counts.total() == len(nodes):
            return f"no node fits a pod of {describe(pod_requests(spec))}: {_tally(counts)}"
        usable |= {node["metadata"]["name"]: node for node, obstacle in obstacles if not obstacle}
        excluded |= counts
    room = add(*map(allocatable, usable.values()))
    if specs and (short := short_of(total, room)):
        return (
            f"the nodes that it can use ({len(usable)} of {len(nodes)}) have "
            f"{describe(only(room, short))} in all, and it needs {describe(only(total, short))}"
            + (f"; of the others, {_tally(excluded)}" if len(usable) < len(nodes) else "")
        )
    return None


def exclusions(specs: Sequence[Object], nodes: Sequence[Object]) -> str:
    """The nodes that the first of these pods can never use, counted by cause."""
    return _tally(Counter(filter(None, (_obstacle(specs[0], node) for node in nodes))))


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {obstacle}" for obstacle, count in counts.most_common(5))


def _placement(spec: Object) -> str:
    rules = [spec.get(key) for key in ("nodeSelector", "tolerations", "affinity")]
    return json.dumps([rules, describe(pod_requests(spec))], sort_keys=True)


def _obstacle(spec: Object, node: Object) -> str | None:
    labels = node["metadata"].get("labels") or {}
    for key, value in (spec.get("nodeSelector") or {}).items():
        if labels.get(key) != value:
            return f"not matching the selector {key}={value}"
    required = ((spec.get("affinity") or {}).get("nodeAffinity") or {}).get(
        "requiredDuringSchedulingIgnoredDuringExecution"
    )
    if required and not any(_matches(term, node) for term in required["nodeSelectorTerms"]):
        return "not matching its node affinity"
    if (node.get("spec") or {}).get("unschedulable") and not _is_tolerated(_CORDON, spec):
        return "cordoned"
    for taint in (node.get("spec") or {}).get("taints") or []:
        if taint["effect"] != "PreferNoSchedule" and not _is_tolerated(taint, spec):
            value = f"={taint['value']}" if taint.get("value") else ""
            return f"with the untolerated taint {taint['key']}{value}:{taint['effect']}"
    if short := short_of(pod_requests(spec), allocatable(node)):
        return f"too small ({describe(only(allocatable(node), short))})"
    return None


def _matches(term: Object, node: Object) -> bool:
    metadata = node["metadata"]
    return selects(term, metadata.get("labels") or {}) and all(
        satisfies(each, metadata["name"]) for each in term.get("matchFields") or []
    )


def _is_tolerated(taint: Object, spec: Object) -> bool:
    return any(_tolerates(each, taint) for each in spec.get("tolerations") or [])


def _tolerates(toleration: Object, taint: Object) -> bool:
    if toleration.get("effect") not in (None, "", taint["effect"]):
        return False
    if toleration.get("operator") == "Exists":
        return toleration.get("key") in (None, "", taint["key"])
    wanted = toleration.get("key"), toleration.get("value") or ""
    return bool(wanted == (taint["key"], taint.get("value") or ""))
