"""An ended job's outcome outlasts its group, in a ConfigMap: every submitter may create one."""

import contextlib
import copy
import dataclasses
import json
import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass

from spark_volcano._backends import BACKENDS
from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.views import Key, Pod
from spark_volcano._errors import WRONG_SHAPE
from spark_volcano._kube.client import ApiError, Client, UnreachableError
from spark_volcano._kube.resources import CONFIG_MAPS, QUOTAS
from spark_volcano._protocol.outcome import Outcome
from spark_volcano._protocol.state import Group

KEPT_FOR = 24 * 3600
PRUNE_EVERY = 600.0

_LOG = logging.getLogger(__name__)
_FORMAT = 1
_SUFFIX = "-outcome"
_PATIENCE = 3.0
"""Seconds of retries for a write. A broken webhook for ConfigMaps must not hold up a job's end."""


@dataclass(frozen=True)
class EndedJob:
    namespace: str
    name: str
    outcome: Outcome
    ended: float
    app: str
    queue: str
    cluster_mode: bool
    executors: int
    resources: Mapping[str, str]
    waited: float
    driver_pod: str | None = None
    application_id: str | None = None
    redaction: str | None = None
    mask_log: bool = True


class History:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._pruned: dict[str, tuple[float, bool]] = {}

    def keep(
        self,
        group: Group,
        outcome: Outcome,
        driver: Pod | None,
        application_id: str | None,
        *,
        replace: bool = False,
    ) -> None:
        """The first one stands, unless `replace`. A refusal never keeps the job from ending."""
        now, record = self._client.now(), group.record
        outcome = dataclasses.replace(outcome, message=record.masked(outcome.message))
        job = EndedJob(
            *group.key,
            outcome,
            ended=now,
            app=record.app,
            queue=group.queue,
            cluster_mode=record.cluster_mode,
            executors=record.executors,
            resources=dict(record.min_resources),
            waited=group.time_waited(now),
            driver_pod=driver.name if driver else None,
            application_id=application_id,
            redaction=record.redaction,
            mask_log=record.mask_log,
        )
        self.add(job, group.backend, replace=replace)

    def add(self, job: EndedJob, backend: str = marks.VOLCANO, *, replace: bool = False) -> None:
        # Whoever could not remove old ones adds none.
        if not self.prune(job.namespace) or self._are_counted(job.namespace):
            return
        key, expires = (job.namespace, job.name), int(job.ended + KEPT_FOR)
        stored = dataclasses.asdict(job) | {"format": _FORMAT, "outcome": job.outcome.dump()}
        labels = {marks.GROUP_LABEL: job.name, marks.EXPIRES_LABEL: str(expires)}
        body: Object = {"apiVersion": "v1", "kind": "ConfigMap"}
        body["metadata"] = {"name": job.name + _SUFFIX, "labels": labels}
        body["data"] = {"job": json.dumps(stored)}
        if self._store(key, body, replace):
            # If the whole server is down, this waits for it, or fails the step.
            self._client.get(BACKENDS[backend].groups, *key)
            self._store(key, body, replace)

    def forget(self, key: Key) -> None:
        labels = f"{marks.GROUP_LABEL}={key[1]},{marks.EXPIRES_LABEL}"
        self._client.delete_all(CONFIG_MAPS, key[0], labels)

    def read(self, key: Key) -> EndedJob | None:
        try:
            stored = self._client.get(CONFIG_MAPS, key[0], key[1] + _SUFFIX)
        except ApiError as error:
            if error.status != 403:
                raise
            return None
        return self._load(stored) if stored else None

    def list(self, namespace: str | None) -> list[EndedJob] | None:
        """None if we may not."""
        listed = self._client.list_if_allowed(CONFIG_MAPS, namespace, marks.EXPIRES_LABEL)
        if listed is None:
            return None
        return sorted(filter(None, map(self._load, listed)), key=lambda job: job.ended)

    def prune(self, namespace: str) -> bool:
        """Remove the expired ones, unless that was just done. False if we may not."""
        now = self._client.now()
        last, allowed = self._pruned.get(namespace, (-math.inf, True))
        if now >= last + PRUNE_EVERY:
            try:
                expired = f"{marks.EXPIRES_LABEL}<{int(now)}"
                self._impatient().delete_all(CONFIG_MAPS, namespace, expired)
                allowed = True
            except UnreachableError as error:
                _LOG.info("Old outcomes stay in namespace %s for now: %s", namespace, error)
            except ApiError as error:
                _LOG.info("No outcome is kept in namespace %s: %s", namespace, error)
                allowed = False
            self._pruned[namespace] = now, allowed
        return allowed

    def prune_everywhere(self) -> None:
        """In each namespace in which this process has ended a job."""
        for namespace in tuple(self._pruned):
            self.prune(namespace)

    def namespaces(self) -> set[str]:
        """Those that keep an outcome, if we may list them."""
        listed = self._client.list_if_allowed(CONFIG_MAPS, None, marks.EXPIRES_LABEL)
        return {each["metadata"]["namespace"] for each in listed or ()}

    def _store(self, key: Key, body: Object, replace: bool) -> bool:
        """Whether it got no answer."""
        client = self._impatient()
        try:
            (client.apply if replace else client.create)(CONFIG_MAPS, key[0], body)
        except (ApiError, UnreachableError) as error:
            if getattr(error, "status", None) != 409:
                _LOG.info("%s/%s: its outcome cannot be stored: %s", *key, error)
            return isinstance(error, UnreachableError)
        return False

    def _impatient(self) -> Client:
        client = copy.copy(self._client)
        client.patience = min(client.patience, _PATIENCE)
        return client

    def _are_counted(self, namespace: str) -> bool:
        """Outcomes would use up a quota of ConfigMaps, which Spark needs for each job."""
        quotas = self._client.list_if_allowed(QUOTAS, namespace) or ()
        capped = {name for quota in quotas for name in quota["spec"].get("hard") or ()}
        return not capped.isdisjoint(("configmaps", "count/configmaps"))

    def _load(self, stored: Object) -> EndedJob | None:
        with contextlib.suppress(*WRONG_SHAPE):
            metadata, fields = stored["metadata"], json.loads(stored["data"]["job"])
            expired = int(metadata["labels"][marks.EXPIRES_LABEL]) < self._client.now()
            if fields["format"] == _FORMAT and not expired:
                known = {key: fields[key] for key in EndedJob.__dataclass_fields__ if key in fields}
                known |= {"namespace": metadata["namespace"], "ended": float(fields["ended"])}
                known["outcome"] = Outcome.load(fields["outcome"])
                return EndedJob(**known)
        return None
