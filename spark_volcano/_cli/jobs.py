"""The commands that take one job: `explain`, `attach` and `cancel`."""

import argparse
import dataclasses
import shlex
import sys
from collections.abc import Sequence

from spark_volcano._backends import BACKENDS
from spark_volcano._cli.ending import report_end
from spark_volcano._cli.options import Parser, locate
from spark_volcano._cli.output import print_json
from spark_volcano._core.views import driver_among
from spark_volcano._diagnosis.explain import Explanation, explain_unadopted
from spark_volcano._errors import InputError
from spark_volcano._job.handle import JobHandle
from spark_volcano._job.lookup import Found, find_job
from spark_volcano._job.output.console import Console
from spark_volcano._job.output.masking import Masked
from spark_volcano._job.output.ui import SPARK_UI, ui_command
from spark_volcano._kube.client import Client
from spark_volcano._protocol.state import Group
from spark_volcano._reconciler.ending import cancel_job


def explain_parser() -> Parser:
    return _parser("explain", "Say why a job, or any other PodGroup, waits.", reports=True)


def attach_parser() -> Parser:
    description = (
        "Follow a job from wherever it is: finish its handover, stream the driver's log, and exit "
        "with the driver's code. Ctrl-C detaches. For a job that has ended, it gives its outcome."
    )
    return _parser("attach", description, reports=False)


def cancel_parser() -> Parser:
    description = "Remove a job's driver, executors and group. A finished driver pod stays."
    return _parser("cancel", description, reports=True)


def explain_command(argv: Sequence[str]) -> int:
    flags, client, namespace, job = _find(argv, explain_parser())
    if job.group:
        found = BACKENDS[job.group.backend].explain(client, job.group, job.pods)
    elif job.outcome:
        found = Explanation("ended", str(job.outcome))
    elif asking := [pod for pod in job.pods if pod.is_adopted and not pod.job]:
        found = explain_unadopted(client, asking)
    else:
        found = Explanation("abandoned", "its group is gone; `spark-volcano cancel` removes it")
    message = job.redactor.text(found.message)
    if flags.json:
        print_json(
            {"name": job.name, "namespace": namespace, "cause": found.cause, "message": message}
        )
    else:
        print(f"{job.name}: {message}")
        if ui := ui_command(driver_among(job.pods)):
            print(f"{SPARK_UI}{ui}", file=sys.stderr)
    return 0


def attach_command(argv: Sequence[str]) -> int:
    _, client, namespace, job = _find(argv, attach_parser())
    job.require_ours("follow")
    if isinstance(job.group, Group) and not job.group.record.cluster_mode:
        raise InputError(
            f"{job.name} is in client mode: its driver is the process that started it. "
            "Use `status`, `explain` or `cancel`."
        )
    if not job.group and not job.outcome:
        raise InputError(
            f"The group of {job.name} is gone. Remove its pods with `spark-volcano cancel`."
        )
    with Console() as console:
        reporter = Masked(console, job.redactor, log=job.masks_log)
        attach = reporter.text(shlex.join(["spark-volcano", "attach", *argv]))
        handle = JobHandle(client, (namespace, job.name), reporter, attach=attach)
        with reporter.errors(), handle.guard(detaches=True):
            result = handle.wait()
    return report_end(dataclasses.replace(result, message=reporter.text(result.message)))


def cancel_command(argv: Sequence[str]) -> int:
    flags, client, namespace, job = _find(argv, cancel_parser())
    job.require_ours("remove")
    removed = cancel_job(client, (namespace, job.name), wait=True)
    if flags.json:
        print_json({"name": job.name, "namespace": namespace, "removed": removed})
    else:
        print(f"Job {job.name} {'is removed' if removed else 'has already ended'}.")
    return 0


def _parser(command: str, description: str, *, reports: bool) -> Parser:
    parser = Parser(command, description)
    parser.add_job()
    if reports:
        parser.add_json()
    return parser


def _find(argv: Sequence[str], parser: Parser) -> tuple[argparse.Namespace, Client, str, Found]:
    flags = parser.parse_args(argv)
    client, namespace = locate(flags)
    return flags, client, namespace, find_job(client, namespace, flags.name)
