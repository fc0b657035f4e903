"""The tests' own view of a cluster: plain JSON objects, as its administrator.

It shares no code with the project's client, so that a fault there cannot hide itself.
"""

from __future__ import annotations

import builtins
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

import urllib3
import yaml
from kubernetes.client import Configuration
from kubernetes.config import load_kube_config

from integration.cluster.waiting import hold_for, wait_for
from integration.install import ON_YUNIKORN

Object = dict[str, Any]
T = TypeVar("T")

MERGE = "application/merge-patch+json"
STRATEGIC = "application/strategic-merge-patch+json"
APPLY = "application/apply-patch+yaml"


class ApiError(Exception):
    """The API server refused a request."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


UNAVAILABLE = (ApiError, urllib3.exceptions.HTTPError)
"""What a call can raise while the API server starts or stops."""


def read_objects(path: Path) -> list[Object]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return [document for document in yaml.load_all(path.read_text(), loader) if document]


class Admin:
    """Names a resource by its plural, as kubectl does: `pods`, `jobs.batch.volcano.sh`.

    Calls go to `namespace`, else to the one given here; with neither, `list` spans all.
    """

    def __init__(self, kubeconfig: Path, namespace: str | None = None) -> None:
        self.admin_kubeconfig = kubeconfig
        self._namespace = namespace
        self._config = config = Configuration()
        load_kube_config(str(kubeconfig), client_configuration=config, persist_config=False)
        self.server: str = config.host
        self.ca = Path(config.ssl_ca_cert).read_bytes() if config.ssl_ca_cert else None
        self._http = urllib3.PoolManager(
            maxsize=16,
            retries=False,
            cert_reqs="CERT_REQUIRED" if config.verify_ssl else "CERT_NONE",
            ca_certs=config.ssl_ca_cert,
            cert_file=config.cert_file,
            key_file=config.key_file,
        )
        self._resources: dict[str, tuple[str, str, bool]] = {}

    def create(self, obj: Object, namespace: str | None = None, **query: str) -> Object:
        """Unknown fields are an error. `query` takes the API's options, such as `dryRun="All"`."""
        path = self._collection_of(obj, namespace)
        return self.request("POST", path, obj, **{"fieldValidation": "Strict", **query})

    def apply(self, obj: Object, namespace: str | None = None) -> Object:
        path = f"{self._collection_of(obj, namespace)}/{obj['metadata']['name']}"
        return self.request("PATCH", path, obj, APPLY, fieldManager="tests", force="true")

    def apply_file(self, path: Path, namespace: str | None = None) -> builtins.list[Object]:
        return [self.apply(obj, namespace) for obj in read_objects(path)]

    def install_crds(self, *paths: Path) -> None:
        """Applies CRD files, and waits until their kinds are served."""
        specs = [crd["spec"] for path in paths for crd in self.apply_file(path)]
        names = {f"{spec['names']['plural']}.{spec['group']}" for spec in specs}
        wait_for(lambda: names <= self._discover().keys(), f"the CRDs {sorted(names)}")

    def get(self, resource: str, name: str, namespace: str | None = None) -> Object | None:
        """The object, or None when there is none."""
        return self._unless_absent("GET", self.path(resource, name, namespace))

    def list(
        self, resource: str, labels: str = "", namespace: str | None = None
    ) -> builtins.list[Object]:
        path = self.path(resource, namespace=namespace)
        return builtins.list(self.request("GET", path, labelSelector=labels)["items"])

    def patch(
        self,
        resource: str,
        name: str,
        patch: Object,
        namespace: str | None = None,
        subresource: str = "",
    ) -> Object:
        """A JSON merge patch: None removes a key, and a list replaces the whole list."""
        path = f"{self.path(resource, name, namespace)}/{subresource}".rstrip("/")
        return self.request("PATCH", path, patch, MERGE)

    def delete(
        self, resource: str, name: str, namespace: str | None = None, grace: int | None = None
    ) -> None:
        """Deletes the object, if it exists."""
        options = {"gracePeriodSeconds": grace, "propagationPolicy": "Background"}
        self._unless_absent("DELETE", self.path(resource, name, namespace), options)

    def delete_all(self, resource: str, labels: str = "", namespace: str | None = None) -> None:
        """Deletes every match, with no grace period."""
        path = self.path(resource, namespace=namespace)
        self.request("DELETE", path, {"gracePeriodSeconds": 0}, labelSelector=labels)

    def bind(self, pod: Object, node: str) -> None:
        """As a scheduler does."""
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        binding = {"metadata": {"name": name}, "target": {"kind": "Node", "name": node}}
        self.request("POST", f"{self.path('pods', name, namespace)}/binding", binding)

    def log(self, pod: str, container: str = "", namespace: str | None = None) -> str:
        path = f"{self.path('pods', pod, namespace)}/log"
        return self._send("GET", path, {"container": container}).data.decode(errors="replace")

    def watch(self, resource: str, version: str = "", labels: str = "") -> Iterator[Object]:
        """Yields `{"type": ..., "object": ...}` for each change, for up to ten minutes.

        With no resource version it starts with the objects that exist.
        """
        query = {"resourceVersion": version, "labelSelector": labels, "timeoutSeconds": "600"}
        response = self._send("GET", self.path(resource), {"watch": "true", **query}, stream=True)
        try:
            for line in response:
                yield json.loads(line)
        finally:
            response.close()

    def follow(self, resource: str, labels: str = "") -> tuple[builtins.list[Object], Iterator]:
        """What exists, and from there on each changed object with whether it is gone."""
        listed = self.request("GET", self.path(resource), labelSelector=labels)

        def changes() -> Iterator[tuple[Object, bool]]:
            for event in self.watch(resource, listed["metadata"]["resourceVersion"], labels):
                if event["type"] == "ERROR":
                    return
                yield event["object"], event["type"] == "DELETED"

        return listed["items"], changes()

    def wait(self, condition: Callable[[], T | None], what: str, timeout: float = 30) -> T:
        """Returns the condition's first true value. A timeout shows pods, groups and events."""
        return wait_for(condition, what, timeout, self.describe)

    def holds(self, condition: Callable[[], object], what: str, seconds: float = 1.5) -> None:
        """Fails unless the condition stays true for that long."""
        hold_for(condition, what, seconds, self.describe)

    def describe(self) -> str:
        try:
            groups = [] if ON_YUNIKORN else self.list("podgroups")
            pods, events = self.list("pods"), self.list("events")
        except UNAVAILABLE as error:
            return f"the API server does not answer: {error}"
        events.sort(key=lambda event: event.get("lastTimestamp") or "")
        lines = [
            f"group {g['metadata']['name']}: {g.get('status', {}).get('phase')} {g.get('spec')}"
            for g in groups[:30]
        ]
        lines += [
            f"pod {p['metadata']['name']}: {p['status']['phase']} on {p['spec'].get('nodeName')}"
            for p in pods[:60]
        ]
        lines += [
            f"event {e['involvedObject'].get('name')}: {e.get('reason')}: {e.get('message')}"
            for e in events[-15:]
        ]
        return "\n".join(lines) or "no groups, pods or events"

    def path(self, resource: str, name: str = "", namespace: str | None = None) -> str:
        found = self._resources.get(resource) or self._discover().get(resource)
        if not found:
            raise ApiError(404, f"the server has no resource {resource}")
        prefix, plural, namespaced = found
        if namespaced and (namespace := namespace or self._namespace):
            prefix += f"/namespaces/{namespace}"
        return f"{prefix}/{plural}/{name}".rstrip("/")

    def request(
        self,
        method: str,
        path: str,
        body: Object | None = None,
        content_type: str = "application/json",
        **query: str,
    ) -> Object:
        reply = self._send(method, path, query, body, {"Content-Type": content_type})
        return dict(json.loads(reply.data))

    def is_ready(self) -> bool:
        try:
            self._send("GET", "/readyz", {})
        except UNAVAILABLE:
            return False
        return True

    def _unless_absent(self, method: str, path: str, body: Object | None = None) -> Object | None:
        try:
            return self.request(method, path, body)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _collection_of(self, obj: Object, namespace: str | None) -> str:
        namespace = namespace or obj["metadata"].get("namespace")
        return self.path(f"{obj['apiVersion']}/{obj['kind']}", namespace=namespace)

    def _discover(self) -> dict[str, tuple[str, str, bool]]:
        """Indexes each resource by plural, by plural and group, and by API version and kind."""
        accept = {"Accept": "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}
        found: dict[str, tuple[str, str, bool]] = {}
        for root in ("/api", "/apis"):
            for item in json.loads(self._send("GET", root, {}, headers=accept).data)["items"]:
                group = item["metadata"].get("name", "")
                for version in item["versions"]:
                    api = f"{group}/{version['version']}".lstrip("/")
                    for resource in version.get("resources", []):
                        plural, kind = resource["resource"], resource["responseKind"]["kind"]
                        entry = (f"{root}/{api}", plural, resource["scope"] == "Namespaced")
                        for key in (plural, f"{plural}.{group}", f"{api}/{kind}"):
                            found.setdefault(key, entry)
        self._resources = found
        return found

    def _send(
        self,
        method: str,
        path: str,
        query: dict[str, str],
        body: Object | None = None,
        headers: dict[str, str] | None = None,
        stream: bool = False,
    ) -> urllib3.BaseHTTPResponse:
        credentials = {a["key"]: a["value"] for a in self._config.auth_settings().values()}
        response = self._http.request(
            method,
            f"{self.server}{path}?{urlencode({k: v for k, v in query.items() if v})}",
            body=None if body is None else json.dumps(body),
            headers={**credentials, **(headers or {})},
            timeout=urllib3.Timeout(connect=5, read=None if stream else 60),
            preload_content=not stream,
        )
        if response.status >= 400:
            text = response.data.decode(errors="replace")
            raise ApiError(response.status, f"{method} {path}: {text}")
        return response
