"""Progress on stderr and the driver's log on stdout: live on a terminal, plain lines in a log."""

import contextlib
import itertools
import os
import shutil
import sys
import threading
import time
from typing import TextIO

from spark_volcano._core.times import describe_duration
from spark_volcano._job.output.logs import DRIVER, MESSAGES, routed

_ERASE = "\r\x1b[K"
_TICK = 0.25


class Console:
    """A `Reporter`, and a context manager. `live=False` where another program has the terminal."""

    def __init__(self, *, live: bool = True) -> None:
        self._live = live and _is_terminal(sys.stderr) and os.environ.get("TERM") != "dumb"
        self._lock = threading.RLock()
        self._began = self._since = time.monotonic()
        self._state = ""
        self._drawn = False
        self._closed = threading.Event()

    def __enter__(self) -> "Console":
        if self._live:
            threading.Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._closed.set()
        with self._lock:
            self._erase()

    def progress(self, text: str) -> None:
        if routed(MESSAGES, text):
            return
        state = text.partition(":")[0]
        if state != self._state:
            self._state, self._since = state, time.monotonic()
        self._line(sys.stderr, f"[{describe_duration(time.monotonic() - self._began)}] {text}")

    def notice(self, text: str) -> None:
        if not routed(MESSAGES, text):
            self._line(sys.stderr, text)

    def output(self, line: str) -> None:
        if routed(DRIVER, line):
            return
        if self._live and _is_terminal(sys.stdout):
            self._line(sys.stdout, line)
        else:  # A reader that stalls must not hold the lock, and so the job's steps.
            _write(sys.stdout, line + "\n")

    def _line(self, stream: TextIO, text: str) -> None:
        with self._lock:
            self._erase()
            _write(stream, text + "\n")

    def _erase(self) -> None:
        if self._drawn:
            self._drawn = False
            _write(sys.stderr, _ERASE)

    def _tick(self) -> None:
        for spoke in itertools.cycle("-\\|/"):
            self._closed.wait(_TICK)
            with self._lock:
                if self._closed.is_set():
                    return
                if self._state:
                    spent = describe_duration(time.monotonic() - self._since)
                    width = shutil.get_terminal_size().columns - 1
                    _write(sys.stderr, _ERASE + f"{spoke} {self._state} ({spent})"[:width])
                    self._drawn = True


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def _write(stream: TextIO | None, text: str) -> None:
    """A reader that has gone, as after `| head`, must not end the process that owns the job."""
    is_own_stdout = stream is sys.__stdout__
    if stream is not None:
        with contextlib.suppress(OSError, ValueError):
            encoding = getattr(stream, "encoding", None) or "utf-8"
            data = text.encode(encoding, "backslashreplace")
            if not is_own_stdout:
                stream.write(data.decode(encoding))
            stream.flush()
            # Past the buffer, whose lock a blocked thread would keep when Python exits.
            while is_own_stdout and data:
                data = data[os.write(stream.fileno(), data) :]
