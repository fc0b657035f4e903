"""Gets each operator's CRDs and program from the Go module that its folder here pins."""

import json
import shutil
import subprocess
from pathlib import Path

from integration import install

_SOURCES = {
    "kuberay": ("github.com/ray-project/kuberay/ray-operator", "config/crd/bases/*.yaml"),
    "mpi-operator": ("github.com/kubeflow/mpi-operator", "manifests/base/kubeflow.org_*.yaml"),
    "jobset": ("sigs.k8s.io/jobset", "config/components/crd/bases/*.yaml"),
    "trainer": ("github.com/kubeflow/trainer/v2", "manifests/base/crds/trainer.*.yaml"),
    "spark-operator": (
        "github.com/kubeflow/spark-operator/v2",
        "config/crd/bases/*_sparkapplications.yaml",
    ),
}
CONTROLLERS = ("kuberay", "mpi-operator", "jobset", "trainer")
_GO_ADVICE = "Install Go 1.26 or newer."


def crds(name: str) -> list[Path]:
    """Downloads the one module, and compiles nothing."""
    (module, pattern), directory = _SOURCES[name], _cached(name, "crds")

    def fill(shell: install.Shell) -> None:
        download = [install.require("go", _GO_ADVICE), "mod", "download"]
        shell.run(*download, module, cwd=_folder(name))
        found = json.loads(subprocess.check_output([*download, "-json", module], cwd=_folder(name)))
        directory.mkdir()
        for crd in Path(found["Dir"]).glob(pattern):
            shutil.copyfile(crd, directory / crd.name)

    install.ensure_directory(directory, f"The CRDs of {name}", fill)
    return sorted(directory.glob("*.yaml"))


def all_crds() -> list[Path]:
    return [path for name in _SOURCES for path in crds(name)]


def program(name: str) -> Path:
    path = _cached(name, "program") / name

    def fill(shell: install.Shell) -> None:
        go = install.require("go", _GO_ADVICE)
        shell.run(go, "build", "-ldflags=-s -w", "-o", path, "tool", cwd=_folder(name))

    install.ensure_directory(path.parent, f"{name} (a Go build of some minutes)", fill)
    return path


def _folder(name: str) -> Path:
    return Path(__file__).with_name(name)


def _cached(name: str, part: str) -> Path:
    pins = (_folder(name) / "go.mod").read_text()
    return install.CACHE / f"{name}-{part}-{install.digest(pins)}"
