"""Makes the environments afresh. It runs first, since a test cluster's network has no way out."""

import importlib.metadata
import shutil
import sys

from integration import install

DIRECTORY = install.CACHE / f"installed-{install.digest(str(install.CHECKOUT))}"
WHEEL = DIRECTORY / "wheel"
"""Of the work tree, by way of its source distribution; with the extra `pyspark`, by uv."""
GIT = DIRECTORY / "git"
"""Of the last commit; with no extra, by pip."""


def fill(shell: install.Shell) -> None:
    uv = install.find_uv()
    shell.run(uv, "build", "--out-dir", DIRECTORY / "dist")
    (wheel,) = DIRECTORY.glob("dist/*.whl")
    as_in_the_image = f"pyspark=={importlib.metadata.version('pyspark')}"
    shell.run(uv, "venv", "--python", sys.executable, WHEEL, cwd=DIRECTORY)
    wanted = [f"{wheel}[pyspark]", as_in_the_image]
    shell.run(uv, "pip", "install", "--python", WHEEL, *wanted, cwd=DIRECTORY)

    shell.run(uv, "venv", "--seed", "--python", sys.executable, GIT, cwd=DIRECTORY)
    url = f"git+{install.CHECKOUT.as_uri()}"
    shell.run(GIT / "bin" / "pip", "install", "--no-compile", url, cwd=DIRECTORY)


if __name__ == "__main__":
    shutil.rmtree(DIRECTORY, ignore_errors=True)
    try:
        install.debian({"git": "git", "zsh": "zsh"})
        install.ensure_directory(DIRECTORY, "The package, from a wheel and from git", fill)
    except install.SetupError as error:
        sys.exit(str(error))
