"""A local copy of some objects, kept current by a watch that survives faults."""

import contextlib
import json
import math
import threading
import time
from collections.abc import Callable, Iterable

import urllib3

from spark_volcano._core.marks import Object
from spark_volcano._errors import SparkVolcanoError
from spark_volcano._kube.client import ApiError, Client, back_off
from spark_volcano._kube.resources import Resource
from spark_volcano._kube.streams import hang_up, lines

_WATCH_SECONDS = 600
_STARTING_SECONDS = 60
_SILENCE_SECONDS = 90  # Bookmarks come every minute; a longer silence is a dead connection.


class Mirror:
    """`on_change(object, deleted)` is called for every change, in order, from any thread.

    `trim` may drop from each object what the caller will not read.
    When the watch fails for good, `objects` raises, and `on_change` gets an empty object.
    """

    def __init__(
        self,
        client: Client,
        resource: Resource,
        namespace: str | None,
        *,
        labels: str = "",
        fields: str = "",
        on_change: Callable[[Object, bool], None],
        trim: Callable[[Object], None] | None = None,
    ) -> None:
        self._client, self._resource, self._namespace = client, resource, namespace
        self._labels, self._fields = labels, fields
        self._on_change, self._trim = on_change, trim
        self._lock = threading.RLock()
        self._objects: dict[str, Object] = {}
        self._gone_at: dict[str, float] = {}
        self._listed = 0
        self._failure: SparkVolcanoError | None = None
        self._stopped = threading.Event()
        self._response: urllib3.BaseHTTPResponse | None = None

    def start(self) -> "Mirror":
        """Return once the first list is in."""
        version = self.refresh()
        threading.Thread(target=self._follow, args=(version,), daemon=True).start()
        return self

    def stop(self) -> None:
        self._stopped.set()
        hang_up(self._response)

    def objects(self) -> list[Object]:
        with self._lock:
            if self._failure:
                raise self._failure
            return list(self._objects.values())

    def refresh(self) -> str:
        """List now, for a view that is known to be current."""
        items, version = self._client.snapshot(
            self._resource, self._namespace, self._labels, self._fields
        )
        with self._lock:
            if int(version) >= self._listed:
                present = {item["metadata"]["uid"] for item in items}
                absent = [
                    known
                    for uid, known in self._objects.items()
                    if uid not in present and _version(known) <= int(version)
                ]
                self.forget(absent, int(version))
                for item in items:
                    self._store(item)
                self._listed = int(version)
        return version

    def note(self, written: Object) -> None:
        """Take in an object that is newer than the last list, such as the answer to a write."""
        with self._lock:
            if _version(written) > self._listed:
                self._store(written)

    def forget(self, deleted: Iterable[Object], version: float = math.inf) -> None:
        """After that version an object may be back: it may only have lost a selected label."""
        with self._lock:
            for each in deleted:
                uid = each["metadata"]["uid"]
                self._gone_at[uid] = max(version, self._gone_at.get(uid, 0))
                if uid in self._objects and _version(self._objects[uid]) > version:
                    continue
                if self._objects.pop(uid, None):
                    self._on_change(each, True)

    def _store(self, new: Object) -> None:
        uid = new["metadata"]["uid"]
        known = self._objects.get(uid)
        if _version(new) > max(self._gone_at.get(uid, 0), _version(known) if known else 0):
            new["metadata"].pop("managedFields", None)
            if self._trim:
                self._trim(new)
            self._objects[uid] = new
            self._on_change(new, False)

    def _follow(self, version: str | None) -> None:
        pauses = back_off()
        try:
            while not self._stopped.is_set():
                began = time.monotonic()
                version = self._watch(version or self._list_again())
                if time.monotonic() - began > 10:
                    pauses = back_off()
                self._stopped.wait(next(pauses))
        except SparkVolcanoError as error:
            self._failure = error
            self._on_change({}, False)

    def _list_again(self) -> str:
        """A server that is starting refuses for a while what it allowed before."""
        give_up, pauses = time.monotonic() + _STARTING_SECONDS, back_off()
        while True:
            try:
                return self.refresh()
            except ApiError as error:
                passing = error.status in (403, 404) and time.monotonic() < give_up
                if not passing or self._stopped.wait(next(pauses)):
                    raise

    def _watch(self, version: str) -> str | None:
        """Read one watch to its end. Return where to go on from, or None to list again."""
        query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": version,
            "timeoutSeconds": _WATCH_SECONDS,
            "labelSelector": self._labels,
            "fieldSelector": self._fields,
        }
        path = self._resource.path(self._namespace)
        try:
            response = self._response = self._client.open(
                "GET", path, query, stream=True, read_timeout=_SILENCE_SECONDS
            )
        except ApiError as error:
            # A list has the last word.
            if error.status in (403, 404, 410):
                return None
            raise
        # A line that was cut short is a ValueError.
        faults = (urllib3.exceptions.HTTPError, OSError, ValueError)
        with contextlib.closing(response), contextlib.suppress(*faults):
            for line in () if self._stopped.is_set() else lines(response):
                event = json.loads(line)
                if event["type"] == "ERROR":
                    return None
                if event["type"] != "BOOKMARK":
                    self.note(event["object"])
                if event["type"] == "DELETED":
                    self.forget([event["object"]], _version(event["object"]))
                version = event["object"]["metadata"]["resourceVersion"]
        return version


def _version(stored: Object) -> int:
    return int(stored["metadata"]["resourceVersion"])
