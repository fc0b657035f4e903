"""When each pod of a namespace was bound, ran and left, as one watch shows it."""

import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from integration.cluster.admin import UNAVAILABLE, Object
from integration.cluster.namespace import Namespace

_YUNIKORN_PLACEHOLDER = "internal.yunikorn.apache.org/placeholder"


@dataclass
class Entry:
    """Times are by `time.monotonic`."""

    pod: Object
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
    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._entries: dict[str, Entry] = {}
        self._signals: dict[str, threading.Event] = defaultdict(threading.Event)
        self.last_bound = time.monotonic()
        threading.Thread(target=self._watch, daemon=True).start()

    def get(self, name: str) -> Entry | None:
        return self._entries.get(name)

    def changes_of(self, application: str) -> threading.Event:
        """Set when a pod of that Spark application changes."""
        return self._signals[application]

    def placeholders(self) -> list[Entry]:
        return [entry for entry in list(self._entries.values()) if entry.is_placeholder]

    def clear(self) -> None:
        self._entries.clear()
        self._signals.clear()
        self.last_bound = time.monotonic()

    def _watch(self) -> None:
        with suppress(*UNAVAILABLE):  # The cluster goes when the benchmark ends.
            while True:
                for event in self._namespace.watch("pods"):
                    if event["type"] != "ERROR":
                        self._see(event["object"], event["type"] == "DELETED")

    def _see(self, pod: Object, deleted: bool) -> None:
        now, phase = time.monotonic(), pod["status"]["phase"]
        entry = self._entries.setdefault(pod["metadata"]["name"], Entry(pod))
        application = pod["metadata"].get("labels", {}).get("spark-app-selector")
        if entry.bound is None and pod["spec"].get("nodeName"):
            entry.bound = now
            if application or entry.is_placeholder:
                self.last_bound = now
        if entry.running is None and phase == "Running":
            entry.running = now
        if entry.left is None and (deleted or phase in ("Succeeded", "Failed")):
            entry.left = now
        if application:
            self._signals[application].set()
