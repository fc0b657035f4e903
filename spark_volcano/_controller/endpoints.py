"""What `--listen` serves: /metrics, /healthz and /readyz."""

import contextlib
import re
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from prometheus_client import CollectorRegistry, make_wsgi_app

from spark_volcano._errors import InputError

_ADDRESS = re.compile(r"(?:\[([0-9A-Za-z:.%]+)\]|([\w.-]*)):([0-9]{1,5})", re.ASCII)


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *_line: object) -> None:
        pass


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True

    def __init__(self, listener: socket.socket) -> None:
        super().__init__(("", 0), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.server_name, self.server_port = listener.getsockname()[:2]
        self.setup_environ()

    def handle_error(self, *_request: object) -> None:
        """A client that hung up, or fell silent."""


def listen(address: str) -> socket.socket:
    """With no host, on every interface."""
    match = _ADDRESS.fullmatch(address)
    if not match or not 0 < int(match[3]) < 2**16:
        raise InputError(
            f"--listen {address!r} is not HOST:PORT, with a port from 1 to 65535. "
            "Give one such as 127.0.0.1:8080, or :8080 for every interface."
        )
    host, port = match[1] or match[2], int(match[3])
    try:
        if not host:
            both = socket.has_dualstack_ipv6()
            family = socket.AF_INET6 if both else socket.AF_INET
            return socket.create_server(("", port), family=family, dualstack_ipv6=both)
        family, *_, found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(found, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(
            f"--listen {address}: {cause}. Give an address of this machine, and a free port."
        ) from None


@contextlib.contextmanager
def serving(
    listener: socket.socket, registry: CollectorRegistry, probes: Mapping[str, Callable[[], bool]]
) -> Iterator[None]:
    """`probes` answer for their paths."""
    metrics = make_wsgi_app(registry)

    def route(environ: dict[str, Any], respond: Any) -> Iterable[bytes]:
        if (path := environ["PATH_INFO"]) == "/metrics":
            body: Iterable[bytes] = metrics(environ, respond)
            return body
        status = "404 Not Found"
        if path in probes:
            status = "200 OK" if probes[path]() else "503 Service Unavailable"
        respond(status, [("Content-Type", "text/plain")])
        return [f"{status}\n".encode()]

    with _Server(listener) as server:
        server.set_app(route)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
