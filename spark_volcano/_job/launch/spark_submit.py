"""Runs spark-submit in cluster mode, just long enough to create the driver."""

import collections
import contextlib
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from spark_volcano._core.report import Reporter
from spark_volcano._errors import InputError
from spark_volcano._kube.client import is_quota_refusal
from spark_volcano._planner.inputs.arguments import parse_arguments, with_conf
from spark_volcano._planner.inputs.installation import find_spark_home
from spark_volcano._planner.model import Job, JobPlan
from spark_volcano._planner.output.render import write_templates
from spark_volcano._protocol.submission import Launch

_WORTH_SHOWING = re.compile(
    r"^Warning:| WARN (?!NativeCodeLoader|Utils: (Your hostname|Set SPARK))"
)
_KEPT_LINES = 200
_GRACE = 5.0


def find_spark_submit(env: Mapping[str, str]) -> Path:
    home = find_spark_home(env)
    if home is None:
        raise InputError("Spark is not installed. Set SPARK_HOME, or: pip install pyspark")
    program = home / "bin" / "spark-submit"
    if not os.access(program, os.X_OK):
        raise InputError(f"There is no program {program}. Point SPARK_HOME at Spark's directory.")
    return program


def check_application(job: Job) -> None:
    """Spark would find this out only once the gang's placeholders exist."""
    resource = job.resource or ""
    is_here = resource.startswith("file:") or not re.match(r"[a-zA-Z][\w+.-]*:", resource)
    uploads = "spark.kubernetes.file.upload.path" in job.conf
    if is_here and not uploads and resource != "spark-internal":
        raise InputError(
            f"The application {resource} is on this machine, where the driver pod cannot read it. "
            "Name a file of the image (local:///PATH) or a URL, or set "
            "spark.kubernetes.file.upload.path."
        )


class SparkSubmit:
    """A `Launcher`. Spark's output is shown when it fails, or with `--verbose`."""

    def __init__(
        self, args: Sequence[str], env: Mapping[str, str], plan: JobPlan, reporter: Reporter
    ) -> None:
        self._args, self._env, self._plan, self._reporter = args, env, plan, reporter
        self._program = find_spark_submit(env)
        self._verbose = bool(parse_arguments(args).values("--verbose"))
        self._state = Launch.READY, 0
        self._process: subprocess.Popen[bytes] | None = None
        self._reader: threading.Thread | None = None
        self._stopping = False

    def start(self, on_end: Callable[[], None]) -> None:
        with contextlib.ExitStack() as stack:
            directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="spark-volcano-"))
            conf = {
                **self._plan.conf,
                **write_templates(self._plan, Path(directory)),
                "spark.kubernetes.submission.waitAppCompletion": "false",
            }
            try:
                # In a session of its own, Ctrl-C cannot cut it off between the pod and its files.
                process = subprocess.Popen(
                    [self._program, *with_conf(self._args, conf)],
                    env=self._env,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
            except OSError as error:
                raise InputError(f"Cannot run {self._program}: {error.strerror}.") from None
            self._process, self._state = process, (Launch.RUNNING, 0)
            self._reader = threading.Thread(
                target=self._await_end, args=(process, stack.pop_all(), on_end), daemon=True
            )
            self._reader.start()

    def state(self) -> tuple[Launch, int]:
        return self._state

    def reset(self) -> None:
        self._state = Launch.READY, 0

    def stop(self) -> None:
        self._stopping = True
        for number in (signal.SIGTERM, signal.SIGKILL):
            if self._process and self._reader and self._reader.is_alive():
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, number)
                self._reader.join(_GRACE)

    def _await_end(
        self,
        process: subprocess.Popen[bytes],
        files: contextlib.ExitStack,
        on_end: Callable[[], None],
    ) -> None:
        unshown: collections.deque[str] = collections.deque(maxlen=_KEPT_LINES)
        over_quota = False
        with files, process:
            for raw in process.stdout or ():
                line = raw.decode(errors="replace").rstrip()
                over_quota |= is_quota_refusal(line) and bool(re.search(r'pods \\?"', line))
                if self._verbose or _WORTH_SHOWING.search(line):
                    self._reporter.notice(line)
                else:
                    unshown.append(line)
        code = process.returncode if process.returncode >= 0 else 128 - process.returncode
        if code and not over_quota and not self._stopping:
            for line in unshown:
                self._reporter.notice(line)
        self._state = (Launch.OVER_QUOTA, 0) if code and over_quota else (Launch.ENDED, code)
        on_end()
