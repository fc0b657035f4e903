"""`spark-volcano plan` and `spark-volcano render`."""

import json
import os
import sys
from collections.abc import Iterable, Sequence

from spark_volcano._cli.parser import CommandParser
from spark_volcano._errors import InputError
from spark_volcano._planner import arguments
from spark_volcano._planner.job import read_job
from spark_volcano._planner.plan import plan
from spark_volcano._planner.redact import Redactor
from spark_volcano._planner.render import render

_JOB = "[spark-submit options] APPLICATION [arguments]"


def plan_parser() -> CommandParser:
    parser = CommandParser(
        "plan",
        "Show the job's gang, and how each figure is reached. Needs no cluster, no master and no "
        "JVM.",
        usage=f"[--json] {_JOB}",
    )
    parser.add_argument(
        "--json",
        action="store_true",
        help="print one object: podGroup, driverTemplate, executorTemplate and conf",
    )
    return parser


def render_parser() -> CommandParser:
    parser = CommandParser(
        "render",
        "Write driver.yaml, executor.yaml, podgroup.yaml and spark.conf for plain spark-submit and "
        "Spark's own Volcano step, and print the command that runs them. That route only gates "
        "admission (admit).",
        usage=f"--out DIR {_JOB}",
    )
    parser.add_argument("--out", metavar="DIR", help="where the files go; it is created if need be")
    return parser


def plan_command(argv: Sequence[str]) -> int:
    own, args = _split(argv, plan_parser())
    if "--help" in own:
        plan_parser().print_help()
        return 0
    planned = plan(args)
    print(json.dumps(planned.to_dict(), indent=2) if "--json" in own else planned, flush=True)
    _tell(planned.notices)
    return 0


def render_command(argv: Sequence[str]) -> int:
    own, args = _split(argv, render_parser())
    if "--help" in own:
        render_parser().print_help()
        return 0
    if not own.get("--out"):
        raise InputError("render needs a directory. Put --out DIR before the application.")
    rendering = render(read_job(args, os.environ), own["--out"])
    written = ", ".join(path.name for path in rendering.files)
    _tell(rendering.notices)
    print(f"Wrote {written} in {own['--out']}. To run the job:", file=sys.stderr)
    print("\n".join(rendering.commands).encode(errors="backslashreplace").decode())
    return 0


def _split(argv: Sequence[str], parser: CommandParser) -> tuple[dict[str, str], list[str]]:
    """The command's own options, from anywhere before the application, and spark-submit's."""
    takes_value = {name: flag.nargs != 0 for name, flag in parser.flags().items() if name != "-h"}
    with Redactor({}, argv).errors():
        own, args = arguments.take_options(argv, takes_value)
        line = arguments.parse_arguments(args) if "--help" not in own else None
    for option in ("--kill", "--status", "--usage-error", "--version"):
        if line and line.values(option):
            raise InputError(f"{option} starts no job, so there is nothing to plan. Remove it.")
    return own, args


def _tell(notices: Iterable[str]) -> None:
    for notice in notices:
        print(f"note: {notice}", file=sys.stderr)
