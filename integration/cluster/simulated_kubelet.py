"""Plays the kubelet for nodes that have none. It runs nothing, and it schedules nothing."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from integration.cluster import pod_status
from integration.cluster.admin import STRATEGIC, UNAVAILABLE, Admin, ApiError, Object

TICK_SECONDS = 0.1


class SimulatedKubelet:
    """Starts bound pods, enforces their deadlines and completes their deletion."""

    def __init__(self, admin: Admin) -> None:
        self._admin = admin
        self._stopped = threading.Event()
        self._changed = threading.Event()
        self._pods: dict[str, Object] = {}
        """The bound pods that may still need a step, by UID."""
        self._lock = threading.Lock()

    def end(self, pod: Object, code: int = 0, *, container: str = "", reason: str = "") -> Object:
        """Ends one container, once the pod has started: by default the last, which is Spark's."""
        name = container or pod["spec"]["containers"][-1]["name"]
        return self._change(pod, lambda now: pod_status.container_ended(now, name, code, reason))

    def evict(self, pod: Object, message: str = "The node was low on resource: memory.") -> Object:
        """Evicts the pod as a kubelet under pressure does: it stays, Failed."""
        return self._change(pod, lambda now: pod_status.evicted(now, message))

    @contextmanager
    def running(self) -> Iterator["SimulatedKubelet"]:
        for loop in (self._watch, self._work):
            threading.Thread(target=loop, daemon=True, name="simulated-kubelet").start()
        try:
            yield self
        finally:
            self._stopped.set()

    def _watch(self) -> None:
        while not self._stopped.is_set():
            with suppress(*UNAVAILABLE):
                listing = self._admin.request("GET", self._admin.path("pods"))
                for pod in listing["items"]:
                    self._see(pod)
                for event in self._admin.watch("pods", listing["metadata"]["resourceVersion"]):
                    if event["type"] == "ERROR":
                        break
                    self._see(event["object"], gone=event["type"] == "DELETED")
            self._stopped.wait(TICK_SECONDS)

    def _see(self, pod: Object, gone: bool = False) -> None:
        with self._lock:
            if gone:
                self._pods.pop(pod["metadata"]["uid"], None)
            elif pod["spec"].get("nodeName"):
                self._pods[pod["metadata"]["uid"]] = pod
        self._changed.set()

    def _work(self) -> None:
        while not self._stopped.is_set():
            self._changed.wait(TICK_SECONDS)
            self._changed.clear()
            with self._lock:
                pods = list(self._pods.items())
            for uid, pod in pods:
                try:
                    settled = self._step(pod)
                except UNAVAILABLE as error:
                    # After a conflict the watch brings the newer pod; anything else is retried.
                    settled = isinstance(error, ApiError) and error.status in (404, 409)
                with self._lock:
                    if settled and self._pods.get(uid) is pod:
                        del self._pods[uid]

    def _step(self, pod: Object) -> bool:
        """Does what is due. False when the pod needs another look even if it does not change."""
        metadata = pod["metadata"]
        if "deletionTimestamp" in metadata:
            if not pod_status.is_finished(pod):
                self._report(pod, pod_status.killed(pod))
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
            self._admin.request("DELETE", self._path(pod), options)
        elif "startTime" not in pod["status"] and not pod_status.is_finished(pod):
            self._report(pod, pod_status.started(pod))
        elif deadline := pod_status.deadline(pod):
            if time.time() < deadline:
                return False
            self._report(pod, pod_status.expired(pod))
        return True

    def _change(self, pod: Object, status_of: Callable[[Object], Object]) -> Object:
        def attempt() -> Object | None:
            current = self._admin.request("GET", self._path(pod))
            if "startTime" not in current["status"]:
                return None
            try:
                return self._report(current, status_of(current))
            except ApiError as error:
                if error.status != 409:
                    raise
                return None

        return self._admin.wait(attempt, f"pod {pod['metadata']['name']} to start")

    def _report(self, pod: Object, status: Object) -> Object:
        patch = {"metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]}}
        path = f"{self._path(pod)}/status"
        return self._admin.request("PATCH", path, {**patch, "status": status}, STRATEGIC)

    def _path(self, pod: Object) -> str:
        return self._admin.path("pods", pod["metadata"]["name"], pod["metadata"]["namespace"])
