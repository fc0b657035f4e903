"""Responses that last: watches and logs."""

import contextlib
from collections.abc import Iterator

import urllib3


def lines(response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    """A streamed response, line by line as it arrives."""
    pending = bytearray()
    while chunk := response.read1(65536):
        *whole, rest = chunk.split(b"\n")
        for line in whole:
            yield bytes(pending) + line
            pending.clear()
        pending += rest
    if pending:
        yield bytes(pending)


def hang_up(response: urllib3.BaseHTTPResponse | None) -> None:
    """End a stream that another thread is reading."""
    if response is not None:
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            response.shutdown()
