"""`spark-volcano submit`."""

import contextlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from spark_volcano._cli.ending import report_end
from spark_volcano._cli.parser import CommandParser
from spark_volcano._errors import InputError
from spark_volcano._launch.spark_submit import find_spark_submit
from spark_volcano._launch.submit import submit_job
from spark_volcano._planner.inputs import keys
from spark_volcano._planner.inputs.arguments import parse_arguments, passes_through
from spark_volcano._planner.inputs.job import is_kubernetes, read_job


def submit_parser() -> CommandParser:
    """For help and completion: the arguments are read by Spark's rules."""
    return CommandParser(
        "submit",
        "Run the job as one gang, stream the driver's log, and exit with the driver's code. "
        "`spark-volcano plan` takes the same arguments and shows the gang.",
        usage="[spark-submit options] APPLICATION [arguments]",
        epilog=f"The gang is set by --conf {keys.PREFIX}* keys, which "
        "`spark-volcano files keys.md` lists.",
    )


def submit_command(argv: Sequence[str]) -> int:
    if not argv:
        submit_parser().print_help(sys.stderr)
        return InputError.exit_code
    if passes_through(argv):
        if parse_arguments(argv).values("--help"):
            print(submit_parser().format_help(), flush=True)
            with contextlib.suppress(InputError):
                _become_spark_submit(argv)
            return 0
        _become_spark_submit(argv)
    env = dict(os.environ)
    job = read_job(argv, env)
    if not is_kubernetes(job.master) and not any(key.startswith(keys.PREFIX) for key in job.conf):
        _become_spark_submit(argv)  # It asks for no gang, and could have none.
    return report_end(submit_job(job, argv, env))


def _become_spark_submit(argv: Sequence[str]) -> NoReturn:
    program = find_spark_submit(os.environ)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited.
    os.execv(program, [str(program), *argv])
