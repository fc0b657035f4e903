"""A job's progress and output, in its task's log."""

import contextvars
from collections.abc import Callable


class TaskLog:
    """A `Reporter`. Airflow finds a line's task by context variables, which a new thread lacks."""

    def __init__(self, info: Callable[..., object]) -> None:
        self._info, self._context = info, contextvars.copy_context()

    def notice(self, text: str) -> None:
        self._context.copy().run(self._info, "%s", text)

    progress = notice

    def output(self, line: str) -> None:
        self.notice(line)
