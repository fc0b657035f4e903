"""Measures the real command on large input: python -m integration.limits [WORD]

Each shape runs at a tenth of its size, at its size, which is within the limits, and far past them.
It fails if memory passes 256 MB, if growth is far from linear, or if nothing is refused.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

MEMORY = 256
GROWTH = 25
"""Linear is 10 and quadratic 100."""
NOISE = 0.1
"""CPU seconds. Below this, a run cannot be told from the start of Python."""

PROPERTIES = ("plan", "--json", "--deploy-mode=cluster", "--properties-file=in", "a.py")
TEMPLATE = (*PROPERTIES[:3], "--conf=spark.kubernetes.executor.podTemplateFile=in", "a.py")
MANIFEST = ("gang", "-f", "in")
CONTAINER = {"name": "c", "image": "i", "resources": {"requests": {"cpu": "1"}}}
POD = {"spec": {"containers": [CONTAINER]}}


class Shape(NamedTuple):
    command: tuple[str, ...]
    size: int
    text: Callable[[int], str]


def each(count: int, line: str) -> str:
    return "".join(line.replace("#", str(number)) for number in range(count))


def manifest(api_version: str, kind: str, name: str, **fields: object) -> str:
    body = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}
    return f"---\n{json.dumps(body)}\n"


def ray(groups: int = 1, name: str = "r") -> str:
    workers = [{"groupName": f"g{n}", "replicas": 1, "template": POD} for n in range(groups)]
    spec = {"headGroupSpec": {"template": POD}, "workerGroupSpecs": workers}
    return manifest("ray.io/v1", "RayCluster", name, spec=spec)


def volcano_job(tasks: int) -> str:
    spec = {"tasks": [{"name": f"t{n}", "replicas": 1, "template": POD} for n in range(tasks)]}
    return manifest("batch.volcano.sh/v1alpha1", "Job", "j", spec=spec)


def config_map(name: str = "c", **fields: object) -> str:
    return manifest("v1", "ConfigMap", name, **fields)


SHAPES = {
    "keys": Shape(PROPERTIES, 19_000, lambda n: each(n, "spark.hadoop.fs.option# value\n")),
    "label keys": Shape(
        PROPERTIES, 19_000, lambda n: each(n, "spark.kubernetes.executor.label.l# v\n")
    ),
    "secret keys": Shape(
        PROPERTIES,
        1_000,
        lambda n: each(n, "spark.password# hush-#\nspark.volcano.podGroup.annotation.a# v\n"),
    ),
    "one long value": Shape(PROPERTIES, 1_000_000, lambda n: "spark.jars " + "a.j," * n),
    "one long key": Shape(PROPERTIES, 1_000_000, lambda n: "spark." + "a" * 4 * n + " v"),
    "continued lines": Shape(PROPERTIES, 1_000_000, lambda n: "spark.jars " + "a,\\\n" * n),
    "escapes": Shape(PROPERTIES, 2_000_000, lambda n: "spark.jars " + "\\t" * n),
    "references": Shape(
        PROPERTIES,
        45_000,
        lambda n: "spark.a " + "\\n" * n + "\nspark.driver.memoryOverhead 1g" + "${spark.a}" * 90,
    ),
    "tolerations": Shape(
        PROPERTIES, 9_000, lambda n: "spark.volcano.executor.tolerations " + each(n, "t#,")
    ),
    "Java options": Shape(
        PROPERTIES, 200_000, lambda n: "spark.driver.extraJavaOptions " + each(n, "-Dspark.a#=1 ")
    ),
    "variables": Shape(
        TEMPLATE,
        45_000,
        lambda n: "spec:\n containers:\n - env:\n" + each(n, "   - {name: A#, value: v}\n"),
    ),
    "containers": Shape(
        TEMPLATE,
        25_000,
        lambda n: (
            "spec:\n containers:\n" + each(n, " - {name: c#, resources: {limits: {cpu: 1}}}\n")
        ),
    ),
    "empty lists": Shape(TEMPLATE, 240_000, lambda n: "spec:\n x-a:\n" + " - []\n" * n),
    "aliases": Shape(
        TEMPLATE, 2_400, lambda n: f"x-a: &a [{'0,' * 99}0]\nspec:\n x-b:\n" + " - *a\n" * n
    ),
    "one long annotation": Shape(
        TEMPLATE, 1_000_000, lambda n: f"metadata: {{annotations: {{a: {'a:/ ' * n}}}}}\nspec: {{}}"
    ),
    "workloads": Shape(MANIFEST, 3_500, lambda n: "".join(ray(name=f"r{i}") for i in range(n))),
    "Ray groups": Shape(MANIFEST, 10_000, ray),
    "Volcano tasks": Shape(MANIFEST, 10_000, volcano_job),
    "other documents": Shape(
        MANIFEST, 4_900, lambda n: ray() + "".join(config_map(f"c{i}") for i in range(n))
    ),
    "repeated documents": Shape(
        MANIFEST, 2_400, lambda n: ray() + "".join(config_map(f"c{i}") for i in range(n)) * 2
    ),
    "list entries": Shape(MANIFEST, 240_000, lambda n: ray() + config_map(a=[[]] * n)),
}


class Run(NamedTuple):
    status: int
    seconds: float
    megabytes: int
    errors: str


def run(shape: Shape, size: int, directory: Path) -> Run:
    # A child starts with its parent's peak of memory, so another process makes the text.
    if not (maker := os.fork()):
        (directory / "in").write_text(shape.text(size))
        os._exit(0)
    os.waitpid(maker, 0)
    with (directory / "errors").open("w+") as errors:
        process = subprocess.Popen(
            ["prlimit", "--cpu=120", sys.executable, "-m", "spark_volcano", *shape.command],
            cwd=directory,
            env={"PATH": os.defpath},
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        seconds = usage.ru_utime + usage.ru_stime
        return Run(process.returncode, seconds, usage.ru_maxrss >> 10, errors.read(9000))


def main(word: str = "") -> int:
    print(f"{'':<20}{'size':>10}{'CPU s':>7}{'growth':>7}{'MB':>5}   past the limit: CPU s, MB")
    failed = False
    with tempfile.TemporaryDirectory() as directory:
        for name, shape in SHAPES.items():
            if word not in name:
                continue
            sizes = (1, shape.size // 10, shape.size, shape.size * 10)
            runs = base, small, large, past = [run(shape, n, Path(directory)) for n in sizes]
            growth = (large.seconds - base.seconds) / max(small.seconds - base.seconds, NOISE)
            faults = {
                "too much memory": max(each.megabytes for each in runs) > MEMORY,
                "not linear": growth > GROWTH,
                f"exit {large.status}: {large.errors[:200]}": large.status != 0,
                "no clear refusal": past.status != 2 or len(past.errors) > 5000,
            }
            found = [fault for fault, holds in faults.items() if holds]
            failed |= bool(found)
            print(
                f"{name:<20}{shape.size:>10,}{large.seconds:>7.1f}{growth:>7.1f}"
                f"{large.megabytes:>5}   {past.seconds:.1f}, {past.megabytes}",
                *found,
                sep="  ",
                flush=True,
            )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
