"""Runs the unit tests on each Python, from conda-forge: python3 -m integration.versions.pythons

The oldest gets the oldest dependencies that pyproject.toml allows, and the others the newest.
None has pyspark or Airflow, which the base install must do without.
"""

import subprocess
import sys

from integration import install

VERSIONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
_TOOLS = ("pytest==9.2.0", "pytest-timeout>=2.4")


def python(version: str) -> str:
    directory = install.CACHE / f"python-{version}-{install.digest(str(install.CHECKOUT))}"
    program = directory / "bin" / "python"
    resolution = "lowest-direct" if version == VERSIONS[0] else "highest"

    def fill(shell: install.Shell) -> None:
        if not program.exists():
            install.conda_create(shell, directory, [f"python={version}"])
        wanted = [f"--resolution={resolution}", "--editable", ".", *_TOOLS]
        shell.run(install.find_uv(), "pip", "install", "--python", program, *wanted)

    project = (install.CHECKOUT / "pyproject.toml").read_text()
    install.ensure_directory(directory, f"Python {version}", fill, install.digest(project))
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
