"""One try of a task: it finds the job of an earlier try, or submits one."""

import dataclasses
import functools

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.report import Reporter
from spark_volcano._errors import InputError, SparkVolcanoError
from spark_volcano._kube.client import Client, UnreachableError
from spark_volcano._kube.connection import connect
from spark_volcano._kube.resources import POD_GROUPS, PODS
from spark_volcano._launch.client_gang import withdraw
from spark_volcano._launch.client_mode import run_as_client
from spark_volcano._launch.gang import Gang
from spark_volcano._launch.masking import Masked, redactor_of_job
from spark_volcano._launch.signals import Trap
from spark_volcano._launch.spark_submit import SparkSubmit, check_application
from spark_volcano._planner.build import plan_job
from spark_volcano._planner.inputs import keys
from spark_volcano._planner.model import JobPlan
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.outcome import Ending, driver_outcome
from spark_volcano._protocol.view import Launch
from spark_volcano._supervisor.driver_log import DriverLog
from spark_volcano._supervisor.result import Result
from spark_volcano._supervisor.supervisor import Interrupted, Supervisor, Until
from spark_volcano._supervisor.teardown import remove_job, selector
from spark_volcano.airflow._command import Command
from spark_volcano.airflow._memory import Memory
from spark_volcano.airflow._saved_job import SavedJob


class Attempt:
    def __init__(self, command: Command, memory: Memory, log: Reporter) -> None:
        self.command, self._memory = command, memory
        self._job = command.job
        self._connect = functools.cache(connect)
        self._removed: bool | None = None
        self.reporter = Masked(log, redactor_of_job(command.job))
        self.saved: SavedJob | None = None
        self.submitted = False
        self.has_ended = False
        """Whether the earlier job that it took up was already over."""
        self.result: Result | None = None
        """What is known of the job, also when this try fails."""

    def begin(self, name: str, *, reattach: bool, defers: bool) -> None:
        """Go on until the job is submitted. If it `defers`, only until it waits for a quota."""
        plan = plan_job(self._job, name=name)
        if plan.settings.on_signal == "detach":
            raise InputError(
                f"{keys.ON_SIGNAL.name}=detach: a task that is killed removes its job. "
                "Set it to cancel."
            )
        if self._take_up_earlier(reattach):
            return
        saved = SavedJob.of(self._job, plan.name)
        if not self._job.cluster_mode:
            self._remember(saved)
            args, env = self.command.args, self.command.env
            self.result = run_as_client(plan, args, env, self.reporter, foreground=False)
            return
        check_application(self._job)
        launcher = self._launcher(plan)
        gang = Gang(self._client(saved), plan, self.reporter)
        self._remember(saved)  # First, so that there is never a job which a retry cannot find.
        self._submit(gang.supervisor(launcher, logs=False), launcher, gang, defers)

    def recall(self) -> None:
        """Know the job that this try began."""
        if earlier := self._memory.find(self._job, self._client):
            self.saved = earlier.job

    def take_turn(self) -> None:
        """Submit the job whose place in line the trigger has kept."""
        assert self.saved is not None
        launcher = self._launcher(plan_job(self._job, name=self.saved.name))
        self._submit(self._supervisor(launcher), launcher, None, defers=True)

    def follow(self) -> None:
        supervisor = self._supervisor()
        with Trap(supervisor.interrupt), supervisor:
            try:
                self.result = supervisor.run()
            except Interrupted:
                withdraw(supervisor, self.reporter)
            finally:
                if self.result is None or self.result.exit_code is None:
                    self.result = self._known(supervisor)

    def read_driver(self) -> None:
        """Show the log, and take the last words, of an ended driver whose trigger could not."""
        assert self.saved is not None
        if not (driver := self._driver(self.saved)):
            return
        if pod_state.has_started(driver):
            DriverLog(self._client(self.saved), driver, self.reporter).drain(unless=lambda: False)
        outcome = driver_outcome(driver)
        if self.result and outcome and outcome.ending is Ending.EXITED:
            self.result = dataclasses.replace(self.result, message=outcome.message)

    def forget(self) -> None:
        """This try reports the job's failure, so the next submits afresh."""
        if self.saved:
            self._memory.forget(self.saved, self._client)

    def note_success(self) -> None:
        """A retry still takes this result, but a cleared task has nothing to remove."""
        self._memory.note_success()

    def remove(self) -> bool:
        """Whether nothing of the job is left. It tries once, since that may take minutes."""
        if self._removed is None and (job := self.saved):
            try:
                if remove_job(self._client(job), job.namespace, job.name):
                    self.reporter.notice(f"Job {job.name} is removed.")
                self._removed = True
            except SparkVolcanoError as error:
                self._removed = False
                self.reporter.notice(
                    f"The job could not be removed: {error} "
                    f"Later, run: spark-volcano cancel {job.name} -n {job.namespace}"
                )
        return bool(self._removed)

    def _take_up_earlier(self, reattach: bool) -> bool:
        """If it does not, nothing of the earlier job is left to run beside a new one."""
        if not (found := self._memory.find(self._job, self._client)):
            return False
        self.saved = earlier = found.job
        is_retry = reattach and not found.cleared and self._job.cluster_mode
        if found.succeeded and not is_retry:
            return False  # Its cluster may be gone by now.
        client = self._client(earlier)
        if is_retry and (driver := self._driver(earlier)):
            if outcome := driver_outcome(driver):
                self.submitted = self.has_ended = outcome.ending is Ending.EXITED
            # A spark-submit that was cut off may have left its driver without its files.
            elif found.submitted or pod_state.has_started(driver):
                self.submitted = bool(client.get(POD_GROUPS, earlier.namespace, earlier.name))
        if self.submitted:
            state = "has ended" if self.has_ended else "is live"
            self.reporter.notice(f"Job {earlier.name} of an earlier try {state}: reattaching.")
        elif remove_job(client, earlier.namespace, earlier.name, wait=True):
            self.reporter.notice(f"Job {earlier.name} of an earlier try is removed.")
        return self.submitted

    def _submit(
        self, supervisor: Supervisor, launcher: SparkSubmit, gang: Gang | None, defers: bool
    ) -> None:
        with Trap(supervisor.interrupt), supervisor:
            try:
                if gang:
                    gang.create()
                result = supervisor.run(Until.SUBMITTED, seconds=0 if defers else None)
                if launcher.state()[0] is Launch.READY:
                    return
                if result.exit_code is None:
                    supervisor.run(Until.SUBMITTED)
            except Interrupted:
                withdraw(supervisor, self.reporter)
                return
            except UnreachableError:
                launcher.stop()
                raise
            except BaseException:
                withdraw(supervisor, self.reporter)
                raise
            finally:
                self.result = self._known(supervisor)
        assert self.saved is not None
        self.submitted = True
        self._remember(self.saved)

    def _known(self, supervisor: Supervisor) -> Result | None:
        return supervisor.result() if supervisor.last_driver or not self.result else self.result

    def _remember(self, saved: SavedJob) -> None:
        self.saved = saved
        self._memory.remember(saved, self._client, submitted=self.submitted)

    def _client(self, saved: SavedJob) -> Client:
        return self._connect(saved.access(self._job))

    def _launcher(self, plan: JobPlan) -> SparkSubmit:
        return SparkSubmit(self.command.args, self.command.env, plan, self.reporter)

    def _supervisor(self, launcher: SparkSubmit | None = None) -> Supervisor:
        assert self.saved is not None
        client, namespace = self._client(self.saved), self.saved.namespace
        return Supervisor(
            client, namespace, self.saved.name, self.reporter, launcher=launcher, logs=not launcher
        )

    def _driver(self, saved: SavedJob) -> Object | None:
        labels = selector(saved.name, marks.DRIVER)
        return next(iter(self._client(saved).list(PODS, saved.namespace, labels)), None)
