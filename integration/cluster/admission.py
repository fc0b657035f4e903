"""A kubelet's last check: whether a pod that was bound to its node fits beside the others."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from kubernetes.utils import parse_quantity

from integration.cluster import pod_status
from integration.cluster.admin import Admin, Object

_parse = cache(parse_quantity)


@dataclass(frozen=True)
class Rejection:
    namespace: str
    pod: str
    node: str
    reason: str
    message: str


class Admission:
    """Must be shown the pods in the order of one watch, which is the order a kubelet sees."""

    def __init__(self, admin: Admin) -> None:
        self._admin = admin
        self._allocatable: dict[str, Counter[str]] = {}
        self._used: dict[str, Counter[str]] = defaultdict(Counter)
        self._admitted: dict[str, tuple[str, Counter[str]]] = {}
        self.rejected: dict[str, Rejection] = {}
        """By UID."""

    def see(self, pod: Object, gone: bool) -> None:
        metadata, node = pod["metadata"], pod["spec"].get("nodeName")
        uid = metadata["uid"]
        if gone or pod_status.is_finished(pod):
            self._free(uid)
        elif node and uid not in self._admitted and uid not in self.rejected:
            needs = requests(pod["spec"])
            if "startTime" not in pod["status"] and (short := self._shortage(node, needs)):
                message = (
                    f"Pod was rejected: it requests {needs[short]} {short}, and the node has "
                    f"{self._used[node][short]} of {self._allocatable[node][short]} in use"
                )
                where = metadata["namespace"], metadata["name"], node
                self.rejected[uid] = Rejection(*where, f"OutOf{short}", message)
            else:
                self._admitted[uid] = node, needs
                self._used[node].update(needs)

    def forget_all_but(self, uids: set[str]) -> None:
        """Frees the room of the pods that went while no watch was open."""
        for uid in self._admitted.keys() - uids:
            self._free(uid)

    def _free(self, uid: str) -> None:
        if uid in self._admitted:
            node, needs = self._admitted.pop(uid)
            self._used[node].subtract(needs)

    def _shortage(self, node: str, needs: Counter[str]) -> str | None:
        def first_lacking(has: Counter[str]) -> str | None:
            # A kubelet overlooks an extended resource that its node does not list.
            checked = (name for name in needs if needs[name] and (name in has or "/" not in name))
            return next((n for n in checked if self._used[node][n] + needs[n] > has[n]), None)

        if node in self._allocatable and not first_lacking(self._allocatable[node]):
            return None
        # The node is new, or may have grown.
        if not (found := self._admin.get("nodes", node)):
            return None
        self._allocatable[node] = _amounts(found["status"].get("allocatable", {}))
        return first_lacking(self._allocatable[node])


def requests(spec: Object) -> Counter[str]:
    """What a stored pod takes from its node, its slot included."""

    def of(holder: Object) -> Counter[str]:
        return _amounts(holder.get("resources", {}).get("requests", {}))

    sidecars, peak = Counter(), Counter()
    for container in spec.get("initContainers", []):
        if container.get("restartPolicy") == "Always":
            sidecars += of(container)
        else:
            peak |= sidecars + of(container)
    total = peak | sum(map(of, spec["containers"]), sidecars)
    return Counter({"pods": Decimal(1), **total, **of(spec)}) + _amounts(spec.get("overhead", {}))


def _amounts(quantities: Mapping[str, str]) -> Counter[str]:
    return Counter({name: _parse(text) for name, text in quantities.items()})
