"""Runs the unit tests on each Python, from conda-forge: python3 -m integration.versions.pythons

The oldest gets Spark 3.5 and the oldest dependencies that pyproject.toml allows, and the others the
newest.
"""

import subprocess
import sys

from integration import install

VERSIONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
_TOOLS = ("pytest==9.2.0", "pytest-timeout>=2.4")


def python(version: str) -> str:
    directory = install.CACHE / f"python-{version}-{install.digest(str(install.CHECKOUT))}"
    program = directory / "bin" / "python"
    oldest = ["--resolution=lowest-direct", "pyspark==3.5.10"] if version == VERSIONS[0] else []
    wanted = [*oldest, "--editable", ".[pyspark]", *_TOOLS]

    def fill(shell: install.Shell) -> None:
        if not program.exists():
            install.conda_create(shell, directory, [f"python={version}"])
        shell.run(install.find_uv(), "pip", "install", "--python", program, *wanted)

    project = (install.CHECKOUT / "pyproject.toml").read_text()
    install.ensure_directory(directory, f"Python {version}", fill, install.digest(project, *wanted))
    return str(program)


def main(versions: list[str]) -> int:
    failed = []
    for version in versions or VERSIONS:
        command = [python(version), "-m", "pytest", "-q", "tests"]
        install.say(f"Unit tests on Python {version}")
        if subprocess.call(command, cwd=install.CHECKOUT):
            failed.append(version)
    if failed:
        install.say(f"Failed on Python {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except install.SetupError as error:
        sys.exit(str(error))
