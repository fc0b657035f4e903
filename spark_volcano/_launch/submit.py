"""spark-submit's arguments in, a supervised gang out."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence

from spark_volcano._core.report import Reporter
from spark_volcano._launch.client_mode import run_as_client
from spark_volcano._launch.console import Console
from spark_volcano._launch.follow import follow
from spark_volcano._launch.gang import Gang, connect_as_spark
from spark_volcano._launch.masking import Masked, redactor_of_job
from spark_volcano._launch.spark_submit import SparkSubmit, check_application
from spark_volcano._planner.build import plan_job
from spark_volcano._planner.inputs.job import read_job
from spark_volcano._planner.model import Job, JobPlan
from spark_volcano._planner.output.plan import as_arguments
from spark_volcano._supervisor.result import Result
from spark_volcano._supervisor.supervisor import Until

_CONNECTION_KEY = re.compile(
    r"spark\.kubernetes\.(context|trust\.certificates|authenticate\.submission\.\w+File)"
)


def submit(
    args: Sequence[str | os.PathLike[str]],
    *,
    conf: Mapping[str, object] | None = None,
    env: Mapping[str, str] | None = None,
) -> Result:
    """Run a job as one gang. `args` are spark-submit's own; `conf` adds `--conf` keys last.

    Progress goes to stderr and the driver's log to stdout. A driver that fails is a `Result`
    with its `exit_code`; a job that ends with no result raises a `SparkVolcanoError`.
    """
    words = as_arguments(args, conf)
    env = dict(os.environ if env is None else env)
    return submit_job(read_job(words, env), words, env)


def submit_job(job: Job, args: Sequence[str], env: Mapping[str, str]) -> Result:
    """`job` is what `args` and `env` were read as."""
    plan = plan_job(job)
    if not job.cluster_mode:
        return run_as_client(plan, args, env, Console(live=False))
    with Console() as console:
        return run_in_cluster(plan, args, env, console)


def run_in_cluster(
    plan: JobPlan, args: Sequence[str], env: Mapping[str, str], reporter: Reporter
) -> Result:
    job, settings = plan.job, plan.settings
    masked = Masked(reporter, redactor_of_job(job))
    with masked.errors():
        client = connect_as_spark(job)
        check_application(job)
        launcher = SparkSubmit(args, env, plan, masked)
        gang = Gang(client, plan, masked)
        return follow(
            gang.supervisor(launcher, logs=settings.wait_for_completion),
            masked,
            attach=attach_command(plan),
            until=Until.DONE if settings.wait_for_completion else Until.STARTED,
            detaches=settings.on_signal == "detach",
            create=gang.create,
        )


def attach_command(plan: JobPlan) -> str:
    job = plan.job
    words = [plan.name, "-n", job.namespace, "--master", job.master or ""]
    # Names of files and switches only: a token itself is never printed.
    for key, value in job.conf.items():
        if _CONNECTION_KEY.fullmatch(key):
            words += ["--conf", f"{key}={value}"]
    return shlex.join(["spark-volcano", "attach", *words])
