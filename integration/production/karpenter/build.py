"""Gets Karpenter's program and CRDs from the Go module that this folder pins."""

import subprocess
from pathlib import Path

from integration import install

_FOLDER = Path(__file__).parent
_INSTALLED = install.CACHE / f"karpenter-{install.digest((_FOLDER / 'go.mod').read_text())}"
PROGRAM = _INSTALLED / "karpenter"


def crds() -> list[Path]:
    return sorted(_INSTALLED.glob("*.yaml"))


def karpenter() -> None:
    def fill(shell: install.Shell) -> None:
        go = install.require("go", "Install Go 1.26.6 or newer, which builds Karpenter.")
        shell.run(go, "build", "-ldflags=-s -w", "-o", PROGRAM, "tool", cwd=_FOLDER)
        locate = [go, "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/karpenter"]
        source = Path(subprocess.check_output(locate, cwd=_FOLDER, text=True).strip())
        for crd in (*source.glob("pkg/apis/crds/*.yaml"), *source.glob("kwok/apis/crds/*.yaml")):
            (_INSTALLED / crd.name).write_bytes(crd.read_bytes())

    install.ensure_directory(_INSTALLED, "Karpenter (a Go build of some minutes)", fill)
