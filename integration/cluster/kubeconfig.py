"""Writes kubeconfig files."""

import base64
from pathlib import Path

import yaml


def write_kubeconfig(
    path: Path, server: str, ca: bytes | None, token: str, namespace: str = "default"
) -> Path:
    """Writes block-style YAML, since Spark's client takes a file that starts with `{` for JSON."""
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
    path.touch(mode=0o600)
    path.write_text(yaml.safe_dump(config, default_flow_style=False))
    return path
