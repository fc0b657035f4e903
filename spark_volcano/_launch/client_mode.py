"""`submit` in client mode: the driver runs here, and its executors are the gang."""

import contextlib
import tempfile
from collections.abc import Mapping, Sequence

from spark_volcano._core.report import Reporter
from spark_volcano._kube.client import UnreachableError
from spark_volcano._launch.client_driver import ClientDriver
from spark_volcano._launch.client_gang import (
    JOB_VARIABLE,
    REGISTRATION_WAIT,
    ClientGang,
    stay_with,
    withdraw,
)
from spark_volcano._launch.masking import Masked, redactor_of_job
from spark_volcano._launch.signals import Trap
from spark_volcano._launch.spark_submit import find_spark_submit
from spark_volcano._planner.inputs.arguments import SHELLS, parse_arguments, with_conf
from spark_volcano._planner.model import JobPlan
from spark_volcano._planner.output.render import write_templates
from spark_volcano._protocol.outcome import client_outcome
from spark_volcano._supervisor.result import Result
from spark_volcano._supervisor.supervisor import Interrupted, Until

_REGISTERED_SHARE = "spark.scheduler.minRegisteredResourcesRatio"
_SPARKS_SHARE = 0.8
_SCRIPT_OF_SHELL = {"pyspark-shell-main": "pyspark", "sparkr-shell-main": "sparkR"}


def run_as_client(
    plan: JobPlan,
    args: Sequence[str],
    env: Mapping[str, str],
    reporter: Reporter,
    *,
    foreground: bool = True,
) -> Result:
    """In the `foreground` the driver has this process's streams and, once started, its signals.

    Otherwise its output goes to the reporter, and a signal cancels the job.
    """
    masked = Masked(reporter, redactor_of_job(plan.job))
    with masked.errors(), contextlib.ExitStack() as stack:
        gang = ClientGang(plan, masked)
        directory = tempfile.TemporaryDirectory(prefix="spark-volcano-")
        stack.enter_context(directory)
        conf = gang.conf | _hold_the_context(plan) | write_templates(plan, directory.name)
        driver = ClientDriver(
            _command(with_conf(args, conf), env),
            _environment(plan, env),
            None if foreground else masked.output,
        )
        supervisor = gang.supervisor(driver)
        stack.enter_context(Trap(supervisor.interrupt))
        stack.callback(directory.cleanup)  # Before a signal that was held back ends the process.
        stack.enter_context(supervisor)
        try:
            gang.create()
            result = supervisor.run(Until.STARTED)
            if result.exit_code is not None:
                return result
            if foreground:
                stack.enter_context(driver.taking_signals(interactive=_is_shell(args)))
            ended = stay_with(driver, supervisor, masked)
            return ended or supervisor.result(client_outcome(driver.state()[1]))
        except Interrupted:
            masked.progress("cancelling")
            withdraw(supervisor, masked)
            return supervisor.result()
        except UnreachableError:
            driver.stop()
            raise
        except BaseException:
            withdraw(supervisor, masked)
            raise


def _hold_the_context(plan: JobPlan) -> dict[str, str]:
    """Have `SparkContext()` return when the gang is there, and not 30 s into its wait.

    Spark would go on with no executor, and split the first work as if for two cores.
    """
    if not plan.executors or {REGISTRATION_WAIT, _REGISTERED_SHARE} & set(plan.job.conf):
        return {}
    share = _SPARKS_SHARE * plan.executors / plan.initial_executors
    return {REGISTRATION_WAIT: "3650d", _REGISTERED_SHARE: str(share)}


def _command(args: Sequence[str], env: Mapping[str, str]) -> list[str]:
    program = find_spark_submit(env)
    if script := _SCRIPT_OF_SHELL.get(args[0]):
        # It prepares the interpreter, then becomes spark-submit with this same first word.
        return [str(program.with_name(script)), *args[1:]]
    return [str(program), *args]


def _environment(plan: JobPlan, env: Mapping[str, str]) -> dict[str, str]:
    added = {JOB_VARIABLE: plan.name}
    if plan.job.resource == "spark-shell":
        # What bin/spark-shell sets. That script stays as a parent, and would not pass signals on.
        options = f"{env.get('SPARK_SUBMIT_OPTS', '')} -Dscala.usejavacp=true"
        added |= {"SPARK_SUBMIT_OPTS": options, "SPARK_SCALA_SHELL": "1"}
    return {**env, **added}


def _is_shell(args: Sequence[str]) -> bool:
    line = parse_arguments(args)
    return line.resource in SHELLS or (line.last("--class") or "").endswith(".SparkSQLCLIDriver")
