"""An admission webhook on loopback that adds a sidecar of 100m to each pod of one namespace."""

import base64
import json
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from integration.cluster.control_plane import LOOPBACK, ControlPlane
from integration.cluster.namespace import Namespace

_SIDECAR = {"name": "mesh", "image": "mesh", "resources": {"requests": {"cpu": "100m"}}}


@contextmanager
def injecting_sidecars(plane: ControlPlane, namespace: Namespace) -> Iterator[None]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(plane.certificate, plane.key)
    with ThreadingHTTPServer((LOOPBACK, 0), _Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
        webhook = {
            "name": "sidecar.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}},
            "rules": [rule | {"operations": ["CREATE"]}],
            "clientConfig": {
                "url": f"https://{LOOPBACK}:{server.server_port}",
                "caBundle": base64.b64encode(plane.certificate.read_bytes()).decode(),
            },
        }
        kind = {"apiVersion": "admissionregistration.k8s.io/v1"}
        kind |= {"kind": "MutatingWebhookConfiguration", "metadata": {"name": namespace.name}}
        plane.admin.create(kind | {"webhooks": [webhook]})
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}}
        pod |= {"spec": {"containers": [{"name": "probe", "image": "probe"}]}}
        try:
            namespace.wait(
                lambda: namespace.create(pod, dryRun="All")["spec"]["containers"][1:], "injection"
            )
            yield
        finally:
            plane.admin.delete("mutatingwebhookconfigurations", namespace.name)
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        patch = json.dumps([{"op": "add", "path": "/spec/containers/-", "value": _SIDECAR}])
        review["response"] = {
            "uid": review.pop("request")["uid"],
            "allowed": True,
            "patchType": "JSONPatch",
            "patch": base64.b64encode(patch.encode()).decode(),
        }
        data = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass
