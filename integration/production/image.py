"""Prints the path of a layer with this project installed, as the Containerfile installs it.

No base image can be pulled in a test, so it goes on top of the assembled Spark image.
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from integration import install
from integration.cluster.image import Layer

_PYTHON = "/opt/python/bin/python3"


def build() -> Path:
    path = install.CACHE / f"controller-layer-{install.digest(str(install.CHECKOUT))}.tar"
    with tempfile.TemporaryDirectory() as target, tarfile.open(path, "w") as tar:
        options = ["--quiet", "--compile-bytecode", "--reinstall-package=spark-volcano"]
        options += ["--python", sys.executable, "--target", target]
        subprocess.run(
            [install.find_uv(), "pip", "install", *options, install.CHECKOUT], check=True
        )
        layer = Layer(tar)
        layer.copy_tree("opt/python-path", Path(target), without=["bin"])
        script = Path(target, "bin", "spark-volcano").read_text().partition("\n")[2]
        layer.write("opt/python/bin/spark-volcano", f"#!{_PYTHON}\n{script}".encode(), 0o755)
    return path


if __name__ == "__main__":
    print(build())
