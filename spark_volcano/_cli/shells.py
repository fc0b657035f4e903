"""`spark-volcano pyspark`, `sql` and `shell`: `submit`, with what Spark's own scripts add."""

import functools
from collections.abc import Sequence

from spark_volcano._cli.parser import CommandParser
from spark_volcano._cli.submit import submit_command
from spark_volcano._errors import InputError
from spark_volcano._planner.inputs.arguments import parse_arguments

_SHELLS = {
    "pyspark": ("pyspark", ["pyspark-shell-main"]),
    "shell": ("spark-shell", ["--class", "org.apache.spark.repl.Main"]),
    "sql": ("spark-sql", ["--class", "org.apache.spark.sql.hive.thriftserver.SparkSQLCLIDriver"]),
}


def _parser(command: str) -> CommandParser:
    script = _SHELLS[command][0]
    return CommandParser(
        command,
        f"Run {script} here, with its executors as one gang. It is always in client mode.",
        usage=f"[{script} options]",
    )


def _run(command: str, argv: Sequence[str]) -> int:
    script, first = _SHELLS[command]
    line = parse_arguments([*first, *argv])
    if line.values("--help"):
        print(_parser(command).format_help())
        return 0
    if (line.last("--deploy-mode") or line.conf().get("spark.submit.deployMode")) == "cluster":
        raise InputError(f"{script} runs its driver here. Remove the deploy mode cluster.")
    # It wins over a default of cluster mode, which is meant for jobs.
    return submit_command([*first, "--deploy-mode", "client", *argv])


pyspark_parser, shell_parser, sql_parser = (functools.partial(_parser, each) for each in _SHELLS)
pyspark_command, shell_command, sql_command = (functools.partial(_run, each) for each in _SHELLS)
