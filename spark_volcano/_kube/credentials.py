"""Who we are to the API server: a kubeconfig or a service account, with overrides on top."""

import contextlib
import os
import threading
import urllib.request
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import urllib3

from spark_volcano._errors import InputError

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
CONNECTIONS = 16

_IMPORTING = threading.Lock()
"""The client's modules import each other, which fails if two threads begin at once."""


@dataclass(frozen=True)
class Access:
    """How to reach a cluster. What is None comes from the kubeconfig or the service account."""

    server: str | None = None
    kubeconfig: str | None = None
    """Paths, as in KUBECONFIG."""
    context: str | None = None
    token: str | None = field(default=None, repr=False)
    token_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    skip_verification: bool | None = None


class Credentials:
    """An address, a connection pool and a token, read again from their sources on request."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._lock = threading.Lock()
        self._proxy: str | None = None
        self._acting_as: list[tuple[str, str]] = []
        self.namespace: str | None = None
        """The context's or the service account's namespace."""
        self._load()

    def renew(self) -> None:
        """A source that fails just now leaves the credentials as they are, for the next try."""
        with contextlib.suppress(InputError):
            self._load()

    def _load(self) -> None:
        # Importing this package takes most of a second, so only commands that connect do it.
        with _IMPORTING:
            from kubernetes.client import Configuration, rest

        access = self._access
        with self._lock:
            base = Configuration()
            found = self._load_base(base)
            if not (found or access.server):
                raise InputError(
                    "No cluster is configured. Set KUBECONFIG, or pass --master k8s://URL."
                )
            # The token's refresh hook resets the address and the files of the object it is given.
            transport = Configuration()
            for name in ("ssl_ca_cert", "cert_file", "key_file", "verify_ssl", "tls_server_name"):
                setattr(transport, name, getattr(base, name))
            transport.host = self.server = (access.server or base.host).rstrip("/")
            # The client would choose a proxy by the kubeconfig's address, or not at all.
            proxies = urllib.request.getproxies()
            transport.proxy = self._proxy or proxies.get(self.server.partition(":")[0])
            transport.no_proxy = None if self._proxy else proxies.get("no")
            transport.ssl_ca_cert = access.ca_file or base.ssl_ca_cert
            transport.cert_file = access.cert_file or base.cert_file
            transport.key_file = access.key_file or base.key_file
            if access.skip_verification is not None:
                transport.verify_ssl = not access.skip_verification
            if not transport.verify_ssl:
                warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
            transport.connection_pool_maxsize = CONNECTIONS
            self.pool: urllib3.PoolManager = rest.RESTClientObject(transport).pool_manager
            self._base = base

    def headers(self) -> urllib3.HTTPHeaderDict:
        return urllib3.HTTPHeaderDict([*self._authorization().items(), *self._acting_as])

    def _authorization(self) -> dict[str, str]:
        token = self._access.token
        if path := self._access.token_file:
            try:
                token = Path(path).read_text(encoding="utf-8-sig", errors="replace")
            except OSError as error:
                raise InputError(f"Cannot read the token file {path}: {error.strerror}.") from None
        with self._lock:
            bearer = f"Bearer {token.strip()}" if token else None
            bearer = bearer or self._base.auth_settings().get("BearerToken", {}).get("value")
        if bearer and not (bearer.isascii() and bearer.strip().isprintable()):
            raise InputError(
                f"The token{f' in {path}' if path else ''} is not one line of ASCII text. "
                "Give the token alone."
            )
        return {"Authorization": bearer.strip()} if bearer else {}

    def _load_base(self, base: Any) -> bool:
        from kubernetes import config

        paths = self._access.kubeconfig or "~/.kube/config"
        context = self._access.context
        try:
            merged = _merge(paths)
            if merged is not None and (context or merged.value.get("current-context")):
                self._load_context(merged, base)
                return True
            if context:
                raise config.ConfigException(f"there is no context {context}")
            if (SERVICE_ACCOUNT / "token").is_file() and "KUBERNETES_SERVICE_HOST" in os.environ:
                config.load_incluster_config(base)
                self.namespace = (SERVICE_ACCOUNT / "namespace").read_text().strip()
                return True
        except (config.ConfigException, OSError) as error:
            raise InputError(f"Cannot use the kubeconfig {paths}: {error}") from None
        except Exception as error:  # A parser's message quotes the file, which holds secrets.
            raise InputError(
                f"Cannot read the kubeconfig {paths} ({type(error).__name__}). "
                "Check it with `kubectl config view`."
            ) from None
        return False

    def _load_context(self, merged: Any, base: Any) -> None:
        from kubernetes import config

        access = self._access
        loader = config.kube_config.KubeConfigLoader(
            merged, active_context=access.context, config_base_path=None
        )
        loader.load_and_set(base)
        context = loader.current_context["context"]
        user, cluster = (_entry(merged, kind, context.get(kind)) for kind in ("user", "cluster"))
        # The client only logs a plugin's failure, and would go on as nobody.
        given = access.token or access.token_file or access.cert_file
        if user.get("exec") and not (base.api_key or base.cert_file or given):
            raise config.ConfigException(
                f"its plugin {user['exec'].get('command')} gave no credentials. Log in again."
            )
        self.namespace, self._proxy = context.get("namespace"), cluster.get("proxy-url")
        self._acting_as = list(_impersonation(user))


def _merge(paths: str) -> Any:
    """As kubectl merges them. The client would refuse an empty file, and let the last one win."""
    from kubernetes.config.kube_config import KubeConfigMerger

    files = [os.path.expanduser(path) for path in paths.split(os.pathsep)]
    files = [path for path in files if os.path.isfile(path) and os.path.getsize(path)]
    merger = KubeConfigMerger(os.pathsep.join(files))
    for content in reversed(merger.config_files.values()):
        if content.get("current-context"):
            merger.config.value["current-context"] = content["current-context"]
    return merger.config


def _entry(merged: Any, kind: str, name: str | None) -> dict[str, Any]:
    found = merged[f"{kind}s"].get_with_name(name, safe=True)
    return (found.value.get(kind) if found else None) or {}


def _impersonation(user: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The client ignores these fields, and would act with the user's own, wider rights."""
    for name, header in (("as", "User"), ("as-uid", "Uid")):
        if user.get(name):
            yield f"Impersonate-{header}", user[name]
    for group in user.get("as-groups") or []:
        yield "Impersonate-Group", group
    for name, values in (user.get("as-user-extra") or {}).items():
        for value in values:
            yield f"Impersonate-Extra-{quote(name, safe='')}", value
