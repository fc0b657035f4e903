"""The commands that take one job: `explain`, `attach` and `cancel`."""

import argparse
import shlex
from collections.abc import Sequence

from spark_volcano._cli.ending import report_end
from spark_volcano._cli.options import Parser, locate
from spark_volcano._cli.output import print_json
from spark_volcano._diagnosis.explain import Explanation, explain
from spark_volcano._errors import InputError
from spark_volcano._kube.client import Client
from spark_volcano._launch.console import Console
from spark_volcano._launch.follow import follow
from spark_volcano._launch.masking import Masked, redactor_of_record
from spark_volcano._operations.lookup import Found, find_job
from spark_volcano._protocol.outcome import driver_outcome
from spark_volcano._protocol.record import Group, Record, read_groups
from spark_volcano._supervisor.supervisor import Supervisor
from spark_volcano._supervisor.teardown import remove_job


def explain_parser() -> Parser:
    return _parser("explain", "Say why a job, or any other PodGroup, waits.", reports=True)


def attach_parser() -> Parser:
    description = (
        "Follow a job from wherever it is: finish its handover, stream the driver's log, and exit "
        "with the driver's code. Ctrl-C detaches."
    )
    return _parser("attach", description, reports=False)


def cancel_parser() -> Parser:
    description = "Remove a job's driver, executors and group. A finished driver pod stays."
    return _parser("cancel", description, reports=True)


def explain_command(argv: Sequence[str]) -> int:
    flags, client, namespace, job = _find(argv, explain_parser())
    if job.group:
        found = explain(client, job.group, job.pods)
    elif job.driver and (outcome := driver_outcome(job.driver)):
        found = Explanation("ended", outcome.message)
    else:
        found = Explanation("abandoned", "its group is gone; `spark-volcano cancel` removes it")
    message = redactor_of_record(_record(job)).text(found.message)
    if flags.json:
        print_json(
            {"name": job.name, "namespace": namespace, "cause": found.cause, "message": message}
        )
    else:
        print(f"{job.name}: {message}")
    return 0


def attach_command(argv: Sequence[str]) -> int:
    _, client, namespace, job = _find(argv, attach_parser())
    job.require_ours("follow")
    record = Group.read(job.group).record if job.group else None
    if record and not record.cluster_mode:
        raise InputError(
            f"{job.name} is in client mode: its driver is the process that started it. "
            "Use `status`, `explain` or `cancel`."
        )
    if not record and not (job.driver and driver_outcome(job.driver)):
        raise InputError(
            f"The group of {job.name} is gone. Remove its pods with `spark-volcano cancel`."
        )
    with Console() as console:
        reporter = Masked(console, redactor_of_record(record))
        with reporter.errors():
            supervisor = Supervisor(client, namespace, job.name, reporter)
            attach = reporter.text(shlex.join(["spark-volcano", "attach", *argv]))
            result = follow(supervisor, reporter, attach=attach, detaches=True)
    return report_end(result)


def cancel_command(argv: Sequence[str]) -> int:
    flags, client, namespace, job = _find(argv, cancel_parser())
    job.require_ours("remove")
    removed = remove_job(client, namespace, job.name, wait=True)
    if flags.json:
        print_json({"name": job.name, "namespace": namespace, "removed": removed})
    else:
        print(f"Job {job.name} {'is removed' if removed else 'has already ended'}.")
    return 0


def _parser(command: str, description: str, *, reports: bool) -> Parser:
    parser = Parser(command, description)
    parser.add_argument("name", metavar="NAME", help="the job's name, or its driver pod's")
    if reports:
        parser.add_json()
    return parser


def _find(argv: Sequence[str], parser: Parser) -> tuple[argparse.Namespace, Client, str, Found]:
    flags = parser.parse_args(argv)
    client, namespace = locate(flags)
    return flags, client, namespace, find_job(client, namespace, flags.name)


def _record(job: Found) -> Record | None:
    return next((group.record for group in read_groups([job.group] if job.group else [])), None)
