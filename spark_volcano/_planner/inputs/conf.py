"""Typed reading of Spark's keys, by Spark's rules."""

import re
from collections.abc import Callable, Mapping
from typing import TypeVar

from spark_volcano._errors import InputError
from spark_volcano._text.documents import MAX_BYTES

T = TypeVar("T")

_REFERENCE = re.compile(r"\$\{(?:(\w+):)?([^\s{}]+)\}")
_MAX_SUBSTITUTIONS = 100
_FORMER_KEYS = {
    "spark.driver.memoryOverhead": "spark.yarn.driver.memoryOverhead",
    "spark.executor.memoryOverhead": "spark.yarn.executor.memoryOverhead",
}


class Conf:
    """A parser raises ValueError with the problem and the fix; this adds the key and the value."""

    def __init__(self, values: Mapping[str, str], environment: Mapping[str, str] | None) -> None:
        """`environment` is None where a driver pod, with variables of its own, reads the keys."""
        self._values = values
        self._environment = environment

    def __contains__(self, key: str) -> bool:
        return self._spelled(key) in self._values

    def get(self, key: str, parse: Callable[[str], T]) -> T | None:
        if key not in self:
            return None
        try:
            return parse(self._substitute(self._values[self._spelled(key)]).strip())
        except ValueError as error:
            raise self.error(key, str(error)) from None

    def get_or(self, key: str, parse: Callable[[str], T], default: T) -> T:
        value = self.get(key, parse)
        return default if value is None else value

    def first(self, *keys: str, parse: Callable[[str], T]) -> T | None:
        """The value of the first key that is set."""
        return next((self.get(key, parse) for key in keys if key in self), None)

    def under(self, prefix: str) -> dict[str, str]:
        """The keys that start with `prefix`, without it. Spark takes their values as they are."""
        return {k[len(prefix) :]: v for k, v in self._values.items() if k.startswith(prefix)}

    def error(self, key: str, problem: str) -> InputError:
        key = self._spelled(key)
        value = self._values.get(key, "")
        if re.search(r"\s[#!]", value):
            problem += " A # after a value is part of it: move the comment to a line of its own."
        elif value[:1] in ("'", '"', "\N{LEFT DOUBLE QUOTATION MARK}"):
            problem += " Quotes are part of the value: remove them."
        shown = value if value.isprintable() else repr(value)
        return InputError(f"{key}={shown}: {problem}")

    def _spelled(self, key: str) -> str:
        former = _FORMER_KEYS.get(key)
        return former if former and former in self._values and key not in self._values else key

    def _substitute(self, value: str) -> str:
        for _ in range(_MAX_SUBSTITUTIONS):
            match = _REFERENCE.search(value)
            if not match:
                return value
            known = {None: self._values, "env": self._environment}.get(match[1]) or {}
            if match[2] not in known:
                raise ValueError(f"cannot tell what Spark will put for {match[0]}. Write it out.")
            value = value[: match.start()] + known[match[2]] + value[match.end() :]
            if len(value) > MAX_BYTES:
                raise ValueError(
                    f"its ${{...}} references make it longer than {MAX_BYTES >> 20} MiB. Use fewer."
                )
        raise ValueError(
            f"its ${{...}} references go round in a circle, or number {_MAX_SUBSTITUTIONS} or "
            "more. Write the value out."
        )
