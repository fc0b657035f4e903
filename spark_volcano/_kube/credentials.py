"""Who we are to the API server: a kubeconfig or a service account, with overrides on top."""

import contextlib
import ssl
import threading
import time
import urllib.request
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import urllib3

from spark_volcano._errors import InputError
from spark_volcano._kube.kubeconfig import Context, blank_settings, load_context

_CONNECTIONS = 16
_REFRESH = 60.0
"""Seconds between asking the client for a newer token. In a token's last five minutes it runs the
credential plugin each time that it is asked."""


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
        self._file_token: str | None = None
        self._load(None)

    @property
    def namespace(self) -> str | None:
        """The context's or the service account's."""
        return self._context.namespace

    def renew(self) -> None:
        """A source that fails just now leaves the credentials as they are, for the next try."""
        with contextlib.suppress(InputError):
            self._load(self._context)

    def headers(self) -> urllib3.HTTPHeaderDict:
        headers = urllib3.HTTPHeaderDict(self._context.acting_as)
        path = self._access.token_file
        token = self._read_token(path) if path else self._access.token
        if bearer := f"Bearer {token.strip()}" if token else self._contexts_bearer().strip():
            if not (bearer.isascii() and bearer.isprintable()):
                raise InputError(
                    f"The token{f' in {path}' if path else ''} is not one line of ASCII text. "
                    "Give the token alone."
                )
            headers["Authorization"] = bearer
        return headers

    def _load(self, last: Context | None) -> None:
        access = self._access
        has_own_user = bool(access.token or access.token_file or access.cert_file)
        with self._lock:
            context = load_context(access.kubeconfig, access.context, has_own_user=has_own_user)
            if not (context or last or access.server):
                raise InputError(
                    "No cluster is configured. Set KUBECONFIG, or pass --master k8s://URL."
                )
            context = context or last or Context(blank_settings())
            server: str = (access.server or context.settings.host).rstrip("/")
            self.pool = _pool(server, access, context)
            self.server, self._context = server, context
            self._refresh_at = time.monotonic() + _REFRESH

    def _read_token(self, path: str) -> str:
        """While the file is being replaced, the last token stays in use."""
        try:
            token = Path(path).read_text(encoding="utf-8-sig", errors="replace").strip()
            fault = "it is empty"
        except OSError as error:
            token, fault = "", str(error.strerror)
        self._file_token = token or self._file_token
        if not self._file_token:
            raise InputError(f"Cannot read the token file {path}: {fault}.")
        return self._file_token

    def _contexts_bearer(self) -> str:
        with self._lock:
            settings = self._context.settings
            if settings.refresh_api_key_hook and time.monotonic() >= self._refresh_at:
                # It fails in as many ways as there are sources, and the old token may still do.
                with contextlib.suppress(Exception):
                    settings.refresh_api_key_hook(settings)
                self._refresh_at = time.monotonic() + _REFRESH
            return next(iter(settings.api_key.values()), "")  # Its key differs by version.


def _pool(server: str, access: Access, context: Context) -> urllib3.PoolManager:
    # The token's refresh hook resets the address and the files of the context's own settings.
    base, settings = context.settings, blank_settings()
    from kubernetes.client.rest import RESTClientObject

    settings.host, settings.tls_server_name = server, base.tls_server_name
    settings.ssl_ca_cert = access.ca_file or base.ssl_ca_cert
    skip = access.skip_verification
    settings.verify_ssl = base.verify_ssl if skip is None else not skip
    if not settings.verify_ssl:
        warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
    settings.connection_pool_maxsize = _CONNECTIONS
    try:
        _choose_proxy(settings, context.proxy)
        pool: urllib3.PoolManager = RESTClientObject(settings).pool_manager
    except (ImportError, ValueError):  # Its message may quote the proxy's password.
        raise InputError(
            f"The proxy for {server} cannot be used. Set the kubeconfig's proxy-url, or "
            "HTTPS_PROXY, to http://HOST:PORT. SOCKS needs: pip install -U kubernetes PySocks"
        ) from None
    if not server.startswith("http://"):
        files = access.cert_file or base.cert_file, access.key_file or base.key_file
        pool.connection_pool_kw["ssl_context"] = _tls(settings, *files)
    return pool


def _tls(settings: Any, cert_file: str | None, key_file: str | None) -> ssl.SSLContext:
    """Verifies as Go and Java do, on any Python."""
    verify = ssl.CERT_REQUIRED if settings.verify_ssl else ssl.CERT_NONE
    tls = urllib3.util.create_urllib3_context(cert_reqs=verify)
    # Python 3.13's strict rules reject the CAs of older EKS and GKE clusters.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # A cluster's CA need not be a root.
    if not settings.ssl_ca_cert:
        tls.load_default_certs()
    if cert_file:
        # Here, and not by the pool at each connection: that is unsafe beside other threads.
        try:
            tls.load_cert_chain(cert_file, key_file, password="")
        except OSError as error:
            raise InputError(
                f"Cannot use the client certificate {cert_file}: {error.strerror}. "
                "Give it and its key as PEM files, without a password."
            ) from None
    return tls


def _choose_proxy(settings: Any, of_context: str | None) -> None:
    """As kubectl does. The client would go by the kubeconfig's address, and drop a password."""
    variables = urllib.request.getproxies()
    proxy = of_context or variables.get(settings.host.partition(":")[0])
    settings.proxy = f"http://{proxy}" if proxy and "://" not in proxy else proxy
    settings.no_proxy = None if of_context else variables.get("no")
    if proxy and settings.proxy.startswith("http"):
        with contextlib.suppress(ValueError):  # The pool refuses it, unless it is bypassed.
            if user := urllib3.util.parse_url(settings.proxy).auth:
                settings.proxy_headers = urllib3.make_headers(proxy_basic_auth=unquote(user))
