"""The `spark-volcano` command: finds the subcommand, and turns errors into an exit status."""

import contextlib
import difflib
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

from spark_volcano._errors import InputError, SparkVolcanoError

# Each command's module is imported only when it runs.
_COMMANDS = {
    "submit": ("submit", "run a job as one gang; takes spark-submit's arguments"),
    "plan": ("plan", "show a job's gang and how it was sized, with no cluster"),
    "render": ("plan", "write the files that register a gang for plain spark-submit"),
    "status": ("status", "list jobs, and each queue's use"),
    "explain": ("jobs", "say why a job waits"),
    "attach": ("jobs", "follow a job that was submitted earlier, and exit with its code"),
    "cancel": ("jobs", "remove a job: its driver, executors and group"),
    "gc": ("gc", "remove what abandoned jobs left"),
    "doctor": ("doctor", "check that the cluster can run a job"),
    "gang": ("gang", "give Ray, MPI, Trainer, Volcano Job or SparkApplication the right gang"),
}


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


def silence_stdout() -> None:
    """Its reader has gone, and Python would complain of that at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch(argv: list[str]) -> int:
    name = argv[0] if argv else ""
    if name in ("-h", "--help", "help", ""):
        print(_usage(), file=sys.stdout if name else sys.stderr)
        return 0 if name else InputError.exit_code
    if name == "--version":
        from importlib.metadata import version

        print(f"spark-volcano {version('spark-volcano')}")
        return 0
    if name not in _COMMANDS:
        if name.startswith("-"):
            raise InputError("The command comes first, as in `spark-volcano submit ARGS`.")
        likely = difflib.get_close_matches(name, _COMMANDS, 1)
        fix = f"Did you mean {likely[0]}?" if likely else "See `spark-volcano --help`."
        raise InputError(f"There is no command {name}. {fix}")
    module = importlib.import_module(f"spark_volcano._cli.{_COMMANDS[name][0]}")
    return int(getattr(module, f"{name}_command")(argv[1:]))


def _usage() -> str:
    commands = "\n".join(f"  {name:<9}{does}" for name, (_, does) in _COMMANDS.items())
    return (
        "usage: spark-volcano COMMAND [ARGS]\n\n"
        "Gang scheduling for Spark on Kubernetes: a job starts whole, or waits holding nothing.\n\n"
        f"{commands}\n\nEach command takes --help."
    )


def _exit_on_signal(number: int, _frame: FrameType | None) -> NoReturn:
    sys.exit(128 + number)
