"""Gets each operator's CRDs and program from the Go module that its folder here pins."""

import functools
import json
import subprocess
import sys
from pathlib import Path

from integration import install

_SOURCES = {
    "kuberay": ("github.com/ray-project/kuberay/ray-operator", "config/crd/bases/*.yaml"),
    "mpi-operator": ("github.com/kubeflow/mpi-operator", "manifests/base/kubeflow.org_*.yaml"),
    "jobset": ("sigs.k8s.io/jobset", "config/components/crd/bases/*.yaml"),
    "trainer": ("github.com/kubeflow/trainer/v2", "manifests/base/crds/trainer.*.yaml"),
    "spark-operator": (
        "github.com/kubeflow/spark-operator/v2",
        "config/crd/bases/*sparkapplications.yaml",
    ),
}
_WEBHOOKS = {
    "jobset": "config/components/webhook/manifests.yaml",
    "trainer": "manifests/base/webhook/manifests.yaml",
    "spark-operator": "config/webhook/manifests.yaml",
}
_CONTROLLERS = ("kuberay", "mpi-operator", "jobset", "trainer")
_GO_ADVICE = "Install Go 1.26 or newer."


def crds(name: str) -> list[Path]:
    return sorted(_source(name).glob(_SOURCES[name][1]))


def webhooks(name: str) -> Path:
    return _source(name) / _WEBHOOKS[name]


def all_crds() -> list[Path]:
    return [path for name in _SOURCES for path in crds(name)]


def program(name: str) -> Path:
    pins = (_folder(name) / "go.mod").read_text()
    path = install.CACHE / f"{name}-program-{install.digest(pins)}" / name

    def fill(shell: install.Shell) -> None:
        go = install.require("go", _GO_ADVICE)
        shell.run(go, "build", "-ldflags=-s -w", "-o", path, "tool", cwd=_folder(name))

    install.ensure_directory(path.parent, f"{name} (a Go build of some minutes)", fill)
    return path


def install_all() -> None:
    for name in _CONTROLLERS:
        program(name)
    all_crds()


def _folder(name: str) -> Path:
    return Path(__file__).with_name(name)


@functools.cache
def _source(name: str) -> Path:
    """The module in Go's own cache. This downloads that one module, and compiles nothing."""
    command = [install.require("go", _GO_ADVICE), "mod", "download", "-json", _SOURCES[name][0]]
    result = subprocess.run(command, cwd=_folder(name), capture_output=True, text=True)
    if result.returncode:
        raise install.SetupError(f"Cannot download {name}:\n{result.stdout}{result.stderr}")
    return Path(json.loads(result.stdout)["Dir"])


if __name__ == "__main__":
    try:
        install_all()
    except install.SetupError as error:
        sys.exit(str(error))
