"""One session's life: the wait for its gang, and a thread that supervises it to the end."""

import atexit
import os
import re
import tempfile
import threading
import time
from collections.abc import Mapping

from pyspark.sql import SparkSession

from spark_volcano._errors import DriverLostError
from spark_volcano._kube.client import UnreachableError
from spark_volcano._launch.client_gang import REGISTRATION_WAIT, ClientGang, stay_with, withdraw
from spark_volcano._launch.console import Console
from spark_volcano._launch.masking import Masked, redactor_of_job
from spark_volcano._launch.signals import Trap
from spark_volcano._planner.inputs import values
from spark_volcano._planner.inputs.job import conf_of
from spark_volcano._planner.model import JobPlan
from spark_volcano._planner.output.render import write_templates
from spark_volcano._protocol.view import Launch
from spark_volcano._session.driver import SessionDriver
from spark_volcano._session.interrupted import interruptible
from spark_volcano._supervisor.supervisor import Interrupted, Until

_SPARKS_REGISTRATION_WAIT = 30.0
_REMOVAL = 60.0
"""Seconds that a caller waits for the group to go. After that the thread goes on trying alone."""


class _WaitConsole(Console):
    """Shows no progress once the wait is over: it would land in some other cell's output."""

    waiting = True

    def progress(self, text: str) -> None:
        if self.waiting:
            super().progress(text)


class LiveSession:
    """Making one runs preflight, and creates nothing."""

    def __init__(self, plan: JobPlan) -> None:
        self.plan = plan
        self._console = _WaitConsole()
        self._reporter = Masked(self._console, redactor_of_job(plan.job))
        with self._reporter.errors():
            self._registration_wait = conf_of(plan.job).get_or(
                REGISTRATION_WAIT, _milliseconds, _SPARKS_REGISTRATION_WAIT
            )
            self._gang = ClientGang(plan, self._reporter)
        self._turn, self._bound = threading.Event(), threading.Event()
        self._driver = SessionDriver(self._turn.set, self.await_removal)
        self._supervisor = self._gang.supervisor(self._driver)
        self._thread = threading.Thread(target=self._supervise, name="spark-volcano", daemon=True)
        self._error: Exception | None = None
        self._process = os.getpid()
        # Spark reads the template again for each new executor.
        self._directory = tempfile.TemporaryDirectory(prefix="spark-volcano-")

    @property
    def spark(self) -> SparkSession | None:
        """None once it has stopped."""
        return self._driver.spark if self._driver.state()[0] is Launch.RUNNING else None

    def start(self, options: Mapping[str, str]) -> SparkSession:
        trap = Trap(self._supervisor.interrupt)
        ctrl_c = interruptible(self.plan.name, lambda: trap.caught)
        try:
            with ctrl_c, self._reporter.errors(), trap, self._console:
                try:
                    self._wait(options)
                except BaseException:
                    self._supervisor.interrupt()
                    raise
                finally:
                    if not trap.insisted and (trap.caught or not self._is_up()):
                        self.await_removal()
                if not (spark := self.spark) or self._error:
                    raise self._error or DriverLostError(
                        "Spark stopped while its executors were starting. Its log says why."
                    )
        finally:
            self._console.waiting = False
        self._driver.hand_over_ctrl_c()
        atexit.register(self.stop)
        return spark

    def stop(self) -> None:
        if os.getpid() == self._process:  # A fork's exit is not the session's end.
            self._driver.stop()
            self.await_removal()

    def await_removal(self) -> None:
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(_REMOVAL)

    def _is_up(self) -> bool:
        return self._bound.is_set() and self._error is None and self.spark is not None

    def _wait(self, options: Mapping[str, str]) -> None:
        added = self._gang.conf | write_templates(self.plan, self._directory.name)
        # Nothing can interrupt Spark's own wait for executors, so it is done here instead.
        added |= {REGISTRATION_WAIT: "0s", "spark.submit.deployMode": "client"}
        self._gang.create()
        self._thread.start()
        self._turn.wait()
        self._driver.create(options, added)
        self._bound.wait()
        give_up = time.monotonic() + self._registration_wait
        while self._is_up() and time.monotonic() < give_up and not self._driver.has_executors():
            time.sleep(0.1)

    def _supervise(self) -> None:
        supervisor, reporter = self._supervisor, self._reporter
        try:
            with supervisor:
                if supervisor.run(Until.STARTED).exit_code is None:
                    self._bound.set()
                    stay_with(self._driver, supervisor, reporter)
        except Interrupted:
            reporter.progress("cancelling")
            withdraw(supervisor, reporter)
        except Exception as error:
            self._error = error
            if not self._console.waiting:
                reporter.notice(f"The Spark session is stopped. {error}")
            if not isinstance(error, UnreachableError):
                withdraw(supervisor, reporter)
        finally:
            try:
                self._driver.stop()
                self._directory.cleanup()
                atexit.unregister(self.stop)
            finally:
                self._turn.set()
                self._bound.set()


def _milliseconds(text: str) -> float:
    """A time in seconds, from a key whose bare numbers are milliseconds."""
    if text.isdecimal():
        return int(text) / 1000
    return 0.0 if re.fullmatch("0+[a-z]+", text) else values.seconds(text)
