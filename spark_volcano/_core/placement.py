"""What a pod asks of a node, and whether a node could give it if it were empty."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spark_volcano._core.marks import Object
from spark_volcano._core.pods import pod_requests
from spark_volcano._core.quantity import Resources, describe, only, parse_resources, short_of
from spark_volcano._core.selectors import satisfies, selects

HOSTNAME_LABEL = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
_RULES = ("affinity", "nodeSelector", "overhead", "resources", "tolerations")
_SHARED_DEVICES = ("volcano.sh/", "huawei.com/Ascend", "nvidia.com/gpumem", "nvidia.com/gpucores")


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    labels: Mapping[str, str]
    allocatable: Resources
    taints: Sequence[Object]
    cordoned: bool
    """Or being deleted."""

    @classmethod
    def read(cls, stored: Object) -> "Node":
        metadata, spec = stored["metadata"], stored.get("spec") or {}
        return cls(
            metadata["name"],
            metadata.get("labels") or {},
            parse_resources((stored.get("status") or {}).get("allocatable")),
            spec.get("taints") or (),
            bool(spec.get("unschedulable") or metadata.get("deletionTimestamp")),
        )


@dataclass(frozen=True, slots=True, eq=False)
class Placement:
    """Pods that ask for the same share one of these."""

    requests: Resources
    node_selector: Mapping[str, str]
    node_affinity: Sequence[Object] | None
    """The required terms, of which one must match."""
    tolerations: Sequence[Object]
    host_ports: frozenset[int]
    needs_scheduler: bool
    """Binding it takes more than room: a claim, a shared device, or a rule about other pods."""
    has_preferences: bool
    """Rules by which a scheduler scores nodes."""

    @staticmethod
    def of(spec: Object) -> "Placement":
        asked = {key: spec[key] for key in _RULES if spec.get(key)}
        ports = []
        for kind in ("containers", "initContainers"):
            containers = spec.get(kind) or ()
            asked[kind] = [
                {"resources": each.get("resources"), "restartPolicy": each.get("restartPolicy")}
                for each in containers
            ]
            ports += [port.get("hostPort") for each in containers for port in each.get("ports", ())]
        spread = spec.get("topologySpreadConstraints") or ()
        bound_late = bool(claims(spec)) or any(
            rule.get("whenUnsatisfiable") == "DoNotSchedule" for rule in spread
        )
        return _parse(json.dumps(asked), frozenset(filter(None, ports)), bound_late, bool(spread))

    def obstacle(self, node: Node) -> str | None:
        """Why the pod can never use that node, in words that follow "a node"."""
        for key, value in self.node_selector.items():
            if node.labels.get(key) != value:
                return f"not matching the selector {key}={value}"
        terms = self.node_affinity
        if terms is not None and not any(_matches(term, node) for term in terms):
            return "not matching its node affinity"
        if node.cordoned and not self._tolerates(_CORDON):
            return "cordoned"
        for taint in node.taints:
            if taint["effect"] != "PreferNoSchedule" and not self._tolerates(taint):
                value = f"={taint['value']}" if taint.get("value") else ""
                return f"with the untolerated taint {taint['key']}{value}:{taint['effect']}"
        if short := short_of(self.requests, node.allocatable):
            return f"too small ({describe(only(node.allocatable, short))})"
        return None

    def avoids(self, node: Node) -> bool:
        """Whether it could use that node, but only for lack of others."""
        soft = (each for each in node.taints if each["effect"] == "PreferNoSchedule")
        return not all(map(self._tolerates, soft)) and not self.obstacle(node)

    def covers(self, other: "Placement") -> bool:
        """Whether a pod that asks for `other` could run wherever this one does, in its room."""
        return (
            not short_of(other.requests, self.requests)
            and other.node_selector.items() <= self.node_selector.items()
            and other.node_affinity in (None, self.node_affinity)
            and all(each in other.tolerations for each in self.tolerations)
            and other.host_ports <= self.host_ports
        )

    def _tolerates(self, taint: Object) -> bool:
        return any(_tolerates(each, taint) for each in self.tolerations)


def claims(spec: Object) -> list[str]:
    """The volume claims and resource claims of a pod, in words."""
    volumes = [
        f"the volume {volume['name']}"
        for volume in spec.get("volumes") or []
        if {"persistentVolumeClaim", "ephemeral"} & volume.keys()
    ]
    return volumes + [f"the claim {claim['name']}" for claim in spec.get("resourceClaims") or []]


@functools.lru_cache(maxsize=1024)
def _parse(asked: str, host_ports: frozenset[int], bound_late: bool, spreads: bool) -> Placement:
    spec = json.loads(asked)
    requests, affinity = pod_requests(spec), spec.get("affinity") or {}
    nodes, beside, apart = (
        (affinity.get(kind) or {}).get(REQUIRED)
        for kind in ("nodeAffinity", "podAffinity", "podAntiAffinity")
    )
    shares_devices = any(name.startswith(_SHARED_DEVICES) for name in requests)
    return Placement(
        requests=requests,
        node_selector=spec.get("nodeSelector") or {},
        node_affinity=nodes["nodeSelectorTerms"] if nodes else None,
        tolerations=[
            {key: value for key, value in each.items() if key != "tolerationSeconds"}
            for each in spec.get("tolerations") or ()
        ],
        host_ports=host_ports,
        needs_scheduler=bool(bound_late or beside or apart or shares_devices),
        has_preferences=spreads or any((each or {}).get(PREFERRED) for each in affinity.values()),
    )


def _matches(term: Object, node: Node) -> bool:
    return selects(term, node.labels) and all(
        satisfies(each, node.name) for each in term.get("matchFields") or []
    )


def _tolerates(toleration: Object, taint: Object) -> bool:
    if toleration.get("effect") not in (None, "", taint["effect"]):
        return False
    if toleration.get("operator") == "Exists":
        return toleration.get("key") in (None, "", taint["key"])
    wanted = toleration.get("key"), toleration.get("value") or ""
    return bool(wanted == (taint["key"], taint.get("value") or ""))
