"""When each pod appeared, was bound, ran and left, as one watch shows it."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from integration.cluster.admin import UNAVAILABLE, Admin, Object

_YUNIKORN_PLACEHOLDER = "internal.yunikorn.apache.org/placeholder"


@dataclass
class Entry:
    """Times are by `time.monotonic`."""

    pod: Object
    created: float
    node: str | None = None
    bound: float | None = None
    running: float | None = None
    left: float | None = None

    @property
    def is_placeholder(self) -> bool:
        metadata = self.pod["metadata"]
        ours = metadata.get("labels", {}).get("spark-volcano/role") == "placeholder"
        return ours or _YUNIKORN_PLACEHOLDER in metadata.get("annotations", {})

    def cpu_seconds(self, until: float) -> float:
        """What it held on its node up to then."""
        if self.bound is None:
            return 0.0
        cpu = int(self.pod["spec"]["containers"][0]["resources"]["requests"]["cpu"])
        return cpu * max(0.0, min(self.left or until, until) - self.bound)


class Ledger:
    """Of the pods with those labels that `admin` sees: one namespace's, or all."""

    def __init__(self, admin: Admin, labels: str = "") -> None:
        self._admin, self._labels = admin, labels
        self._entries: dict[str, Entry] = {}
        self.last_bound = time.monotonic()
        threading.Thread(target=self._watch, daemon=True).start()

    def get(self, name: str) -> Entry | None:
        return self._entries.get(name)

    def entries(self) -> list[Entry]:
        return list(self._entries.values())

    def placeholders(self) -> list[Entry]:
        return [entry for entry in self.entries() if entry.is_placeholder]

    def clear(self) -> None:
        self._entries.clear()
        self.last_bound = time.monotonic()

    def _watch(self) -> None:
        with suppress(*UNAVAILABLE):  # The cluster goes when the benchmark ends.
            while True:
                for event in self._admin.watch("pods", labels=self._labels):
                    if event["type"] != "ERROR":
                        self._see(event["object"], event["type"] == "DELETED")

    def _see(self, pod: Object, deleted: bool) -> None:
        now, phase = time.monotonic(), pod["status"]["phase"]
        entry = self._entries.setdefault(pod["metadata"]["name"], Entry(pod, now))
        application = pod["metadata"].get("labels", {}).get("spark-app-selector")
        if entry.bound is None and pod["spec"].get("nodeName"):
            entry.bound, entry.node = now, pod["spec"]["nodeName"]
            if application or entry.is_placeholder:
                self.last_bound = now
        if entry.running is None and phase == "Running":
            entry.running = now
        if entry.left is None and (deleted or phase in ("Succeeded", "Failed")):
            entry.left = now
