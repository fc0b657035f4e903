"""What one test adds to a cluster, and its removal."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from integration.cluster.admin import Admin, Object
from integration.cluster.namespace import Namespace
from integration.install import CHECKOUT


class Scratch:
    def __init__(self, admin: Admin, directory: Path) -> None:
        self._admin = admin
        self._directory = directory
        self._namespaces: list[Namespace] = []
        self._objects: list[Object] = []

    def create(self, obj: Object) -> Object:
        """Creates a cluster-scoped object, such as a priority class, until the test ends."""
        created = self._admin.create(obj)
        self._objects.append(created)
        return created

    def namespace(self, labels: dict[str, str] | None = None, source: Path = CHECKOUT) -> Namespace:
        namespace = Namespace(self._admin, self._directory, labels, source)
        self._namespaces.append(namespace)
        return namespace

    def queue(self, name: str = "", **spec: Any) -> str:
        """Adds an open queue with that spec, such as `capability={"cpu": "4"}`. Gives its name."""
        name = name or f"queue-{secrets.token_hex(3)}"
        self.create(
            {
                "apiVersion": "scheduling.volcano.sh/v1beta1",
                "kind": "Queue",
                "metadata": {"name": name},
                "spec": {"weight": 1, **spec},
            }
        )
        self._admin.wait(lambda: is_open(self._admin, name), f"queue {name} to open", 60)
        return name

    def node(
        self,
        cpu: str | int = 4,
        memory: str = "64Gi",
        *,
        resources: Mapping[str, str | int] | None = None,
        labels: Mapping[str, str] | None = None,
        taints: Sequence[str] = (),
        name: str = "",
    ) -> str:
        """Adds a simulated node and gives its name. A taint reads `key=value:NoSchedule`."""
        name = name or f"node-{secrets.token_hex(3)}"
        amounts = {"cpu": cpu, "memory": memory, "pods": 250, "ephemeral-storage": "1Ti"}
        capacity = {key: str(amount) for key, amount in {**amounts, **(resources or {})}.items()}
        standard = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
        self.create(
            {
                "apiVersion": "v1",
                "kind": "Node",
                "metadata": {"name": name, "labels": {**standard, **(labels or {})}},
                "spec": {"taints": [_parse_taint(taint) for taint in taints]},
                "status": {
                    "capacity": capacity,
                    "allocatable": capacity,
                    "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
                },
            }
        )
        return name

    def remove(self) -> None:
        while self._namespaces:
            self._namespaces.pop().remove()
        while self._objects:
            obj = self._objects.pop()
            self._admin.delete(f"{obj['apiVersion']}/{obj['kind']}", obj["metadata"]["name"])


def is_open(admin: Admin, queue: str) -> bool:
    return bool((admin.get("queues", queue) or {}).get("status", {}).get("state") == "Open")


def _parse_taint(text: str) -> Object:
    pair, _, effect = text.rpartition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}
