"""Watches one job, and shows it as a view."""

import functools
import queue
import time
from collections.abc import Iterator

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._diagnosis.permissions import check_rights
from spark_volcano._kube.client import ApiError, Client
from spark_volcano._kube.resources import POD_GROUPS, PODS, QUOTAS
from spark_volcano._kube.watch import Mirror
from spark_volcano._protocol import fair_share, pod_state
from spark_volcano._protocol.outcome import Outcome, driver_outcome
from spark_volcano._protocol.record import Group, Stage, read_groups
from spark_volcano._protocol.view import Launch, View

_GATHER_PER_POD, _LONGEST_GATHER = 0.00005, 0.25
"""Seconds in which changes gather. A decision reads every pod, so a large gang makes fewer."""


class Observer:
    def __init__(self, client: Client, namespace: str, name: str) -> None:
        self._client, self._namespace, self._name = client, namespace, name
        # Unlike an Event, a SimpleQueue may be used from a signal handler.
        self._changes: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._ended: Outcome | None = None
        self._quotas: Mirror | None = None
        self._peers: Mirror | None = None
        self._others: Mirror | None = None
        self._others_selector: str | None = None
        self._asked_for_quotas = False
        self.last_driver: Object | None = None
        self.application_id: str | None = None
        self.group = Mirror(
            client, POD_GROUPS, namespace, fields=f"metadata.name={name}", on_change=self._changed
        )
        self.pods = Mirror(
            client,
            PODS,
            namespace,
            labels=f"{marks.GROUP_LABEL}={name}",
            on_change=self._pod_changed,
            trim=_trim_pod,
        )

    def start(self) -> None:
        self.group.start()
        self.pods.start()

    def stop(self) -> None:
        for mirror in self._mirrors():
            mirror.stop()

    def refresh(self) -> None:
        for mirror in self._mirrors():
            mirror.refresh()

    def refresh_quotas(self) -> None:
        """Claims first: a claim that has become pods since then shows in the quota's use."""
        if self._peers and self._quotas:
            self._peers.refresh()
            self._quotas.refresh()

    def expect_quotas(self) -> None:
        """A quota refused something, so look again if there was none at first."""
        self._asked_for_quotas = self._quotas is not None

    def view(self, launch: Launch, launch_code: int, *, takes_turns: bool) -> View:
        stored = self.group.objects()
        group = Group.read(stored[0]) if stored else None
        self._track_quotas(needed=group is not None and group.stage is not Stage.RUNNING)
        peers = read_groups(self._peers.objects()) if self._peers else []
        self._track_others(fair_share.others_selector(group) if takes_turns else None)
        others = read_groups(self._others.objects()) if self._others else []
        return View(
            now=self._client.now(),
            group=group,
            pods=self.pods.objects(),
            ended=self._ended,
            launch=launch,
            launch_code=launch_code,
            quotas=self._quotas.objects() if self._quotas else [],
            peers=[peer for peer in peers if peer.name != self._name],
            others=[each for each in others if each.name != self._name],
        )

    def wake(self) -> None:
        self._changes.put(None)

    def wait(self, until: float | None) -> None:
        """Return after a change, or at that time."""
        try:
            self._changes.get(timeout=None if until is None else max(0, until - self._client.now()))
            time.sleep(min(_GATHER_PER_POD * len(self.pods.objects()), _LONGEST_GATHER))
            while True:
                self._changes.get_nowait()
        except queue.Empty:
            return

    @functools.cached_property
    def _widest_scope(self) -> str | None:
        """All namespaces if we may watch them, else this one."""
        rights = {f"{POD_GROUPS.plural}.{POD_GROUPS.api_group}": ("list", "watch")}
        return self._namespace if any(check_rights(self._client, "", rights)) else None

    def _track_others(self, labels: str | None) -> None:
        if self._others and labels != self._others_selector:
            self._others.stop()
            self._others = None
        if labels and not self._others:
            self._others_selector = labels
            self._others = Mirror(
                self._client, POD_GROUPS, self._widest_scope, labels=labels, on_change=self._changed
            ).start()

    def _track_quotas(self, needed: bool) -> None:
        if not needed and self._quotas and self._peers:
            self._quotas.stop()
            self._peers.stop()
            self._quotas = self._peers = None
        if not needed or self._asked_for_quotas:
            return
        self._asked_for_quotas = True
        client, namespace = self._client, self._namespace
        try:
            if not client.list(QUOTAS, namespace):
                return
        except ApiError as error:
            if error.status != 403:
                raise
            return  # Preflight says so. A refusal then leads to a back-off at random.
        self._peers = Mirror(
            client, POD_GROUPS, namespace, labels=marks.GROUP_LABEL, on_change=self._changed
        ).start()
        self._quotas = Mirror(client, QUOTAS, namespace, on_change=self._changed).start()

    def _mirrors(self) -> Iterator[Mirror]:
        return filter(None, (self.group, self.pods, self._peers, self._quotas, self._others))

    def _changed(self, _object: Object, _deleted: bool) -> None:
        self.wake()

    def _pod_changed(self, pod: Object, deleted: bool) -> None:
        if pod and (application_id := pod["metadata"]["labels"].get("spark-app-selector")):
            self.application_id = application_id
        if pod and pod_state.role(pod) == marks.DRIVER:
            self.last_driver = pod
            self._ended = self._ended or driver_outcome(pod, deleted=deleted)
        self.wake()


def _trim_pod(pod: Object) -> None:
    """A gang may have thousands of pods, and most of each is its environment and volumes."""
    spec = pod["spec"]
    spec.pop("volumes", None)
    for container in spec["containers"] + (spec.get("initContainers") or []):
        for key in container.keys() - {"name", "resources", "restartPolicy"}:
            del container[key]
