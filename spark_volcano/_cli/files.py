"""`spark-volcano files`: conf/, podtemplates/ and the list of keys, with no checkout at hand."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from spark_volcano._cli.parser import CommandParser

_PACKAGE = Path(__file__).parents[1]
# A wheel has them inside the package (see pyproject.toml), and a checkout beside it.
_ROOT = _PACKAGE / "_files" if (_PACKAGE / "_files").is_dir() else _PACKAGE.parent
_SHIPPED = (
    "conf/*.yaml",
    "conf/*.conf",
    "conf/chart/files/*.yaml",
    "podtemplates/*.yaml",
    "docs/keys.md",
)


def files_parser() -> CommandParser:
    parser = CommandParser(
        "files", "List the files that come with this version, or print one to apply or to edit."
    )
    parser.add_argument(
        "name",
        metavar="NAME",
        nargs="?",
        type=lambda text: Path(text).name,
        choices=list(_shipped()),
        help="as the list shows it",
    )
    return parser


def files_command(argv: Sequence[str]) -> int:
    name, shipped = files_parser().parse_args(argv).name, _shipped()
    if name:
        sys.stdout.buffer.write(shipped[name].read_bytes())
        return 0
    width = max(map(len, shipped))
    for name, path in shipped.items():
        print(f"{name:<{width}}  {_summary(path)}")
    return 0


def _shipped() -> dict[str, Path]:
    return {path.name: path for pattern in _SHIPPED for path in sorted(_ROOT.glob(pattern))}


def _summary(path: Path) -> str:
    """The first sentence of the file's opening comment."""
    first = path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
    return re.split(r"[.:](?: |$)", first)[0]
