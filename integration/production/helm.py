"""Real helm, on conf/chart."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from integration import install
from integration.cluster.admin import Object

PACKAGE = "kubernetes-helm=4.2.0"
CHART = install.CHECKOUT / "conf" / "chart"
RELEASE = NAMESPACE = "spark-volcano"


class HelmError(Exception):
    """What helm said."""


def program() -> Path:
    directory = install.CACHE / f"helm-{install.digest(PACKAGE)}"
    install.ensure_directory(
        directory, "Helm", lambda shell: install.conda_create(shell, directory, [PACKAGE])
    )
    return directory / "bin" / "helm"


def helm(
    *words: str | Path, values: Object | None = None, kubeconfig: Path = Path(os.devnull)
) -> str:
    """It sees no cluster but that of `kubeconfig`, and none of the user's settings."""
    path = program()
    env = {"KUBECONFIG": str(kubeconfig), "HOME": str(path.parents[1] / "home")}
    command = [path, f"--namespace={NAMESPACE}", *words, *["--values=-"] * (values is not None)]
    done = subprocess.run(
        command, env=env, input=json.dumps(values), capture_output=True, text=True
    )
    if done.returncode:
        raise HelmError(done.stdout + done.stderr)
    return done.stdout


def render(values: Object, *words: str) -> list[Object]:
    text = helm("template", RELEASE, CHART, *words, values=values)
    return [each for each in yaml.safe_load_all(text) if each]
