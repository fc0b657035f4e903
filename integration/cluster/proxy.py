"""A proxy on loopback in front of the test's own API server, which injects faults."""

import http.client
import json
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from integration.cluster.control_plane import LOOPBACK, ControlPlane

DROP = "drop"
"""Close the connection, and pass nothing on."""
LOSE_ANSWER = "lose the answer"
"""Pass the request on, then close the connection."""
EXPIRE = "expire"
"""Answer a watch with the event that says that its resource version is too old."""

Fault = int | str | None
"""An HTTP status, one of the words above, or None to pass the request on."""


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: str
    token: str

    @property
    def is_watch(self) -> bool:
        return "watch=true" in self.path

    @property
    def is_write(self) -> bool:
        return self.method != "GET" and "dryRun" not in self.path and "reviews" not in self.path


class Proxy(ThreadingHTTPServer):
    """Set `rule` to choose each request's fault. It may block, or act on the client."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.url = f"https://{LOOPBACK}:{self.server_port}"
        self.rule: Callable[[Request], Fault] = lambda _: None
        self.injected: list[tuple[Request, Fault]] = []
        self.streams: set[socket.socket] = set()
        self.upstream = plane.admin.server.removeprefix("https://")
        self.trust = ssl.create_default_context(cafile=plane.certificate)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(plane.certificate, plane.key)
        self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)

    @contextmanager
    def running(self) -> Iterator["Proxy"]:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield self
        finally:
            self.shutdown()
            self.cut_streams()
            self.server_close()

    def cut_streams(self) -> None:
        """Breaks each open watch and log."""
        for stream in list(self.streams):
            with suppress(OSError):
                socket.socket.shutdown(stream, socket.SHUT_RDWR)

    def handle_error(self, *_: object) -> None:
        """Clients are killed on purpose, and the API server is restarted."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        request = Request(self.command, self.path, body.decode(), token)
        if fault := self.server.rule(request):
            self.server.injected.append((request, fault))
        if isinstance(fault, int):
            self._answer(fault, {"kind": "Status", "message": "injected", "code": fault})
        elif fault == EXPIRE:
            self._answer(200, {"type": "ERROR", "object": {"reason": "Expired", "code": 410}})
        elif fault == DROP:
            self.close_connection = True
        else:
            self._pass_on(body, answer=fault is None)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _answer(self, status: int, document: object) -> None:
        data = json.dumps(document).encode() + b"\n"
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _pass_on(self, body: bytes, *, answer: bool) -> None:
        self.close_connection = True
        upstream = http.client.HTTPSConnection(self.server.upstream, context=self.server.trust)
        with closing(upstream):
            upstream.request(self.command, self.path, body, dict(self.headers))
            response = upstream.getresponse()
            if not answer:
                return
            self.send_response(response.status)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            stream = upstream.sock
            if "watch=true" in self.path or "follow=true" in self.path:
                self.server.streams.add(stream)
            try:
                while chunk := response.read1(65536):
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            finally:
                self.server.streams.discard(stream)
            self.wfile.write(b"0\r\n\r\n")
            self.close_connection = False

    def log_message(self, *_: object) -> None:
        pass
