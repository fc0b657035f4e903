"""Find the Spark that spark-submit would run, without starting it."""

import importlib.util
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from spark_volcano._errors import InputError

_SOURCE_SECONDS = 60
_SOURCE_AND_PRINT = """
{ set -a; . "$0"; set +aeu; } >/dev/null
for name in $(compgen -e); do printf '%s=%s\\0' "$name" "${!name}"; done
"""


def find_spark_home(env: Mapping[str, str]) -> Path | None:
    """SPARK_HOME, else the home of the spark-submit on PATH, else the pyspark package."""
    if env.get("SPARK_HOME"):
        return Path(env["SPARK_HOME"])
    return next((home for home in _candidates(env) if find_release(home)), None)


def find_release(home: Path) -> str | None:
    for jar in sorted((home / "jars").glob("spark-core_*.jar")):
        if match := re.fullmatch(r"spark-core_[0-9.]+-([0-9]+\.[0-9]+.*)\.jar", jar.name):
            return match[1]
    return None


def conf_directory(home: Path | None, env: Mapping[str, str]) -> Path | None:
    if env.get("SPARK_CONF_DIR"):
        return Path(env["SPARK_CONF_DIR"])
    return home / "conf" if home else None


def load_spark_env(home: Path | None, env: Mapping[str, str]) -> dict[str, str]:
    """The environment after spark-env.sh, which is a program: only bash can tell what it sets."""
    directory = conf_directory(home, env)
    script = directory / "spark-env.sh" if directory else None
    if env.get("SPARK_ENV_LOADED") or not script or not os.path.isfile(script):
        return dict(env)

    import subprocess  # Most installations have no such script, and the import takes time.

    paths = {"SPARK_CONF_DIR": str(directory)} | ({"SPARK_HOME": str(home)} if home else {})
    try:
        done = subprocess.run(
            ["bash", "-c", _SOURCE_AND_PRINT, str(script.absolute())],
            env={"PATH": os.defpath, **env, **paths},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=_SOURCE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = getattr(error, "strerror", None) or f"it took over {_SOURCE_SECONDS} s"
        raise InputError(f"Cannot source {script} with bash: {reason}. Try it by hand.") from None
    if not done.stdout:
        raise InputError(f"{script} ends the shell that sources it. Run it with bash to see why.")
    pairs = (os.fsdecode(entry).partition("=") for entry in done.stdout.split(b"\0") if entry)
    return {name: value for name, _, value in pairs}


def homes_of(spark_submit: Path) -> Iterator[Path]:
    """Where its Spark may be: as unpacked, or as Homebrew or pip installs it."""
    prefix = spark_submit.resolve().parent.parent
    yield prefix
    yield prefix / "libexec"
    yield from sorted(prefix.glob("lib/python*/*-packages/pyspark"))


def _candidates(env: Mapping[str, str]) -> Iterator[Path]:
    for directory in filter(None, env.get("PATH", "").split(os.pathsep)):
        script = Path(directory, "spark-submit")
        if os.path.isfile(script):
            yield from homes_of(script)
            break
    try:
        package = importlib.util.find_spec("pyspark")
    except (ImportError, ValueError):
        return
    if package and package.origin:
        yield Path(package.origin).parent
