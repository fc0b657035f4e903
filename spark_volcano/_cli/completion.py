"""`spark-volcano completion`. The shell's script asks this program, so it never grows stale."""

import argparse
import shlex
from collections.abc import Iterable, Sequence

from spark_volcano._cli.commands import COMMANDS
from spark_volcano._cli.dispatch import parser_of
from spark_volcano._cli.parser import CommandParser
from spark_volcano._planner.inputs import arguments, keys, typos, values

# With no candidate, each shell completes file names. A key's `=` or `.` gets no space after it.
_SCRIPTS = {
    "bash": """\
_spark_volcano() {
  local IFS=$'\\n' line=${COMP_LINE:0:COMP_POINT}
  # Bash replaces only $2: what follows the last = or : of a word.
  COMPREPLY=($(spark-volcano completion bash --line="$line" --replaces="$2" 2>/dev/null))
  if [[ ${COMPREPLY[0]-} == *[=.] ]]; then compopt -o nospace 2>/dev/null; fi
  return 0
}
complete -o default -F _spark_volcano spark-volcano spark-volcano-submit
""",
    "zsh": """\
_spark_volcano() {
  local line="${(j: :)words[1,CURRENT-1]} $PREFIX"
  local -a found=(${(f)"$(spark-volcano completion zsh --line="$line" 2>/dev/null)"})
  (( $#found )) || { _files; return }
  compadd -S '' -- ${(M)found:#*[=.]}
  compadd -- ${found:#*[=.]}
  return 0
}
compdef _spark_volcano spark-volcano spark-volcano-submit
""",
}
_SPARK_VALUES = {"--deploy-mode": ("client", "cluster")}


def completion_parser() -> CommandParser:
    parser = CommandParser(
        "completion",
        "Print a completion script for the shell's start-up file; zsh needs it after compinit. "
        'For the current shell only: eval "$(spark-volcano completion bash)".',
    )
    parser.add_argument("shell", choices=list(_SCRIPTS))
    for used_by_the_scripts in ("--line", "--replaces"):
        parser.add_argument(used_by_the_scripts, help=argparse.SUPPRESS)
    return parser


def completion_command(argv: Sequence[str]) -> int:
    flags = completion_parser().parse_args(argv)
    if flags.line is None:
        print(_SCRIPTS[flags.shell], end="")
        return 0
    try:
        program, *before, typed = shlex.split(flags.line + "\0")  # The mark keeps an empty word.
    except ValueError:  # Inside quotes.
        return 0
    typed = typed[:-1]
    if program.endswith("-submit"):
        before.insert(0, "submit")
    kept = 0 if flags.replaces is None else len(typed.removesuffix(flags.replaces))
    for word in sorted(set(_candidates(before, typed))):
        if word.startswith(typed):
            print(word[kept:])
    return 0


def _candidates(before: Sequence[str], typed: str) -> Iterable[str]:
    if not before:
        return ("--help", "--version") if typed.startswith("-") else COMMANDS
    name, *given = before
    if name not in COMMANDS:
        return COMMANDS if before == ["help"] else ()
    parser, like_spark = parser_of(name), COMMANDS[name].takes_spark_arguments
    switches, choices = _flags(parser, like_spark)

    def values_of(flag: str, typed: str) -> Iterable[str]:
        return _settings(typed) if flag in ("-c", "--conf") else choices[flag]

    operands, words = 0, iter(given)
    for word in words:
        if word in choices and next(words, None) is None:
            return values_of(word, typed)
        operands += not word.startswith("-")
        if operands and like_spark:
            return ()  # The application's own arguments.
    flag, equals, value = typed.partition("=")
    if equals and flag in choices:
        return (f"{flag}={each}" for each in values_of(flag, value))
    if typed.startswith("-"):
        return (*switches, *choices)
    return [each for action in parser.operands()[operands:] for each in action.choices or ()]


def _flags(parser: CommandParser, like_spark: bool) -> tuple[set[str], dict[str, Iterable[str]]]:
    """The flags that take no value, and those that take one, with its choices."""
    shown = {name: each for name, each in parser.flags().items() if each.help != argparse.SUPPRESS}
    switches = {name for name, each in shown.items() if each.nargs == 0}
    choices = {name: each.choices or () for name, each in shown.items() if each.nargs != 0}
    if like_spark:
        switches |= arguments.SWITCHES
        choices |= {name: _SPARK_VALUES.get(name, ()) for name in ("-c", *arguments.VALUE_OPTIONS)}
    return switches, choices


def _settings(typed: str) -> Iterable[str]:
    name, equals, _ = typed.partition("=")
    if not equals:
        return (*(f"{key}=" for key in typos.WATCHED), *typos.WATCHED_PREFIXES)
    parse = next((key.parse for key in keys.KEYS if key.name == name), str)
    return (f"{name}={word}" for word in values.choices(parse))
