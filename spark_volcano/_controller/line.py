"""Keeps a snapshot of the whole cluster current, and orders the line from it."""

import dataclasses
import logging
import threading
from collections.abc import Callable
from typing import Any

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.placement import Node
from spark_volcano._core.views import Key
from spark_volcano._diagnosis import autoscalers, queues
from spark_volcano._diagnosis.permissions import check_rights
from spark_volcano._errors import WRONG_SHAPE, ClusterError
from spark_volcano._kube.client import ApiError, Client
from spark_volcano._kube.informer import Informer
from spark_volcano._kube.resources import EVENTS, NODES, PODS, QUEUES, Resource
from spark_volcano._protocol import line
from spark_volcano._protocol.census import Census, OtherPod, Terms, holder
from spark_volcano._protocol.order import BUYING, order
from spark_volcano._protocol.room import Amounts, Room, account, amounts_of, take
from spark_volcano._protocol.snapshot import Cluster, Gang, HeldBack, Holder, Queue, Snapshot
from spark_volcano._protocol.state import Group, Stage
from spark_volcano._protocol.view import View
from spark_volcano._reconciler.cache import Cache

KEY: Key = ("", "the line")
"""Its name in the work queue."""
TICK = 2.0
"""Seconds between two orders while nothing changes but the time."""

_LOG = logging.getLogger("spark_volcano.controller")
_HAS_ROOM = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"


class Line:
    """`wake(KEY)` asks for `reorder`, and `wake` of a job says that its place has changed."""

    def __init__(
        self,
        client: Client,
        namespace: str | None,
        cache: Cache,
        wake: Callable[[Key], None],
        terms: Terms,
    ) -> None:
        self._client, self._namespace, self._cache = client, namespace, cache
        self._wake, self._terms = wake, terms
        self._informers: dict[Resource, Informer[Any]] = {}
        self._lock = threading.Lock()
        self._touched: set[Key | str] = set()
        """Jobs by their keys, and other pods by their UIDs."""
        self._setting_changed = True
        self._setting: object = None
        self._census = Census((), terms)
        self._cluster = Cluster({}, {}, {}, ())
        self._gangs: dict[Key | str, Gang] = {}
        self._holders: dict[Key | str, Holder] = {}
        self._held_back: list[HeldBack] = []
        self._due = self._rested = self._scaled_up = 0.0
        self._may_grow = False
        self._scale_ups: list[Informer[float]] | None = None

    def start(self) -> None:
        """After the cache. A controller that may not see nodes and queues keeps no line."""
        others = "" if self._namespace else f"!{marks.GROUP_LABEL}"
        scopes = dict.fromkeys((None, self._namespace))
        if not (
            self._watch(NODES, None, Node.read)
            and self._watch(QUEUES, None, _read_queue)
            and any(self._watch(PODS, each, OtherPod.read, others, _HAS_ROOM) for each in scopes)
        ):
            _LOG.warning(
                "Nodes or queues cannot be watched, so no gang is protected from starving and all "
                "wait with their placeholders. Apply `spark-volcano files rbac-cluster.yaml`."
            )
            self.stop()
            return
        self._cache.line = {}
        self.reorder()
        self._wake(KEY)

    def stop(self) -> None:
        for informer in (*self._informers.values(), *(self._scale_ups or ())):
            informer.stop()

    def touch(self, key: Key | str) -> None:
        with self._lock:
            self._touched.add(key)
        self._wake(KEY)

    def reorder(self) -> float | None:
        """Returns when to come back. It takes a third of the time at most."""
        now, last = self._client.now(), self._cache.line
        if last is None:
            self._touched.clear()
            return None
        if now < self._rested:
            return self._rested
        if (changed := self._catch_up(now)) or now >= self._due:
            gangs = list(self._gangs.values())
            if changed and gangs:
                self._look_for_autoscalers()
            cluster = dataclasses.replace(
                self._cluster,
                holders=list(self._holders.values()),
                may_grow=self._may_grow,
                is_growing=now < self._scaled_up + BUYING,
                is_packed=self._terms.packs,
            )
            places = order(Snapshot(now, gangs, self._held_back, cluster, last)) if gangs else {}
            self._cache.line = places
            # Those to hide first, so that Volcano never sees both.
            moved = (key for key, place in places.items() if place != last.get(key))
            for key in sorted(moved, key=lambda key: not places[key].hidden):
                self._wake(key)
            self._due = min([now + TICK, *(each.until for each in self._held_back)])
        self._rested = now + 3 * (self._client.now() - now)
        return self._due if self._gangs else None

    def _look_for_autoscalers(self) -> None:
        """Once there may be one, its Events are watched."""

        def on_event(at: float, _deleted: bool) -> None:
            if at > self._scaled_up:
                self._scaled_up, self._due = at, 0.0
                self._wake(KEY)

        self._may_grow = self._cache.may_grow()
        if not self._may_grow or self._scale_ups is not None:
            return
        self._scale_ups, client = [], self._client
        read, fail = autoscalers.scaled_up_at, self._cache.fail
        try:
            if any(check_rights(client, self._namespace or "", {"events": ("list", "watch")})):
                raise ClusterError("apply `spark-volcano files controller.yaml` again")
            for fields in map("reason={}".format, autoscalers.SCALE_UP_REASONS):
                events = Informer(
                    client, EVENTS, self._namespace, read, on_event, fail, fields=fields
                )
                self._scale_ups.append(events)
                events.start()
        except ClusterError as error:
            _LOG.warning("Scale-ups cannot be watched, so a burst may need several: %s", error)

    def _catch_up(self, now: float) -> bool:
        """Whether anything has changed that bears on the order."""
        with self._lock:
            touched, self._touched = self._touched, set()
            setting_changed, self._setting_changed = self._setting_changed, False
        changed = setting_changed and self._read_the_setting()
        for key in touched | (self._gangs.keys() if changed else set()):
            found = self._find(key, now)
            if found == (self._gangs.get(key) or self._holders.get(key)):
                continue
            changed = True
            self._gangs.pop(key, None)
            if old := self._holders.pop(key, None):
                take(self._cluster.free, old.use, -1)
            if isinstance(found, Gang):
                self._gangs[key] = found
            elif found:
                self._holders[key] = found
                take(self._cluster.free, found.use)
        before, self._held_back = self._held_back, line.held_back(self._cache.held_back(), now)
        return changed or before != self._held_back

    def _read_the_setting(self) -> bool:
        """Whether the nodes or the queues differ in anything that counts."""
        nodes = sorted(self._informers[NODES].get(), key=lambda node: node.name)
        listed = dict(filter(None, self._informers[QUEUES].get()))
        if (nodes, listed) == self._setting:
            return False
        self._setting, self._census = (nodes, listed), Census(nodes, self._terms)
        sizes = {node.name: amounts_of(node.allocatable) for node in nodes}
        free: Room = {name: dict(size) for name, size in sizes.items()}
        free |= {account(name): dict(limit) for name, (_, limit) in listed.items()}
        for each in self._holders.values():
            take(free, each.use)
        self._cluster = Cluster(sizes, {name: each for name, (each, _) in listed.items()}, free, ())
        return True

    def _find(self, key: Key | str, now: float) -> Gang | Holder | None:
        try:
            return self._other(key) if isinstance(key, str) else self._job(key, now)
        except WRONG_SHAPE:  # One edited record must not stop the line for all.
            _LOG.warning("%s is left out of the line: it cannot be read.", key)
            return None

    def _job(self, key: Key, now: float) -> Gang | Holder | None:
        cache, pods = self._cache, self._cache.pods.get(key)
        group = next((each for each in cache.groups.get(key) if isinstance(each, Group)), None)
        if group and line.waits(group, pods):
            quotas, refused = cache.quotas(key[0]), cache.seen(key).nomination_refused
            view = View(now, group, pods, quotas=quotas, nomination_refused=refused)
            return self._census.gang(view, group)
        view = View(now, group, pods)
        # In a swap the room is for a moment neither the placeholder's nor the executor's.
        swaps = group and group.stage is not Stage.QUEUED and view.waiting_executors
        if swaps and (view.with_role(marks.FENCE) or cache.seen(key).bound):
            return self._holders.get(key) or holder(view)
        return holder(view)

    def _other(self, uid: str) -> Holder | None:
        for pod in self._informers[PODS].get(uid):
            if not (pod.is_ours and pod.namespace == self._namespace):
                found: Holder = pod.holder()
                return found
        return None

    def _watch(
        self,
        resource: Resource,
        namespace: str | None,
        read: Callable[[Object], Any],
        labels: str = "",
        fields: str = "",
    ) -> bool:
        def on_change(changed: Any, _deleted: bool) -> None:
            if isinstance(changed, OtherPod):
                self.touch(changed.uid)
            else:
                self._setting_changed = True
                self._wake(KEY)

        informer = self._informers[resource] = Informer(
            self._client,
            resource,
            namespace,
            read,
            on_change,
            self._cache.fail,
            labels=labels,
            fields=fields,
            index=lambda each: each.uid if isinstance(each, OtherPod) else None,
        )
        try:
            informer.start()
        except ApiError as error:
            if error.status != 403:
                raise
            return False
        return True


def _read_queue(stored: Object) -> tuple[str, tuple[Queue, Amounts]] | None:
    """Its name, and its terms with its capability. None unless it is open."""
    spec = stored.get("spec") or {}
    terms = Queue(
        spec.get("weight") or 1, spec.get("priority") or 0, amounts_of(queues.guarantee(stored))
    )
    is_open = queues.state(stored) == "Open"
    return (
        (stored["metadata"]["name"], (terms, amounts_of(queues.capability(stored))))
        if is_open
        else None
    )
