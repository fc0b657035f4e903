"""`spark-volcano status`."""

import argparse
import itertools
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence

from spark_volcano._backends import BACKENDS, DEFAULT
from spark_volcano._cli.options import Parser, locate, spark_job
from spark_volcano._cli.output import Part, print_json, print_plain
from spark_volcano._core.marks import Object
from spark_volcano._core.quantity import describe, parse_resources
from spark_volcano._core.times import describe_duration
from spark_volcano._diagnosis.findings import enforce
from spark_volcano._diagnosis.preflight import check_volcano
from spark_volcano._job.output.console import is_terminal
from spark_volcano._job.scope import all_namespaces
from spark_volcano._job.status import read_status
from spark_volcano._planner.inputs.adoption import SCHEDULER_KEY

_POLL = 2.0


def status_parser() -> Parser:
    parser = Parser("status", "List the jobs that wait or run, and each queue's use.")
    parser.add_argument("--all", action="store_true", help="also those that ended in the last day")
    parser.add_argument(
        "-w", "--watch", action="store_true", help="keep it current; in a pipe, print each change"
    )
    parser.add_all_namespaces()
    parser.add_json()
    return parser


def status_command(argv: Sequence[str]) -> int:
    flags = status_parser().parse_args(argv)
    job = spark_job(flags)
    client, namespace = locate(flags, job)
    no_volcano = check_volcano(client)
    here: tuple[list[str | None], list[str], str | None] = [namespace], [], None
    scopes, podless, limit = all_namespaces(client, namespace) if flags.all_namespaces else here
    report, notices = read_status(client, scopes, podless, ended=flags.all)
    if no_volcano:
        # With no sign of another scheduler this is the wrong cluster, and "no jobs" would mislead.
        others = [each for each in BACKENDS.values() if each is not DEFAULT]
        is_meant = any(job.conf.get(SCHEDULER_KEY) == each.name for each in others)
        if not (report["jobs"] or is_meant or any(each.is_seen(client) for each in others)):
            enforce(no_volcano, print)
        print("Volcano is not installed here, so it has no jobs or queues.", file=sys.stderr)
    for notice in filter(None, (limit, *notices)):
        print(notice, file=sys.stderr)

    def parts(report: Object) -> list[Part]:
        where = "" if flags.all_namespaces else f" in namespace {namespace}"
        jobs = _jobs_table(report["jobs"], flags) if report["jobs"] else f"No jobs{where}."
        return [jobs] if no_volcano else [jobs, "", _queues_table(report["queues"])]

    reports = _polled(report, lambda: read_status(client, scopes, podless, ended=flags.all)[0])
    if is_terminal(sys.stdout) and not flags.json:
        _on_a_terminal(map(parts, reports), watch=flags.watch)
    elif not flags.watch:
        print_json(report) if flags.json else print_plain(parts(report))
    else:
        for _, alike in itertools.groupby(reports, _without_times):
            report = next(alike)
            print(json.dumps(report)) if flags.json else print_plain([*parts(report), ""])
            sys.stdout.flush()
    return 0


def _polled(first: Object, read: Callable[[], Object]) -> Iterator[Object]:
    """A large cluster is asked less often."""
    report, took = first, 0.0
    while True:
        yield report
        time.sleep(max(_POLL, 4 * took))
        began, report = time.monotonic(), read()
        took = time.monotonic() - began


def _on_a_terminal(views: Iterator[list[Part]], *, watch: bool) -> None:
    from spark_volcano._cli import screen

    if not watch:
        screen.print_parts(next(views))
        return
    with screen.live() as show:
        for parts in views:
            show(parts)


def _without_times(report: Object) -> Object:
    return report | {"jobs": [job | {"waitedSeconds": None} for job in report["jobs"]]}


def _jobs_table(jobs: Sequence[Object], flags: argparse.Namespace) -> Part:
    head = ("NAMESPACE", "NAME", "QUEUE", "PHASE", "GANG", "BOUND", "WAITED", "OUTCOME")
    columns = slice(0 if flags.all_namespaces else 1, None if flags.all else -1)
    rows: list[tuple[str, ...]] = [head, *map(_job_row, jobs)]
    rows = [row[columns] for row in rows]
    if any(job["line"] for job in jobs):
        cells = [("PLACE", "BEHIND", "STARTS"), *map(_line_cells, jobs)]
        rows = [(*row, *more) for row, more in zip(rows, cells, strict=True)]
    return rows


def _queues_table(queues: Sequence[Object] | None) -> Part:
    if queues is None:
        return "You may not list queues. `spark-volcano files rbac-cluster.yaml` grants that."
    return [("QUEUE", "STATE", "IN USE", "CAPABILITY"), *map(_queue_row, queues)]


def _job_row(job: Object) -> tuple[str, ...]:
    gang = job["gang"]
    members = f"{'1+' * gang['driver']}{gang['executors']} ({_amounts(gang['resources'])})"
    return (
        *(job[key] for key in ("namespace", "name", "queue", "phase")),
        "?" if job["phase"] == "unreadable" else members,
        "?" if job["podsBound"] is None else str(job["podsBound"]),
        describe_duration(job["waitedSeconds"]),
        (job["outcome"] or "-") + ("" if job["exitCode"] is None else f" ({job['exitCode']})"),
    )


def _line_cells(job: Object) -> tuple[str, str, str]:
    if not (line := job["line"]):
        return "-", "-", "-"
    behind = (line["behind"] or "-").removeprefix(f"{job['namespace']}/")
    return f"{line['position']}/{line['length']}", behind, line["expectedStart"] or "-"


def _queue_row(queue: Object) -> tuple[str, ...]:
    used = {name: amount for name, amount in queue["allocated"].items() if name != "pods"}
    return queue["name"], queue["state"], _amounts(used), _amounts(queue["capability"])


def _amounts(resources: dict[str, str]) -> str:
    return describe(parse_resources(resources)) if resources else "-"
