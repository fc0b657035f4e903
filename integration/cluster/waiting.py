"""Waiting for a cluster to reach a state."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

POLL_SECONDS = 0.05


def wait_for(
    condition: Callable[[], T | None],
    what: str,
    timeout: float = 30,
    describe: Callable[[], str] = str,
) -> T:
    """Returns the condition's first true value. On a timeout, `describe` says how things stand."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        if waited > timeout:
            raise TimeoutError(f"waited {timeout:g} s for {what}\n{describe()}".rstrip())
        time.sleep(min(POLL_SECONDS + waited / 50, 0.5))
    return value


def hold_for(
    condition: Callable[[], object],
    what: str,
    seconds: float = 1.5,
    describe: Callable[[], str] = str,
) -> None:
    """Fails unless the condition stays true throughout: the way to show that nothing happens."""
    deadline = time.monotonic() + seconds
    while condition():
        if time.monotonic() > deadline:
            return
        time.sleep(POLL_SECONDS)
    raise AssertionError(f"no longer true: {what}\n{describe()}".rstrip())
