"""The loop that every front end shares: look, decide, act."""

import contextlib
import dataclasses
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import Enum

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.report import Reporter
from spark_volcano._errors import ClusterError
from spark_volcano._kube.client import ApiError, Client, UnreachableError
from spark_volcano._kube.resources import POD_GROUPS, PODS
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.decide import back_to_quota, decide, let_go
from spark_volcano._protocol.fair_share import way_back
from spark_volcano._protocol.outcome import Ending, Outcome
from spark_volcano._protocol.record import Group, Record, Stage
from spark_volcano._protocol.view import Finish, Launch, Patch, Place, Release, Start, Step, View
from spark_volcano._supervisor.claimant import Claimant
from spark_volcano._supervisor.driver_log import DriverLog
from spark_volcano._supervisor.launcher import Launcher
from spark_volcano._supervisor.narrator import Narrator
from spark_volcano._supervisor.observer import Observer
from spark_volcano._supervisor.result import Result
from spark_volcano._supervisor.teardown import remove_job, selector

_CREATORS = 8
_IN_FLIGHT = 1.0
"""Seconds in which the last request of a stopped launcher lands."""


class Until(Enum):
    SUBMITTED = "the driver pod exists and owns the group, and spark-submit has ended"
    STARTED = "the gang's executors have their room"
    DONE = "the driver has ended"


class Interrupted(Exception):
    """`interrupt` was called. The job is as it was: `cancel` it, or `detach` from it."""


class Supervisor:
    """Takes one job on from wherever it is. Several may do so at once.

    Use it as a context manager. Only `interrupt` may be called from another thread.
    """

    def __init__(
        self,
        client: Client,
        namespace: str,
        name: str,
        reporter: Reporter,
        *,
        launcher: Launcher | None = None,
        remeasure: Callable[[], Record] | None = None,
        logs: bool = True,
    ) -> None:
        """`remeasure` sizes the job again at its turn, where a full quota refused the dry run."""
        self.namespace, self.name = namespace, name
        self._client, self._reporter = client, reporter
        self._launcher, self._remeasure, self._logs = launcher, remeasure, logs
        self._observer = Observer(client, namespace, name)
        self._narrator = Narrator(client, reporter)
        self._claimant = Claimant(client)
        self._log: DriverLog | None = None
        self._group: Group | None = None
        self._launch = Launch.ELSEWHERE
        self._interrupted = False
        self._refusals = 0
        self._not_before = 0.0
        self._watching = False

    def __enter__(self) -> "Supervisor":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._observer.stop()
        if self._log:
            self._log.close()
        # Nobody may be left to bring back a job that stands aside.
        body = way_back(self._group) if self._group else None
        if body and not isinstance(error, UnreachableError):
            with contextlib.suppress(ClusterError):
                self._client.patch(POD_GROUPS, self.namespace, self.name, body)

    def run(self, until: Until = Until.DONE, *, seconds: float | None = None) -> Result:
        """Go on up to that point, or for that long. A job that ends is removed on the way.

        Raises the error of a job that ended with no result. May be called again.
        """
        stop_at = None if seconds is None else self._client.now() + seconds
        while True:
            if self._interrupted:
                self._interrupted = False
                raise Interrupted
            view, step = self._decide()
            look_at = self._narrator.tell(view, step)
            if isinstance(step.action, Finish):
                return self._finish(view, step.action.outcome)
            held_back = view.now < self._not_before and _takes_quota(view, step)
            if step.action and not held_back:
                self._act(view, step)
            elif _reached(until, view) or (stop_at is not None and view.now >= stop_at):
                return self.result()
            elif (turn := self._claimant.consider(view)).action:
                self._act(view, turn)
            else:
                self._follow_log(view)
                retry_at = self._not_before if held_back else None
                moments = (step.wake_at, turn.wake_at, look_at, stop_at, retry_at)
                self._observer.wait(min((at for at in moments if at is not None), default=None))

    def interrupt(self) -> None:
        """Make `run` raise Interrupted between two steps. Safe in a signal handler."""
        self._interrupted = True
        self._observer.wake()

    def cancel(self) -> None:
        """Remove the job whole, and return when its pods are gone."""
        creating = self.is_submitting()
        self.stop_launcher()
        if creating:
            settled = time.monotonic() + _IN_FLIGHT
            remove_job(self._client, self.namespace, self.name)
            time.sleep(max(0.0, settled - time.monotonic()))
        remove_job(self._client, self.namespace, self.name, wait=True)

    def detach(self) -> None:
        """Leave a submitted job to run on. If another process submitted it, that may be there."""
        while self._launcher and (step := let_go(view := self._view())).action:
            if step.notice:
                self._reporter.notice(step.notice)
            self._act(view, step)

    def is_handing_over(self) -> bool:
        return self._group is not None and self._group.stage in (Stage.HANDOVER, Stage.STARTING)

    def nudge(self, seconds: float) -> None:
        """Take the steps that are due within that time, short of ending the job."""
        stop_at = self._client.now() + seconds
        while self._not_before <= (view := self._view()).now < stop_at:
            step = decide(view)
            if isinstance(step.action, Finish):
                return
            if step.action:
                self._act(view, step)
            elif step.wake_at is not None and step.wake_at < stop_at:
                self._observer.wait(step.wake_at)
            else:
                return

    def stop_launcher(self) -> None:
        if self._launcher:
            self._launcher.stop()

    def is_submitting(self) -> bool:
        return self._launcher is not None and self._launcher.state()[0] is Launch.RUNNING

    def has_started(self) -> bool:
        """Whether the driver's container has run, by what was last seen."""
        driver = self._observer.last_driver
        return driver is not None and pod_state.has_started(driver)

    @property
    def last_driver(self) -> Object | None:
        """As it was last seen, with no request."""
        return self._observer.last_driver

    def result(self, outcome: Outcome | None = None) -> Result:
        driver = self._observer.last_driver
        return Result(
            name=self.name,
            namespace=self.namespace,
            exit_code=outcome.exit_code if outcome else None,
            message=outcome.message if outcome else "",
            driver_pod=pod_state.name(driver) if driver else None,
            application_id=self._observer.application_id,
            queued_seconds=self._group.time_waited(self._client.now()) if self._group else 0.0,
        )

    def _view(self, *, takes_turns: bool = False) -> View:
        if not self._watching:
            self._observer.start()
            self._watching = True
        launch, code = self._launcher.state() if self._launcher else (Launch.ELSEWHERE, 0)
        if launch is not self._launch and launch is Launch.ENDED:
            self._observer.pods.refresh()  # The watch may not have shown the driver yet.
        self._launch = launch
        view = self._observer.view(launch, code, takes_turns=takes_turns)
        self._group = view.group or self._group
        return view

    def _decide(self) -> tuple[View, Step]:
        step = decide(view := self._view(takes_turns=True))
        if isinstance(step.action, Finish) and not view.ended:
            # Groups and pods come by separate watches. Never end a job on a view that lags.
            self._observer.refresh()
            step = decide(view := self._view(takes_turns=True))
        return view, step

    def _act(self, view: View, step: Step) -> None:
        match step.action:
            case Start():
                assert self._launcher is not None
                self._launcher.start(self._observer.wake)
            case Patch(body):
                self._patch(view, self._remeasured(body) if _takes_quota(view, step) else body)
            case Place(pods):
                self._place(view, list(pods))
            case Release(pods):
                if len(pods) == len(view.with_role(marks.PLACEHOLDER)):
                    labels = selector(self.name, marks.PLACEHOLDER)
                    self._client.delete_all(PODS, self.namespace, labels, grace=0)
                else:
                    for pod in pods:
                        name, uid = pod_state.name(pod), pod["metadata"]["uid"]
                        self._client.delete(PODS, self.namespace, name, uid=uid, grace=0)
                self._observer.pods.forget(pods)

    def _remeasured(self, body: Object) -> Object:
        if self._remeasure:
            body["metadata"]["annotations"][marks.RECORD_ANNOTATION] = self._remeasure().dump()
        return body

    def _patch(self, view: View, body: Object) -> None:
        try:
            stored = self._client.patch(POD_GROUPS, self.namespace, self.name, body)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            self._observer.group.refresh()
        else:
            self._observer.group.note(stored)
            self._group = Group.read(stored)
            if view.launch is Launch.OVER_QUOTA and self._launcher:
                self._launcher.reset()
                self._back_off("A quota refused the driver pod")
        if view.launch is Launch.READY:
            self._observer.refresh_quotas()

    def _place(self, view: View, pods: list[Object]) -> None:
        def create(pod: Object) -> None:
            self._observer.pods.note(self._client.create(PODS, self.namespace, pod))

        workers = ThreadPoolExecutor(_CREATORS)
        try:
            for _ in workers.map(create, pods):
                if self._interrupted:
                    return
            return
        except ApiError as error:
            if error.status != 409 and not error.over_quota:
                raise
            refusal = error
        finally:
            workers.shutdown(cancel_futures=True)

        if not refusal.over_quota:  # Another supervisor was first, or the old pod is still going.
            time.sleep(0.2)
            self._observer.pods.refresh()
        elif view.launch is Launch.READY:
            while (view := self._view()).group and view.group.stage is Stage.SUBMITTING:
                self._act(view, back_to_quota(view, view.group))
            self._back_off(f"A quota refused a placeholder ({refusal})")
        else:
            self._back_off(f"A quota refused a placeholder's replacement ({refusal})")

    def _back_off(self, cause: str) -> None:
        """A quota that we cannot read, or a race: jobs that retry at random do not livelock."""
        if not self._refusals:
            self._reporter.notice(f"{cause}. Trying again later.")
        self._refusals += 1
        longest = min(2.0**self._refusals, 30.0)
        self._not_before = self._client.now() + random.uniform(0.25, 1.0) * longest
        self._observer.expect_quotas()

    def _follow_log(self, view: View) -> None:
        if self._logs and not self._log and view.driver and pod_state.has_started(view.driver):
            self._log = DriverLog(self._client, view.driver, self._reporter)

    def _finish(self, view: View, outcome: Outcome) -> Result:
        if outcome.needs_reason and (reason := self._narrator.look(view)):
            outcome = dataclasses.replace(
                outcome, message=f"{outcome.message} Last reason: {reason}"
            )
        self._follow_log(view)
        try:
            if outcome.ending is Ending.EXITED:
                # With the group gone, an earlier supervisor left only what was to stay.
                keep = self._group is None or self._group.record.keep_executors
                remove_job(self._client, self.namespace, self.name, keep_executors=keep)
            else:
                self.cancel()
        except ClusterError as failure:  # The job's result stands.
            self._reporter.notice(f"The job could not be cleared up, so run `gc`: {failure}")
        if self._log and outcome.ending is Ending.EXITED:
            self._log.drain(unless=lambda: self._interrupted)
        if error := outcome.error():
            raise error
        return self.result(outcome)


def _takes_quota(view: View, step: Step) -> bool:
    if isinstance(step.action, Patch) and view.group and view.group.stage is Stage.QUOTA:
        stage = step.action.body["metadata"].get("annotations", {}).get(marks.STAGE_ANNOTATION)
        return bool(stage == Stage.SUBMITTING)
    return isinstance(step.action, Place)


def _reached(until: Until, view: View) -> bool:
    group = view.group
    if group is None or (group.record.cluster_mode and view.launch is Launch.RUNNING):
        return False
    if until is Until.SUBMITTED:
        return group.stage not in (Stage.QUOTA, Stage.SUBMITTING)
    return until is Until.STARTED and group.stage is Stage.RUNNING
