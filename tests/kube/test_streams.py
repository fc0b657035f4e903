"""A stream can be ended from another thread, with any urllib3 that the package allows."""

import socket
from concurrent.futures import ThreadPoolExecutor

import urllib3

from spark_volcano._kube.streams import hang_up, lines


def test_hanging_up_frees_a_reader_that_waits():
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        asked = threads.submit(urllib3.request, "GET", url, preload_content=False, timeout=60)
        with listener.accept()[0] as server:
            server.recv(4096)
            server.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\na\n\r\n")
            stream = lines(asked.result())
            assert next(stream) == b"a"
            reading = threads.submit(next, stream)
            hang_up(asked.result())
            assert isinstance(reading.exception(20), urllib3.exceptions.ProtocolError)
