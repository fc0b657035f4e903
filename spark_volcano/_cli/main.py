"""The `spark-volcano` command: finds the subcommand, and turns errors into an exit status."""

import contextlib
import signal
import sys
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

from spark_volcano._cli import dispatch
from spark_volcano._cli.commands import COMMANDS
from spark_volcano._cli.output import silence_stdout
from spark_volcano._errors import InputError, SparkVolcanoError
from spark_volcano._text.spelling import closest


def main(argv: Sequence[str] | None = None) -> int:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _exit_on_signal)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # As under nohup.
        signal.signal(signal.SIGHUP, _exit_on_signal)
    try:
        code = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return code
    except SparkVolcanoError as error:
        with contextlib.suppress(OSError):
            print(f"spark-volcano: {error}", file=sys.stderr)
        return error.exit_code
    except BrokenPipeError:
        silence_stdout()
        return 128 + signal.SIGPIPE


def submit_main() -> int:
    """`spark-volcano-submit`, for whatever takes the path of a spark-submit."""
    return main(["submit", *sys.argv[1:]])


def _dispatch(argv: list[str]) -> int:
    if argv[:1] == ["help"] and len(argv) == 2:
        argv = [argv[1], "--help"]
    name = argv[0] if argv else ""
    if name in ("-h", "--help", "help", ""):
        print(_usage(), file=sys.stdout if name else sys.stderr)
        return 0 if name else InputError.exit_code
    if name == "--version":
        from importlib.metadata import version

        print(f"spark-volcano {version('spark-volcano')}")
        return 0
    if name not in COMMANDS:
        if name.startswith("-"):
            raise InputError("The command comes first, as in `spark-volcano submit ARGS`.")
        likely = closest(name, COMMANDS)
        fix = f"Did you mean {likely}?" if likely else "See `spark-volcano --help`."
        raise InputError(f"There is no command {name}. {fix}")
    return dispatch.run(name, argv[1:])


def _usage() -> str:
    listed = "\n".join(f"  {name:<12}{each.summary}" for name, each in COMMANDS.items())
    return (
        "usage: spark-volcano COMMAND [ARGS]\n\n"
        "Gang scheduling for Spark on Kubernetes: a job starts whole, or waits holding nothing.\n\n"
        f"{listed}\n\nEach command takes --help, which has examples. --version prints the version."
    )


def _exit_on_signal(number: int, _frame: FrameType | None) -> NoReturn:
    sys.exit(128 + number)
