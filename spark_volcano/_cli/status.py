"""`spark-volcano status`."""

from collections.abc import Sequence

from spark_volcano._cli.options import Parser, locate
from spark_volcano._cli.output import print_json, print_table
from spark_volcano._core.marks import Object
from spark_volcano._core.quantity import describe, parse_resources
from spark_volcano._diagnosis.findings import enforce
from spark_volcano._diagnosis.preflight import check_volcano
from spark_volcano._operations.status import read_status
from spark_volcano._protocol.record import describe_duration


def status_parser() -> Parser:
    parser = Parser("status", "List the jobs that wait or run, and each queue's use.")
    parser.add_all_namespaces()
    parser.add_json()
    return parser


def status_command(argv: Sequence[str]) -> int:
    flags = status_parser().parse_args(argv)
    client, namespace = locate(flags)
    enforce(check_volcano(client), print)
    report = read_status(client, None if flags.all_namespaces else namespace)
    if flags.json:
        print_json(report)
        return 0
    if report["jobs"]:
        head = ("NAMESPACE", "NAME", "QUEUE", "PHASE", "GANG", "BOUND", "WAITED")
        rows = [head, *map(_job_row, report["jobs"])]
        print_table(rows if flags.all_namespaces else [row[1:] for row in rows])
    else:
        print("No jobs." if flags.all_namespaces else f"No jobs in namespace {namespace}.")
    print()
    if report["queues"] is None:
        print("You may not list queues. `spark-volcano files rbac-cluster.yaml` grants that.")
    else:
        print_table(
            [("QUEUE", "STATE", "IN USE", "CAPABILITY"), *map(_queue_row, report["queues"])]
        )
    return 0


def _job_row(job: Object) -> tuple[str, ...]:
    gang = job["gang"]
    members = f"{'1+' * gang['driver']}{gang['executors']} ({_amounts(gang['resources'])})"
    return (
        *(job[key] for key in ("namespace", "name", "queue", "phase")),
        members,
        str(job["podsBound"]),
        describe_duration(job["waitedSeconds"]),
    )


def _queue_row(queue: Object) -> tuple[str, ...]:
    used = {name: amount for name, amount in queue["allocated"].items() if name != "pods"}
    return queue["name"], queue["state"], _amounts(used), _amounts(queue["capability"])


def _amounts(resources: dict[str, str]) -> str:
    return describe(parse_resources(resources)) if resources else "-"
