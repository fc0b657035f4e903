"""Plays the kubelet for nodes that have none. It runs nothing, and it schedules nothing."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from integration.cluster import pod_status
from integration.cluster.admin import STRATEGIC, UNAVAILABLE, ApiError, Object
from integration.cluster.admission import Admission, Rejection
from integration.cluster.control_plane import LOOPBACK, ControlPlane
from integration.cluster.simulated_logs import LogServer

TICK_SECONDS = 0.1


class SimulatedKubelet:
    """Admits and starts bound pods, enforces deadlines, serves logs and completes deletions."""

    def __init__(self, plane: ControlPlane) -> None:
        self._admin = plane.admin
        self._logs = LogServer(plane.admin, plane.certificate, plane.key)
        self._stopped = threading.Event()
        self._changed = threading.Event()
        self._pods: dict[str, Object] = {}
        """The bound pods that may still need a step, by UID."""
        self._lock = threading.Lock()
        self._admission = Admission(plane.admin)
        self._unmounted: set[str] = set()
        """The UIDs of the pods that wait for a Secret."""

    def rejections(self, *namespaces: str) -> list[Rejection]:
        """The pods that were bound to a node without room for them: by default, all so far."""
        found = list(self._admission.rejected.values())
        return [each for each in found if not namespaces or each.namespace in namespaces]

    def release(self, pod: Object) -> Object:
        """Starts a pod that an image whose name starts with `held` has kept waiting."""
        return self._change(pod, lambda now: pod_status.started(now, released=True))

    def end(self, pod: Object, code: int = 0, *, container: str = "", reason: str = "") -> Object:
        """Ends one container, once the pod has started: by default the last, which is Spark's."""
        name = container or pod["spec"]["containers"][-1]["name"]
        return self._change(pod, lambda now: pod_status.container_ended(now, name, code, reason))

    def write_log(self, pod: Object, text: str, *, container: str = "") -> None:
        """Adds lines to a container's log: by default the last container's."""
        self._logs.write(pod, container or pod["spec"]["containers"][-1]["name"], text)

    def evict(self, pod: Object, message: str = "The node was low on resource: memory.") -> Object:
        """Evicts the pod as a kubelet under pressure does: it stays, Failed."""
        return self._change(pod, lambda now: pod_status.evicted(now, message))

    @contextmanager
    def running(self) -> Iterator["SimulatedKubelet"]:
        for loop in (
            self._watch_nodes,
            self._watch_pods,
            self._work,
            self._logs.serve_forever,
        ):
            threading.Thread(target=loop, daemon=True, name="simulated-kubelet").start()
        try:
            yield self
        finally:
            self._stopped.set()
            self._logs.shutdown()
            self._logs.server_close()

    def _watch_nodes(self) -> None:
        while not self._stopped.wait(TICK_SECONDS):
            with suppress(*UNAVAILABLE):
                for event in self._admin.watch("nodes"):
                    if event["type"] == "ERROR":
                        break
                    self._see_node(event["object"], event["type"] == "DELETED")

    def _watch_pods(self) -> None:
        while not self._stopped.wait(TICK_SECONDS):
            with suppress(*UNAVAILABLE):
                pods, changes = self._admin.follow("pods")
                self._admission.forget_all_but({pod["metadata"]["uid"] for pod in pods})
                # A list has no order in time, so the pods that have ended free their room first.
                for pod in sorted(pods, key=pod_status.is_finished, reverse=True):
                    self._see_pod(pod, False)
                for pod, gone in changes:
                    self._see_pod(pod, gone)

    def _see_node(self, node: Object, gone: bool) -> None:
        """Tells the API server where this node's logs are."""
        if not gone and not node["status"].get("addresses"):
            status = {
                "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": self._logs.server_port}},
            }
            name = node["metadata"]["name"]
            self._admin.patch("nodes", name, {"status": status}, subresource="status")

    def _see_pod(self, pod: Object, gone: bool) -> None:
        self._logs.observe(pod, gone)
        self._admission.see(pod, gone)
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
        elif pod_status.is_finished(pod):
            pass
        elif rejection := self._admission.rejected.get(metadata["uid"]):
            self._report(pod, pod_status.rejected(rejection.reason, rejection.message))
        elif (deadline := pod_status.deadline(pod)) and time.time() >= deadline:
            self._report(pod, pod_status.expired(pod))
        elif "startTime" not in pod["status"] or metadata["uid"] in self._unmounted:
            return self._start(pod)
        else:
            return not deadline
        return True

    def _start(self, pod: Object) -> bool:
        """False while a Secret that the pod mounts does not exist."""
        metadata = pod["metadata"]
        secrets = [each["secret"] for each in pod["spec"].get("volumes", []) if "secret" in each]
        mounted = all(
            each.get("optional")
            or self._admin.get("secrets", each["secretName"], metadata["namespace"])
            for each in secrets
        )
        if mounted or "startTime" not in pod["status"]:
            self._report(pod, pod_status.started(pod, mounted=mounted))
        (self._unmounted.discard if mounted else self._unmounted.add)(metadata["uid"])
        return mounted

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
