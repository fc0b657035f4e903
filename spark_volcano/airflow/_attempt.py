"""One try of a task: it finds the job of an earlier try, or submits one."""

from typing import Any, Protocol

from spark_volcano._errors import InputError, SparkVolcanoError
from spark_volcano._gang import marks
from spark_volcano._gang.marks import Object
from spark_volcano._gang.report import Reporter
from spark_volcano._kube.client import UnreachableError
from spark_volcano._kube.resources import POD_GROUPS, PODS
from spark_volcano._launch.client_gang import withdraw
from spark_volcano._launch.client_mode import run_as_client
from spark_volcano._launch.gang import Gang
from spark_volcano._launch.masking import Masked, redactor_of_job
from spark_volcano._launch.signals import Trap
from spark_volcano._launch.spark_submit import SparkSubmit, check_application
from spark_volcano._planner import keys
from spark_volcano._planner.blueprint import plan_job
from spark_volcano._planner.model import Blueprint
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.outcome import Ending, driver_outcome
from spark_volcano._protocol.view import Launch
from spark_volcano._supervisor.driver_log import DriverLog
from spark_volcano._supervisor.result import Result
from spark_volcano._supervisor.supervisor import Interrupted, Supervisor, Until
from spark_volcano._supervisor.teardown import selector
from spark_volcano.airflow._command import Command
from spark_volcano.airflow._handle import Handle

_KEY = "spark_volcano_job"


class Store(Protocol):
    """Airflow's state of one task instance, which its tries share."""

    def get(self, key: str) -> Any: ...
    def set(self, key: str, value: Any) -> None: ...
    def delete(self, key: str) -> None: ...


class Attempt:
    """`max_tries` tells a retry from a cleared task: Airflow raises it at each clearing."""

    def __init__(self, command: Command, store: Store, max_tries: int, log: Reporter) -> None:
        self.command, self._store, self._max_tries = command, store, max_tries
        self._job = command.job
        self.reporter = Masked(log, redactor_of_job(command.job))
        self.handle: Handle | None = None
        self.submitted = False
        self.has_ended = False
        """Whether the earlier job that it took up was already over."""
        self.result: Result | None = None
        """What is known of the job, also when this try fails."""

    def begin(self, *, reattach: bool, defers: bool) -> None:
        """Go on until the job is submitted. If it `defers`, only until it waits for a quota."""
        blueprint = plan_job(self._job)
        if blueprint.settings.on_signal == "detach":
            raise InputError(
                f"{keys.ON_SIGNAL.name}=detach: a task that is killed removes its job. "
                "Set it to cancel."
            )
        if self._take_up_earlier(reattach):
            return
        handle = Handle.of(self._job, blueprint.name)
        if not self._job.cluster_mode:
            self._remember(handle)
            args, env = self.command.args, self.command.env
            self.result = run_as_client(blueprint, args, env, self.reporter, foreground=False)
            return
        check_application(self._job)
        launcher = self._launcher(blueprint)
        gang = Gang(handle.connect(self._job), blueprint, self.reporter)
        self._remember(handle)  # First, so that there is never a job which a retry cannot find.
        self._submit(gang.supervisor(launcher, logs=False), launcher, gang, defers)

    def recall(self) -> None:
        """Know the job that this try began."""
        if saved := self._store.get(_KEY):
            self.handle = Handle.load(saved["job"])

    def take_turn(self) -> None:
        """Submit the job whose place in line the trigger has kept."""
        assert self.handle is not None
        launcher = self._launcher(plan_job(self._job, name=self.handle.name))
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

    def show_log(self) -> None:
        """Of a driver that has ended."""
        if self.handle and (driver := self._driver(self.handle)) and pod_state.has_started(driver):
            DriverLog(self.handle.connect(self._job), driver, self.reporter).drain(
                unless=lambda: False
            )

    def forget(self) -> None:
        """This try reports the job's failure, so the next submits afresh."""
        self._store.delete(_KEY)

    def note_success(self) -> None:
        """A retry still takes this result, but a cleared task has nothing to remove."""
        if saved := self._store.get(_KEY):
            self._store.set(_KEY, saved | {"succeeded": True})

    def remove(self) -> bool:
        """Whether nothing of the job is left."""
        if not self.handle:
            return False
        try:
            if self.handle.remove(self._job):
                self.reporter.notice(f"Job {self.handle.name} is removed.")
        except SparkVolcanoError as error:
            self.reporter.notice(
                f"The job could not be removed: {error} "
                f"Later, run: spark-volcano cancel {self.handle.name} -n {self.handle.namespace}"
            )
            return False
        return True

    def _take_up_earlier(self, reattach: bool) -> bool:
        """If it does not, nothing of the earlier job is left to run beside a new one."""
        if not (saved := self._store.get(_KEY)):
            return False
        self.handle = earlier = Handle.load(saved["job"])
        is_retry = reattach and saved["max_tries"] == self._max_tries and self._job.cluster_mode
        if saved.get("succeeded") and not is_retry:
            return False  # Its cluster may be gone by now.
        if is_retry and (driver := self._driver(earlier)):
            if outcome := driver_outcome(driver):
                self.submitted = self.has_ended = outcome.ending is Ending.EXITED
            # A spark-submit that was cut off may have left its driver without its files.
            elif saved["submitted"] or pod_state.has_started(driver):
                client = earlier.connect(self._job)
                self.submitted = bool(client.get(POD_GROUPS, earlier.namespace, earlier.name))
        if self.submitted:
            state = "has ended" if self.has_ended else "is live"
            self.reporter.notice(f"Job {earlier.name} of an earlier try {state}: reattaching.")
        elif earlier.remove(self._job, wait=True):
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
        assert self.handle is not None
        self.submitted = True
        self._remember(self.handle)

    def _known(self, supervisor: Supervisor) -> Result | None:
        return supervisor.result() if supervisor.has_driver() or not self.result else self.result

    def _remember(self, handle: Handle) -> None:
        self.handle = handle
        saved = {"job": handle.dump(), "max_tries": self._max_tries, "submitted": self.submitted}
        self._store.set(_KEY, saved)

    def _launcher(self, blueprint: Blueprint) -> SparkSubmit:
        return SparkSubmit(self.command.args, self.command.env, blueprint, self.reporter)

    def _supervisor(self, launcher: SparkSubmit | None = None) -> Supervisor:
        assert self.handle is not None
        client, namespace = self.handle.connect(self._job), self.handle.namespace
        return Supervisor(
            client, namespace, self.handle.name, self.reporter, launcher=launcher, logs=not launcher
        )

    def _driver(self, handle: Handle) -> Object | None:
        labels = selector(handle.name, marks.DRIVER)
        return next(iter(handle.connect(self._job).list(PODS, handle.namespace, labels)), None)
