"""Who we are to the API server: a kubeconfig or a service account, with overrides on top."""

import os
import threading
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import urllib3

from spark_volcano._errors import InputError

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
CONNECTIONS = 16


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
        self.namespace: str | None = None
        """The context's or the service account's namespace."""
        self.renew()

    def renew(self) -> None:
        # Importing this package takes most of a second, so only commands that connect do it.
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
            transport.proxy = base.proxy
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

    def headers(self) -> dict[str, str]:
        token = self._access.token
        if path := self._access.token_file:
            try:
                token = Path(path).read_text()
            except OSError as error:
                raise InputError(f"Cannot read the token file {path}: {error.strerror}.") from None
        if token:
            return {"Authorization": f"Bearer {token.strip()}"}
        with self._lock:
            bearer = self._base.auth_settings().get("BearerToken", {}).get("value")
        return {"Authorization": bearer.strip()} if bearer else {}

    def _load_base(self, base: Any) -> bool:
        from kubernetes import config

        paths = self._access.kubeconfig or "~/.kube/config"
        context = self._access.context
        exists = any(Path(path).expanduser().is_file() for path in paths.split(os.pathsep) if path)
        try:
            if exists:
                merged = config.kube_config.KubeConfigMerger(paths).config
                if merged is not None and (context or merged.value.get("current-context")):
                    loader = config.kube_config.KubeConfigLoader(
                        merged, active_context=context, config_base_path=None
                    )
                    loader.load_and_set(base)
                    self.namespace = loader.current_context["context"].get("namespace")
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
