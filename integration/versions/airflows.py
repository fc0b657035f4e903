"""Other releases of Airflow, each beside what Amazon's managed image of it pins.

    python3 -m integration.versions.airflows [--imports] [RELEASE ...] [-- PYTEST_ARGUMENT ...]

Runs the control-plane tier's Airflow tests on each. `--imports` only installs the package there,
and loads the example DAG and the trigger.
"""

import argparse
import os
import subprocess
import sys
import tempfile

from integration import install

NEWEST = "newest"
"""The one that pyproject.toml pins, and `make test` runs."""
TESTED = ("2.10.3", "3.0.6", NEWEST)
_PINNED = (
    "apache-airflow-providers-apache-spark",
    "apache-airflow-providers-cncf-kubernetes",
    "kubernetes",
    "urllib3",
    "pyyaml",
)
# A day just after the image's constraints were made, which settles all other packages, and _PINNED.
# Only Google's Composer offers 2.10.5 and 3.1.7. Their rows are what PyPI had on that day.
IMAGES = {
    "2.10.3": ("2024-11-06", "4.11.2", "9.0.1", "30.1.0", "2.2.3", "6.0.2"),
    "2.10.5": ("2025-02-11", "5.0.0", "10.1.0", "30.1.0", "2.3.0", "6.0.2"),
    "2.11.0": ("2025-05-21", "5.3.0", "10.5.0", "30.1.0", "2.4.0", "6.0.2"),
    "2.11.2": ("2026-03-16", "5.5.1", "10.13.0", "35.0.0", "2.6.3", "6.0.3"),
    "3.0.6": ("2025-08-30", "5.3.2", "10.7.0", "32.0.1", "2.5.0", "6.0.2"),
    "3.1.7": ("2026-02-05", "5.5.0", "10.12.3", "35.0.0", "2.6.3", "6.0.3"),
    "3.2.1": ("2026-04-23", "6.0.1", "10.16.0", "35.0.0", "2.6.3", "6.0.3"),
    "3.3.1": ("2026-08-14", "6.3.1", "10.21.0", "36.0.3", "2.7.0", "6.0.3"),
}
_LOAD = "import examples.dags.spark_gangs; from spark_volcano.airflow import VolcanoJobTrigger"


def environment(release: str) -> os.PathLike:
    if release == NEWEST:
        install.airflow()
        return install.AIRFLOW_VENV
    directory = install.other_airflow(release)
    day, *versions = IMAGES[release]
    pins = [f"apache-airflow=={release}", *map("==".join, zip(_PINNED, versions, strict=True))]

    def fill(shell: install.Shell) -> None:
        uv, python = install.find_uv(), directory / "bin/python"
        if not python.exists():
            shell.run(uv, "venv", "--clear", "--python", sys.executable, directory)
        # The provider requires pyspark, a large download, which the stand-in for Spark replaces.
        (without := directory / "without.txt").write_text("pyspark\npyspark-client\n")
        pip = [uv, "pip", "install", "--python", python, "--excludes", without, *pins]
        shell.run(*pip, "--exclude-newer", day, "--compile-bytecode")
        shell.run(*pip, "--editable", ".[airflow]")

    version = install.digest((install.CHECKOUT / "pyproject.toml").read_text(), day, *pins)
    install.ensure_directory(directory, f"Airflow {release}", fill, version)
    return directory


def imports(release: str) -> bool:
    with tempfile.TemporaryDirectory() as home:
        command = [os.path.join(environment(release), "bin/python"), "-c", _LOAD]
        env = os.environ | {"AIRFLOW_HOME": home}
        return not subprocess.call(command, cwd=install.CHECKOUT, env=env)


def passes(release: str, arguments: list[str]) -> bool:
    environment(release)
    install.venv()
    tests = "integration/control_plane/test_airflow.py"
    env = os.environ | {"TEST_AIRFLOW": "" if release == NEWEST else release}
    command = [install.VENV / "bin/pytest", tests, *arguments]
    return not subprocess.call(command, cwd=install.CHECKOUT, env=env)


def main(words: list[str]) -> int:
    cut = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--imports", action="store_true")
    parser.add_argument("releases", nargs="*")
    given = parser.parse_args(words[:cut])
    if unknown := set(given.releases) - {*IMAGES, NEWEST}:
        parser.error(f"no pins for {', '.join(unknown)}. Choose from {', '.join(IMAGES)}, {NEWEST}")
    failed = False
    for release in given.releases or (IMAGES if given.imports else TESTED):
        good = imports(release) if given.imports else passes(release, words[cut + 1 :])
        install.say(f"Airflow {release}: {'passed' if good else 'FAILED'}")
        failed |= not good
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except install.SetupError as error:
        sys.exit(str(error))
