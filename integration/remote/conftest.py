import http.server
import os
import threading
import urllib.request
from urllib.parse import unquote, urlsplit

import pytest
import s3fs

from integration.cluster.control_plane import free_ports
from integration.cluster.program import Program
from integration.install import MINIO

USER, PASSWORD = "tester", "hush-hush-hush"


@pytest.fixture(scope="session", autouse=True)
def no_ambient_cloud():
    """No SDK finds this machine's credentials, a proxy, or an instance's metadata service."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().startswith(("AWS_", "AZURE_", "GOOGLE_")) or "proxy" in name.lower():
                patch.delenv(name)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("NO_GCE_CHECK", "true")
        yield


@pytest.fixture(scope="session")
def s3(no_ambient_cloud, tmp_path_factory):
    """MinIO, which checks each request's signature."""
    directory = tmp_path_factory.mktemp("minio")
    address, console = (f"127.0.0.1:{port}" for port in free_ports(2))

    def ready():
        try:
            return urllib.request.urlopen(f"http://{address}/minio/health/cluster", timeout=5)
        except OSError:
            return False

    command = [MINIO / "bin" / "minio", "server", directory / "data"]
    command += ["--address", address, "--console-address", console]
    env = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD}
    env |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    server = Program(directory / "minio.log", command, ready, env)
    try:
        server.start()
        store = s3fs.S3FileSystem(key=USER, secret=PASSWORD, endpoint_url=f"http://{address}")
        store.mkdir("jobs")
        yield store
    finally:
        server.stop()


@pytest.fixture
def standin():
    """Serves `objects` by path, in ranges, as the stores of Google and Azure do."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.authorizations.append(self.headers.get("Authorization"))
            body = server.objects.get(unquote(urlsplit(self.path).path), b"")
            self.send_response(206 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Content-Range", f"bytes 0-{len(body) - 1}/{len(body)}")
            self.send_header("x-ms-blob-type", "BlockBlob")
            self.end_headers()
            self.wfile.write(body)

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.objects, server.authorizations = {}, []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
