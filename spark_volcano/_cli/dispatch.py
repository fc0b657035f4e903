"""From a command's name to its code. Its module is imported only when it is needed."""

import importlib
from collections.abc import Sequence

from spark_volcano._cli.commands import COMMANDS
from spark_volcano._cli.parser import CommandParser


def run(name: str, argv: Sequence[str]) -> int:
    return int(getattr(_module(name), f"{name}_command")(argv))


def parser_of(name: str) -> CommandParser:
    parser: CommandParser = getattr(_module(name), f"{name}_parser")()
    return parser


def _module(name: str) -> object:
    return importlib.import_module(f"spark_volcano._cli.{COMMANDS[name].module}")
