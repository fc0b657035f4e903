"""Responses that last: watches and logs."""

import contextlib
import socket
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
            if hasattr(response, "shutdown"):
                response.shutdown()
            elif sock := getattr(response.connection, "sock", None):  # urllib3 before 2.3
                sock.shutdown(socket.SHUT_RD)
