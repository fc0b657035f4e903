"""What a check found."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from spark_volcano._errors import PreflightError
from spark_volcano._kube.client import ApiError

Level = Literal["ok", "skipped", "warning", "error"]
Problem = tuple[Level, str]
Check = Callable[[], Iterable[Problem]]


@dataclass(frozen=True)
class Finding:
    check: str
    level: Level
    message: str
    """One line. For a problem: the cause, then the fix."""


def run_checks(checks: Mapping[str, Check]) -> list[Finding]:
    """All at once. A check that yields nothing has passed; one that is forbidden is skipped."""

    def run(name: str) -> list[Finding]:
        try:
            problems = list(checks[name]())
        except ApiError as error:
            if error.status != 403:
                raise
            problems = [("skipped", "you may not read what this check needs")]
        return [Finding(name, *problem) for problem in problems or [("ok", "")]]

    with ThreadPoolExecutor(8) as workers:
        return [finding for found in workers.map(run, checks) for finding in found]


def enforce(findings: Sequence[Finding], notice: Callable[[str], None]) -> None:
    """Say what was skipped and what looks wrong, and raise PreflightError for what is."""
    if skipped := [finding.check for finding in findings if finding.level == "skipped"]:
        notice(f"Checks skipped for lack of permission: {', '.join(dict.fromkeys(skipped))}.")
    for finding in findings:
        if finding.level == "warning":
            notice(finding.message)
    if errors := [finding.message for finding in findings if finding.level == "error"]:
        raise PreflightError("\n".join(dict.fromkeys(errors)))
