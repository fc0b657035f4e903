"""The informers behind the reconciler: of one job, of a namespace, or of the cluster."""

import dataclasses
import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from spark_volcano._backends import DEFAULT
from spark_volcano._backends.interface import Backend
from spark_volcano._core import marks
from spark_volcano._core.placement import Node
from spark_volcano._core.views import Key, Pod, PodGroup, driver_among
from spark_volcano._diagnosis import autoscalers, queues
from spark_volcano._kube.client import ApiError, Client
from spark_volcano._kube.informer import Informer
from spark_volcano._kube.resources import NODES, POD_GROUPS, PODS, QUEUES, QUOTAS, Resource
from spark_volcano._protocol.line import held_back_pods
from spark_volcano._protocol.outcome import Outcome, driver_outcome
from spark_volcano._protocol.ownership import is_controller
from spark_volcano._protocol.scale_up import fits_in_part
from spark_volcano._protocol.snapshot import Place
from spark_volcano._protocol.state import Group, Stage, read_group
from spark_volcano._protocol.view import Handover, Quota, View

_HANDING_OVER = (Stage.HANDOVER, Stage.STARTING)
_LOOK_AGAIN = 600.0
"""Seconds after which an autoscaler may have been installed."""


@dataclass(slots=True)
class Seen:
    """What this process remembers of a job, beyond the objects that exist now."""

    group: Group | None = None
    driver: Pod | None = None
    ended: Outcome | None = None
    application_id: str | None = None
    bound: dict[str, str] = field(default_factory=dict)
    """The node of each executor that we have bound, until the watch shows it."""
    handover: Handover | None = None
    """What our rights allow. None until this process has had to find out."""
    nomination_refused: float | None = None
    had_placeholders: bool = False
    undone: tuple[object, float] | None = None
    """A step that its owner has not taken, and since when."""
    shows_at: float = 0.0
    """Until then, a controller from which we took a hidden job may take it back."""


def selector(name: str, role: str | None = None) -> str:
    return f"{marks.GROUP_LABEL}={name}" + (f",{marks.ROLE_LABEL}={role}" if role else "")


class Cache:
    """`wake(key)` is called, from any thread, when a job may have a step to take."""

    def __init__(
        self, client: Client, namespace: str | None, wake: Callable[[Key], None], job: str = ""
    ) -> None:
        self._client, self._namespace, self._wake, self.job = client, namespace, wake, job
        self._seen: dict[Key, Seen] = {}
        self._in_stage: dict[Stage, set[Key]] = {stage: set() for stage in Stage}
        self._waiting_in: dict[str, set[Key]] = defaultdict(set)
        self._busy: dict[str, bool] = {}
        self._extra: dict[str, Informer[Any] | None] = {}
        self._may_grow = False, -math.inf
        self.failed = False
        self.line: Mapping[Key, Place] | None = None
        self.use(DEFAULT)

    def use(self, backend: Backend) -> None:
        """Before `start`. A cache has the jobs of one back end."""
        self.backend, namespace, job = backend, self._namespace, self.job
        self.groups: Informer[PodGroup] = self._informer(
            backend.groups,
            namespace,
            self._read_group,
            self._group_changed,
            lambda group: group.key,
            labels="" if job else backend.labels,
            fields=f"metadata.name={job}" if job else "",
        )
        self.pods: Informer[Pod] = self._informer(
            PODS,
            namespace,
            Pod.read,
            self._pod_changed,
            lambda pod: (pod.namespace, pod.job),
            labels=selector(job) if job else backend.labels,
        )

    def start(self) -> None:
        # Pods last: a group that is seen never lacks pods that it had by then.
        self.groups.start()
        self.pods.start()
        if not self.job:
            for kind in ("quotas", "held back", "queues", "cordoned"):
                self._watch(kind, True)

    def stop(self) -> None:
        for informer in filter(None, (self.groups, self.pods, *self._extra.values())):
            informer.stop()

    def keys(self) -> list[Key]:
        return list(self._seen)

    def seen(self, key: Key) -> Seen:
        return self._seen.get(key) or self._seen.setdefault(key, Seen())

    def drop(self, key: Key) -> None:
        """The job is over. A cache of one job keeps what it saw, for the result."""
        if not self.job and not self.groups.get(key):
            self._seen.pop(key, None)

    def quotas(self, namespace: str) -> list[Quota]:
        return self._get("quotas", True, namespace)

    def held_back(self) -> list[Group]:
        return [each for each in self._get("held back", True) if isinstance(each, Group)]

    def may_grow(self) -> bool:
        if (now := self._client.now()) >= self._may_grow[1] + _LOOK_AGAIN:
            self._may_grow = autoscalers.may_grow(self._client), now
        return self._may_grow[0]

    def fail(self) -> None:
        """A watch has failed for good."""
        self.failed = True
        self._wake_stages(Stage)

    def refresh(self, key: Key, *, pods: bool = True) -> None:
        namespace, name = key
        self.groups.refresh(key, namespace, fields=f"metadata.name={name}")
        if pods:
            self.pods.refresh(key, namespace, labels=selector(name))

    def note_refused_nomination(self, key: Key) -> None:
        """The gang's place may rest on it, so the line must hear of it."""
        self.seen(key).nomination_refused = self._client.now()
        self._wake(key)

    def refresh_quotas(self) -> None:
        """Peers first: what one of them has created since then shows in the quota's use."""
        if (peers := self._extra.get("peers")) and (quotas := self._extra.get("quotas")):
            peers.relist()
            quotas.relist()
        elif self.job:
            self._extra.pop("quotas", None)  # There was none. Look again.

    def view(self, key: Key) -> View:
        seen, pods = self.seen(key), self.pods.get(key)
        if seen.bound:
            seen.bound = {p.uid: at for p in pods if not p.node and (at := seen.bound.get(p.uid))}
            pods = [
                dataclasses.replace(p, node=seen.bound[p.uid]) if p.uid in seen.bound else p
                for p in pods
            ]
        group = next((each for each in self.groups.get(key) if isinstance(each, Group)), None)
        driver = driver_among(pods)
        ended = (seen.group.outcome if seen.group else None) or seen.ended
        view = View(self._client.now(), group, pods, ended or driver_outcome(driver))
        if not group:
            return view
        if group.is_bare or len(view.placeholders) >= group.record.executors:
            seen.had_placeholders = not group.is_bare
        return self._with_context(view, group, seen)

    def _with_context(self, view: View, group: Group, seen: Seen) -> View:
        """A cache of one job watches each of these only in the stages that look at it."""
        stage = group.stage
        uses_quota = stage is not Stage.RUNNING if self.job else stage in _HANDING_OVER
        uses_quota |= group.is_adopted and stage in (Stage.QUOTA, Stage.SUBMITTING)
        quotas = self._get("quotas", uses_quota, group.namespace)
        is_held = stage is not Stage.HANDOVER and bool(held_back_pods(view, group))
        by_queue = self._watch("queues", is_held and stage is Stage.QUEUED, group.queue)
        by_peers = is_held and stage is Stage.QUEUED and not by_queue
        listed = self._peers(group, bool(quotas) or by_peers)
        only_watches = bool(self.job) and is_controller(group.owner)
        may_advertise = stage is Stage.QUEUED and not only_watches and fits_in_part(view.pods)
        return dataclasses.replace(
            view,
            quotas=quotas,
            peers=[each for each in listed if quotas and isinstance(each, Group)],
            held_back=[
                each
                for each in self._get("held back", stage is Stage.QUEUED)
                if isinstance(each, Group) and each.key != group.key
            ],
            queue_is_busy=self._busy.get(group.queue, False)
            or (by_peers and any(each.is_placed for each in listed if each.queue == group.queue)),
            has_rivals=self._namespace is not None
            or any(keys for name, keys in list(self._waiting_in.items()) if name != group.queue),
            nodes={node.name: node for node in self._get("cordoned", stage is Stage.HANDOVER)},
            handover=seen.handover or Handover.SWAP,
            line=self.line,
            nomination_refused=seen.nomination_refused,
            had_placeholders=seen.had_placeholders,
            may_grow=may_advertise and self.may_grow(),
        )

    def _peers(self, group: Group, needed: bool) -> list[PodGroup]:
        if self.job:
            return [each for each in self._get("peers", needed) if each.name != group.name]
        keys = self.keys() if needed else ()
        others = (key for key in keys if key[0] == group.namespace and key != group.key)
        return [each for key in others for each in self.groups.get(key)]

    def _get(self, kind: str, needed: bool, key: str | None = None) -> list[Any]:
        informer = self._watch(kind, needed)
        return informer.get(key) if informer and needed else []

    def _watch(self, kind: str, needed: bool, queue: str = "") -> Informer[Any] | None:
        """None if it is not needed, or not allowed."""
        needed = needed and (self.backend.has_controller or kind in ("quotas", "peers"))
        if needed and kind not in self._extra:
            self._extra[kind] = next(filter(None, map(_started, self._choices(kind, queue))), None)
        elif not needed and self.job and (informer := self._extra.get(kind)):
            informer.stop()
            del self._extra[kind]
        return self._extra.get(kind)

    def _choices(self, kind: str, queue: str) -> Iterable[Informer[Any]]:
        """The first that we may list is taken."""
        here, make = self._namespace, self._informer
        if kind == "quotas" and (not self.job or self._client.list_if_allowed(QUOTAS, here)):
            wake = functools.partial(self._wake_stages, _HANDING_OVER)
            yield make(QUOTAS, here, Quota.read, wake, lambda quota: quota.namespace)
        elif kind == "peers":
            wake, backend = functools.partial(self._wake_stages, ()), self.backend
            ours = "" if backend.has_controller else backend.labels  # The line counts any group.
            yield make(backend.groups, here, self._read_group, wake, labels=ours)
        elif kind == "held back":
            wake = functools.partial(self._wake_stages, [Stage.QUEUED])
            for scope in dict.fromkeys((None, here)):
                yield make(POD_GROUPS, scope, read_group, wake, labels=marks.HELD_BACK_LABEL)
        elif kind == "queues":
            one = f"metadata.name={queue}" if self.job else ""
            yield make(QUEUES, None, queues.name_and_use, self._queue_changed, fields=one)
        elif kind == "cordoned":
            wake = functools.partial(self._wake_stages, [Stage.HANDOVER])
            yield make(NODES, None, Node.read, wake, fields="spec.unschedulable=true")

    def _read_group(self, stored: marks.Object) -> PodGroup:
        return self.backend.read_group(stored) or PodGroup.read(stored)

    def _informer(
        self,
        resource: Resource,
        namespace: str | None,
        read: Callable[[marks.Object], Any],
        on_change: Callable[[Any, bool], None],
        index: Callable[[Any], Any] = lambda _: None,
        **selectors: str,
    ) -> Informer[Any]:
        return Informer(
            self._client, resource, namespace, read, on_change, self.fail, index=index, **selectors
        )

    def _wake_stages(self, stages: Iterable[Stage], *_change: object) -> None:
        keys = self.keys() if self.job else [k for s in stages for k in list(self._in_stage[s])]
        for key in keys:
            self._wake(key)

    def _wake_rivals(self, queue: str) -> None:
        for key, seen in list(self._seen.items()):
            if seen.group and seen.group.queue != queue:
                self._wake(key)

    def _queue_changed(self, queue: tuple[str, bool], _deleted: bool) -> None:
        name, busy = queue
        if self._busy.get(name) != busy:
            self._busy[name] = busy
            for key in list(self._waiting_in.get(name, ())):
                self._wake(key)

    def _group_changed(self, group: PodGroup, deleted: bool) -> None:
        key, seen = group.key, self.seen(group.key)
        had_waiting = bool(self._waiting_in.get(group.queue))
        if old := seen.group:
            self._in_stage[old.stage].discard(key)
            self._waiting_in[old.queue].discard(key)
        if isinstance(group, Group):
            seen.group = group
            counts = not deleted and not group.is_bare  # Only the line has news for a bare one.
            if counts:
                self._in_stage[group.stage].add(key)
            if counts and group.stage is Stage.QUEUED:
                self._waiting_in[group.queue].add(key)
                if not had_waiting:  # The others have a new rival.
                    self._wake_rivals(group.queue)
        self._wake(key)

    def _pod_changed(self, pod: Pod, deleted: bool) -> None:
        key = pod.namespace, pod.job or ""
        seen = self.seen(key)
        seen.application_id = pod.application_id or seen.application_id
        seen.ended = seen.ended or self.backend.refusal(pod)
        if pod.role == marks.DRIVER:
            seen.driver = pod
            seen.ended = seen.ended or driver_outcome(pod, deleted=deleted)
        self._wake(key)


def _started(informer: Informer[Any]) -> Informer[Any] | None:
    try:
        return informer.start()
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        return None
