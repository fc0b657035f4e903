"""Carries out what the protocol decides, and tells the cache at once what came of it."""

import contextlib
import dataclasses
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.views import Key, Pod, PodGroup
from spark_volcano._errors import SparkVolcanoError
from spark_volcano._kube.client import ApiError, Client
from spark_volcano._kube.resources import PODS
from spark_volcano._protocol import quota
from spark_volcano._protocol.outcome import Ending, Outcome
from spark_volcano._protocol.state import Group
from spark_volcano._protocol.steps import Create, Delete, Mark, Nominate, Patch, Swap
from spark_volcano._protocol.view import View
from spark_volcano._reconciler.cache import Cache, selector
from spark_volcano._reconciler.ending import remove_job
from spark_volcano._reconciler.history import History
from spark_volcano._reconciler.swap import Swapper, owned_by

_AT_ONCE = 8
_CREATED_IN_ONE_STEP = 200
_CONFLICT_PAUSE = 0.2
_QUEUE_FULL = {"reason": "QueueFull", "message": ""}
"""With no message, so that it is not taken for Volcano's once the gang is shown again."""


class Actions:
    def __init__(self, client: Client, cache: Cache, *, shared: bool) -> None:
        """A `shared` process has rights beyond those of the people who read what it stores."""
        self._client, self._cache, self._shared = client, cache, shared
        self.history = History(client)

    def take(
        self, view: View, group: Group, action: Patch | Create | Delete | Mark | Nominate | Swap
    ) -> tuple[float, str | None]:
        """Gives the seconds to leave before the next step, and what the user should know."""
        match action:
            case Patch():
                self.patch(group, action)
            case Create(names):
                return self._create(group, names[:_CREATED_IN_ONE_STEP])
            case Delete(pods, fences):
                swapper = Swapper(self._client, self._cache, group)
                with ThreadPoolExecutor(_AT_ONCE) as workers:
                    list(workers.map(swapper.fence, fences))
                self._delete(view, group, pods)
                return 0.0, swapper.notice
            case Mark(pods):
                with ThreadPoolExecutor(_AT_ONCE) as workers:
                    list(workers.map(self._mark, pods))
            case Nominate(changes):
                return 0.0, self._nominate(group, changes)
            case Swap(nodes):
                swapper = Swapper(self._client, self._cache, group)
                return (0.0 if swapper.swap(nodes) else _CONFLICT_PAUSE), swapper.notice
        return 0.0, None

    def patch(self, group: PodGroup, patch: Patch, *, force: bool = False) -> bool:
        """False if the group has gone or, without `force`, has changed since it was seen."""
        metadata: Object = {"uid": group.uid} if force else {"resourceVersion": group.version}
        metadata |= {"annotations": dict(patch.annotations), "labels": dict(patch.labels)}
        metadata |= {"ownerReferences": list(patch.owners)} if patch.owners else {}
        body = {"metadata": metadata} | ({"spec": dict(patch.spec)} if patch.spec else {})
        body |= {"status": {"phase": patch.phase}} if patch.phase else {}
        try:
            resource = self._cache.backend.groups
            self._cache.groups.note(self._client.patch(resource, *group.key, body))
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            self._cache.refresh(group.key, pods=False)
            return False
        return True

    def finish(self, key: Key, view: View, outcome: Outcome) -> Outcome | None:
        """The outcome that stands. None if the group has changed, and must be looked at again."""
        group, seen = view.group, self._cache.seen(key)
        # Only the submitter knows that it was spark-submit which deleted the driver.
        corrects = outcome.ending is Ending.NOT_SUBMITTED
        kept = None if group or corrects else self.history.read(key)
        if kept and outcome.ending is not Ending.EXITED:  # It was ended before, and pods are left.
            outcome = kept.outcome
        if group and outcome.needs_reason:
            with contextlib.suppress(SparkVolcanoError):
                explain = self._cache.backend.explain
                reason = explain(self._client, group, view.pods, discreet=self._shared).message
                outcome = Outcome(outcome.ending, f"{outcome.message} Last reason: {reason}")
        if group and not view.ended:
            # First, so that those who watch learn the cause, and not just that the driver went.
            stored = dataclasses.replace(outcome, message=group.record.masked(outcome.message))
            if not self.patch(group, Patch({marks.OUTCOME_ANNOTATION: json.dumps(stored.dump())})):
                return None
        if seen.group and not kept:
            self.history.keep(
                seen.group, outcome, seen.driver, seen.application_id, replace=corrects
            )
        # With no group, an earlier process has left only the executors that were to stay.
        keeps = not seen.group or (
            seen.group.record.keep_executors and outcome.ending is Ending.EXITED
        )
        remove_job(self._client, key, group, view.pods, keep_executors=keeps, outcome=outcome)
        if group:
            self._cache.groups.forget(group.uid)
        self._cache.drop(key)
        return outcome

    def _create(self, group: Group, names: Sequence[str]) -> tuple[float, str | None]:
        template = group.record.placeholder_pod

        def create(name: str) -> None:
            pod = owned_by(group, template, name)
            self._cache.pods.note(self._client.create(PODS, group.namespace, pod))

        workers = ThreadPoolExecutor(_AT_ONCE)
        try:
            list(workers.map(create, names))
            return 0.0, None
        except ApiError as error:
            if error.status != 409 and not error.over_quota:
                raise
            refusal = error
        finally:
            workers.shutdown(cancel_futures=True)
        if not refusal.over_quota:  # Another process was first, or the old pod is still going.
            self._cache.refresh(group.key)
            return _CONFLICT_PAUSE, None
        patch = quota.back_off(group, self._client.now())
        self.patch(group, patch)
        self._cache.refresh_quotas()
        is_news = not group.quota_retry.pause
        return 0.0, f"A quota refused a placeholder ({refusal}). Trying again later." * is_news

    def _mark(self, pod: Pod) -> None:
        """Volcano may have bound it, and then its verdict must stand."""
        stored = self._client.get(PODS, pod.namespace, pod.name)
        if not stored:
            self._cache.pods.forget(pod.uid)
            return
        conditions = [
            each | _QUEUE_FULL if each.get("reason") == "Unschedulable" else each
            for each in stored["status"].get("conditions") or ()
        ]
        try:
            stored = self._client.patch_status(PODS, stored, {"conditions": conditions})
        except ApiError as error:
            if error.status not in (404, 409):
                raise
        self._cache.pods.note(stored)

    def _nominate(self, group: Group, changes: Sequence[tuple[Pod, str | None]]) -> str | None:
        """A refusal must not keep the gang from being shown, so it is only noted."""

        def nominate(change: tuple[Pod, str | None]) -> str | None:
            pod, node = change
            metadata = {"uid": pod.uid, "annotations": {marks.NOMINATED_ANNOTATION: node}}
            body = {"metadata": metadata, "status": {"nominatedNodeName": node}}
            try:
                stored = self._client.patch(PODS, pod.namespace, pod.name, body, "status")
            except ApiError as error:
                return str(error)
            self._cache.pods.note(stored)
            return None if Pod.read(stored).nominated == node else "a webhook undoes it"

        with ThreadPoolExecutor(_AT_ONCE) as workers:
            errors = zip(changes, workers.map(nominate, changes), strict=True)
            refused = {pod.uid: error for (pod, _), error in errors if error}
        if not refused:
            return None
        self._cache.refresh(group.key)  # A pod that is bound or gone cannot be nominated.
        for pod in self._cache.pods.get(group.key):
            if pod.is_waiting and pod.uid in refused:
                self._cache.note_refused_nomination(group.key)
                return f"Its pods' nominated nodes cannot be changed: {refused[pod.uid]}"
        return None

    def _delete(self, view: View, group: Group, pods: Sequence[Pod]) -> None:
        def delete(pod: Pod) -> None:
            self._client.delete(PODS, pod.namespace, pod.name, uid=pod.uid, grace=0)

        every = {pod.uid for pod in view.placeholders}
        if len(pods) > 1 and {pod.uid for pod in pods} == every:
            labels = selector(group.name, marks.PLACEHOLDER)
            self._client.delete_all(PODS, group.namespace, labels, grace=0)
        else:
            with ThreadPoolExecutor(_AT_ONCE) as workers:
                list(workers.map(delete, pods))
        for pod in pods:
            self._cache.pods.forget(pod.uid)
