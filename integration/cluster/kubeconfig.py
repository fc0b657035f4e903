"""Writes kubeconfig files."""

import base64
import subprocess
from pathlib import Path

import yaml

from integration.install import KUBERNETES


def write_kubeconfig(
    path: Path, server: str, ca: bytes | None, token: str, namespace: str = "default"
) -> Path:
    cluster = {"server": server}
    if ca:
        cluster["certificate-authority-data"] = base64.b64encode(ca).decode()
    context = {"cluster": "test", "user": "test", "namespace": namespace}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": context}],
        "current-context": "test",
    }
    return _write(path, config)


def copy_kubeconfig(source: Path, path: Path, namespace: str) -> Path:
    """Copies the current context, with its files inlined, and sets its namespace."""
    view = ["config", "view", "--minify", "--flatten", "--kubeconfig", str(source)]
    config = yaml.safe_load(subprocess.check_output([KUBERNETES / "bin" / "kubectl", *view]))
    config["contexts"][0]["context"]["namespace"] = namespace
    return _write(path, config)


def _write(path: Path, config: object) -> Path:
    """Writes block-style YAML, since Spark's client takes a file that starts with `{` for JSON."""
    path.touch(mode=0o600)
    path.write_text(yaml.safe_dump(config, default_flow_style=False))
    return path
