"""Reads a kubeconfig, or a pod's service account, with the official client and as kubectl would."""

import contextlib
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from spark_volcano._errors import InputError

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_IMPORTING = threading.Lock()
"""The client's modules import each other, which fails if two threads begin at once."""


@dataclass(frozen=True)
class Context:
    settings: Any
    """The client's `Configuration`: the address, the files and the token."""
    namespace: str | None = None
    proxy: str | None = None
    acting_as: tuple[tuple[str, str], ...] = ()
    """Headers."""


def blank_settings() -> Any:
    # Importing this package takes long, so only commands that connect do it.
    with _IMPORTING:
        from kubernetes.client import Configuration

    return Configuration()


def load_context(paths: str | None, name: str | None, *, has_own_user: bool) -> Context | None:
    """None if nothing is configured. One who `has_own_user` can do without the file's."""
    settings = blank_settings()
    from kubernetes import config

    paths = paths or "~/.kube/config"
    try:
        merger = _merge(paths)
        if merger.config is not None and (name or merger.config.value.get("current-context")):
            return _of_files(merger, name, settings, has_own_user)
        if name:
            raise config.ConfigException(f"there is no context {name}")
        if (_SERVICE_ACCOUNT / "token").is_file() and "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config(settings)
            return Context(settings, (_SERVICE_ACCOUNT / "namespace").read_text().strip())
    except (config.ConfigException, OSError) as error:
        raise InputError(f"Cannot use the kubeconfig {paths}: {error}") from None
    except Exception as error:  # A parser's message quotes the file, which holds secrets.
        raise InputError(
            f"Cannot read the kubeconfig {paths} ({type(error).__name__}). "
            "Check it with `kubectl config view`."
        ) from None
    return None


def _merge(paths: str) -> Any:
    """As kubectl merges them. The client would refuse an empty file, and let the last one win."""
    from kubernetes.config.kube_config import KubeConfigMerger

    files = [os.path.expanduser(path) for path in paths.split(os.pathsep)]
    files = [path for path in files if os.path.isfile(path) and os.path.getsize(path)]
    merger = KubeConfigMerger(os.pathsep.join(files))
    for content in reversed(merger.config_files.values()):
        if content.get("current-context"):
            merger.config.value["current-context"] = content["current-context"]
    return merger


def _of_files(merger: Any, name: str | None, settings: Any, has_own_user: bool) -> Context:
    from kubernetes import config

    def save() -> None:
        """An OIDC provider may take each refresh token once, so the file needs the new one."""
        with contextlib.suppress(OSError):
            merger.save_changes()

    loader = config.kube_config.KubeConfigLoader(
        merger.config, active_context=name, config_base_path=None, config_persister=save
    )
    loader.load_and_set(settings)
    context = loader.current_context["context"]
    user, cluster = (_entry(merger, kind, context.get(kind)) for kind in ("user", "cluster"))
    # The client only logs a plugin's failure, and would go on as nobody.
    if user.get("exec") and not (settings.api_key or settings.cert_file or has_own_user):
        raise config.ConfigException(
            f"its plugin {user['exec'].get('command')} gave no credentials. Log in again."
        )
    acting_as = tuple(_impersonation(user))
    return Context(settings, context.get("namespace"), cluster.get("proxy-url"), acting_as)


def _entry(merger: Any, kind: str, name: str | None) -> dict[str, Any]:
    found = merger.config[f"{kind}s"].get_with_name(name, safe=True)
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
