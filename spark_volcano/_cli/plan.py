"""`spark-volcano plan` and `spark-volcano render`."""

import json
import os
import sys
from collections.abc import Iterable, Sequence

from spark_volcano._errors import InputError
from spark_volcano._planner import arguments
from spark_volcano._planner.job import read_job
from spark_volcano._planner.plan import plan
from spark_volcano._planner.redact import Redactor
from spark_volcano._planner.render import render

_PLAN_HELP = """\
usage: spark-volcano plan [--json] [spark-submit options] APPLICATION [arguments]

Show the job's gang, and how each figure is reached. Needs no cluster, no master and no JVM.

  --json   print one object: podGroup, driverTemplate, executorTemplate and conf

example:
  spark-volcano plan --deploy-mode cluster --num-executors 4 --executor-memory 8g job.py"""

_RENDER_HELP = """\
usage: spark-volcano render --out DIR [spark-submit options] APPLICATION [arguments]

Write driver.yaml, executor.yaml, podgroup.yaml and spark.conf for plain spark-submit and Spark's
own Volcano step, and print the command that runs them. That route only gates admission (admit).

  --out DIR   where the files go; it is created if need be

example:
  spark-volcano render --out gang --deploy-mode cluster --conf spark.volcano.queue=etl job.py"""


def plan_command(argv: Sequence[str]) -> int:
    own, args = _split(argv, {"--json": False})
    if "--help" in own:
        print(_PLAN_HELP)
        return 0
    planned = plan(args)
    print(json.dumps(planned.to_dict(), indent=2) if "--json" in own else planned, flush=True)
    _tell(planned.notices)
    return 0


def render_command(argv: Sequence[str]) -> int:
    own, args = _split(argv, {"--out": True})
    if "--help" in own:
        print(_RENDER_HELP)
        return 0
    if not own.get("--out"):
        raise InputError("render needs a directory. Put --out DIR before the application.")
    rendering = render(read_job(args, os.environ), own["--out"])
    written = ", ".join(path.name for path in rendering.files)
    _tell(rendering.notices)
    print(f"Wrote {written} in {own['--out']}. To run the job:", file=sys.stderr)
    print("\n".join(rendering.commands).encode(errors="backslashreplace").decode())
    return 0


def _split(argv: Sequence[str], takes_value: dict[str, bool]) -> tuple[dict[str, str], list[str]]:
    """The command's own options, from anywhere before the application, and spark-submit's."""
    with Redactor({}, argv).errors():
        own, args = arguments.take_options(argv, takes_value | {"--help": False})
        line = arguments.parse_arguments(args) if "--help" not in own else None
    for option in ("--kill", "--status", "--usage-error", "--version"):
        if line and line.values(option):
            raise InputError(f"{option} starts no job, so there is nothing to plan. Remove it.")
    return own, args


def _tell(notices: Iterable[str]) -> None:
    for notice in notices:
        print(f"note: {notice}", file=sys.stderr)
