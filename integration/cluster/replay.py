"""What one watch showed of a namespace's pods, and whether they started as gangs."""

import threading
from contextlib import suppress

from integration.cluster.admin import UNAVAILABLE, Object
from integration.cluster.namespace import Namespace


class Replay:
    def __init__(self, namespace: Namespace) -> None:
        self._changes: list[tuple[Object, bool]] = []
        _, changes = namespace.follow("pods")

        def read() -> None:
            with suppress(*UNAVAILABLE):  # The cluster goes when the tests end.
                for change in changes:
                    self._changes.append(change)

        threading.Thread(target=read, daemon=True).start()

    def bound(self, job: str, role: str) -> list[Object]:
        """Each pod of that role that ever had a node, as it was last seen."""
        found = {
            pod["metadata"]["uid"]: pod
            for pod, _ in self._changes
            if pod["spec"].get("nodeName") and _place(pod) == (job, role)
        }
        return list(found.values())

    def assert_gang(self, job: str, executors: int) -> None:
        """That many placeholders held room before Spark asked for any executor."""
        held = set()
        for pod, _ in self._changes:
            if _place(pod) == (job, "executor"):
                break
            if _place(pod) == (job, "placeholder") and pod["spec"].get("nodeName"):
                held.add(pod["metadata"]["uid"])
        assert len(held) == executors
        assert len(self.bound(job, "executor")) >= executors


def _place(pod: Object) -> tuple[str | None, str | None]:
    labels = pod["metadata"].get("labels", {})
    return labels.get("spark-volcano/group"), labels.get("spark-volcano/role")
