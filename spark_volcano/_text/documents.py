"""Read and write Kubernetes objects as YAML or JSON, within limits."""

import codecs
import math
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from spark_volcano._core.marks import Object
from spark_volcano._errors import InputError

MAX_BYTES = 4 * 1024 * 1024
MAX_DEPTH = 100
MAX_VALUES = 250_000
"""Per file, with every alias counted as all that it stands for."""
MAX_EXPANDED_CHARACTERS = 4 * MAX_BYTES

_TEXT_MAPS = frozenset({"labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes"})
_WORDS: dict[str, bool | None] = {
    spelling: value
    for words, value in (("true yes on", True), ("false no off", False), ("null ~", None))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_INTEGER = re.compile(
    r"[-+]?(?:(0[0-7]{1,30})|0|[1-9][0-9_]{0,30}|0x[0-9a-fA-F]{1,30}|0o[0-7]{1,30})"
)
_FLOAT = re.compile(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?")
_JSON_ESCAPE = re.compile(r"\\\\|\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})", re.IGNORECASE)
_RAW_ONLY_IN_JSON = re.compile(r"[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_PLAIN = re.compile(r"[A-Za-z/][A-Za-z0-9_./-]*")
_AMBIGUOUS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf"})
_FOREIGN_SYNTAX = (
    (re.compile(r" *\t\s*[^\s#]"), "starts with a tab. Indent with spaces, not tabs."),
    (re.compile(r"\s*```"), "is a Markdown fence. Remove it."),
    (re.compile(r"\s*/[/*]"), "is a comment that neither YAML nor JSON has. Remove it."),
    (
        re.compile(r"[ \w./-]*:?[\xa0\u2000-\u200b\u202f\u3000]"),
        "has a no-break or other odd space. Type a plain one.",
    ),
)
_TAG = "tag:yaml.org,2002:"
_KNOWN_TAGS = {None, "!"} | {
    _TAG + t for t in ("str", "int", "float", "bool", "null", "map", "seq")
}


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}. Check the path.") from error
    _check_size(len(data), str(path))
    return data


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a file or a pipe."""
    return decode_text(read_bytes(path), str(path))


def decode_text(data: bytes, source: str) -> str:
    """UTF-8, or UTF-16 with a byte-order mark."""
    _check_size(len(data), source)
    marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    try:
        return data.decode(marks.get(data[:2], "utf-8")).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}:{line}: this is not UTF-8. Save the file as UTF-8.") from error


class Origins:
    """Where each value of a file stands, and how it was spelled."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._entries: dict[tuple[int, str | int], tuple[int, str | None]] = {}
        self._alive: list[object] = []  # An id is unique only while its object lives.

    def where(self, parent: object, key: str | int) -> str:
        """`file:line` of `parent[key]`, for a mapping or a list as it was loaded."""
        entry = self._entries.get((id(parent), key))
        return f"{self.source}:{entry[0]}" if entry else self.source

    def spelling(self, parent: object, key: str | int) -> str | None:
        """The text of the scalar `parent[key]`, such as `007` for the number 7."""
        return self._entries.get((id(parent), key), (0, None))[1]


def load_documents(text: str, source: str) -> list[Object]:
    """Every object in the text. Empty documents are skipped, and a `List` gives its items."""
    return load_with_origins(text, source)[0]


def load_with_origins(text: str, source: str) -> tuple[list[Object], Origins]:
    _check_size(len(text), source)
    text = text.removeprefix("\ufeff")
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        text = _JSON_ESCAPE.sub(_join_surrogates, text).replace("\t", " ")
        text = _RAW_ONLY_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    try:
        builder = _Builder(text, source)
        found = [item for line, value in builder.documents() for item in builder.items(line, value)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        # The parser gives up on the line with the fault, or on one below it.
        fix = _foreign_syntax(text, line) or "Check the indentation and the quotes."
        raise InputError(f"{source}:{line}: not YAML or JSON: {error.problem}. {fix}") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{source} holds control characters. Save it as UTF-8 text.") from None
    return found, builder.origins


def dump_documents(objects: Iterable[Object]) -> str:
    """ASCII YAML in which text stays text for readers of YAML 1.1 and 1.2 alike."""
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, width=sys.maxsize)


def _check_size(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{source} is larger than {MAX_BYTES >> 20} MiB. Is it the right file?")


def _foreign_syntax(text: str, line: int) -> str | None:
    """The fix for what a paste has left on this line, or else on the nearest above it."""
    for number, content in reversed(list(enumerate(text.split("\n")[:line], 1))):
        for pattern, fix in _FOREIGN_SYNTAX:
            if pattern.match(content):
                return f"Line {number} {fix}"
    return None


def _join_surrogates(match: re.Match[str]) -> str:
    """JSON writes an emoji as two escapes, and YAML as one."""
    if not match[1]:
        return match[0]
    return f"\\U{ord(bytes.fromhex(match[1] + match[2]).decode('utf-16-be')):08x}"


def _resolve(text: str) -> object:
    """An unquoted scalar as kubectl reads it. Dates and `1:30` are text."""
    if text in _WORDS:
        return _WORDS[text]
    if match := _INTEGER.fullmatch(text):
        return int(text.replace("_", ""), 8 if match[1] else 0)
    if _FLOAT.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return text


@dataclass
class _Node:
    line: int
    value: Any
    """The text of a scalar, a list of nodes, or a dict of nodes."""
    plain: bool = False


class _Builder:
    """Builds from parser events, since a loader recurses and expands without bound."""

    def __init__(self, text: str, source: str) -> None:
        self.origins = Origins(source)
        self._text = text
        self._events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._anchors: dict[str, _Node] = {}
        self._parsed = self._values = self._characters = 0

    def documents(self) -> Iterator[tuple[int, Any]]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node = self._compose(event, 1)
                yield node.line, self._expand(node, 1, as_text=False)
                self._anchors.clear()

    def items(self, line: int, value: Any) -> Iterator[Object]:
        if isinstance(value, dict):
            if str(value.get("kind")).endswith("List") and "items" in value:
                yield from self.items(line, value["items"])
            else:
                yield value
        elif isinstance(value, list):
            for item in value:
                yield from self.items(line, item)
        elif value is not None:
            fix = _foreign_syntax(self._text, line) or "Is it the right file?"
            raise self._error(line, f"expected a Kubernetes object, with a kind. {fix}")

    def _error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.origins.source}:{line}: {message}")

    def _check(self, line: int, depth: int, values: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(line, f"nested deeper than {MAX_DEPTH} levels. Flatten it.")
        if values > MAX_VALUES or self._characters > MAX_EXPANDED_CHARACTERS:
            raise self._error(
                line,
                f"more than {MAX_VALUES:,} values or {MAX_EXPANDED_CHARACTERS >> 20} MiB, with "
                "aliases expanded. Split the file, or use fewer aliases.",
            )

    def _compose(self, event: Any, depth: int) -> _Node:
        line = event.start_mark.line + 1
        self._parsed += 1
        self._check(line, depth, self._parsed)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                # The name is not shown: it may be a password that lacks its quotes.
                raise self._error(
                    line, "this alias has no complete anchor above it. Add one, or quote the value."
                )
            return self._anchors[event.anchor]
        if event.tag not in _KNOWN_TAGS:
            raise self._error(line, "this tag is not supported. Remove it, or quote the value.")
        if isinstance(event, yaml.ScalarEvent):
            plain = event.tag not in ("!", _TAG + "str") if event.tag else not event.style
            node = _Node(line, event.value, plain)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = _Node(line, list(self._children(depth)))
        else:
            node = _Node(line, self._mapping(self._children(depth)))
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _children(self, depth: int) -> Iterator[_Node]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield self._compose(event, depth + 1)

    def _mapping(self, children: Iterator[_Node]) -> dict[str, _Node]:
        own: dict[str, _Node] = {}
        merged: dict[str, _Node] = {}
        for key, node in zip(children, children, strict=True):
            if not isinstance(key.value, str):
                raise self._error(key.line, "a key must be text. Quote any value with {{ in it.")
            if key.plain and key.value == "<<":
                for base in node.value if isinstance(node.value, list) else [node]:
                    if not isinstance(base.value, dict):
                        raise self._error(key.line, "<< takes mappings. Give it an alias of one.")
                    self._parsed += len(base.value)
                    self._check(key.line, 0, self._parsed)
                    for name, inherited in base.value.items():
                        merged.setdefault(name, inherited)
            elif key.value in own:
                raise self._error(
                    key.line,
                    f"the key {key.value!r} is also on line {own[key.value].line}. Keep one.",
                )
            else:
                own[key.value] = _Node(key.line, node.value, node.plain)
        return merged | own

    def _expand(self, node: _Node, depth: int, *, as_text: bool, name: object = None) -> Any:
        """Plain JSON that shares nothing, so that a change in one place shows in no other."""
        self._values += 1
        self._check(node.line, depth, self._values)
        if isinstance(node.value, str):
            self._characters += len(node.value)
            return _resolve(node.value) if node.plain and not as_text else node.value
        is_map = isinstance(node.value, dict)
        result: Any = {} if is_map else [None] * len(node.value)
        self.origins._alive.append(result)
        for key, child in node.value.items() if is_map else enumerate(node.value):
            self._characters += len(str(key))
            result[key] = self._expand(child, depth + 1, as_text=name in _TEXT_MAPS, name=key)
            spelling = child.value if isinstance(child.value, str) else None
            self.origins._entries[id(result), key] = (child.line, spelling)
        return result


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        plain = _PLAIN.fullmatch(text) and text.lower() not in _AMBIGUOUS
        return self.represent_scalar(_TAG + "str", text, None if plain else '"')


_Dumper.add_representer(str, _Dumper.represent_text)
