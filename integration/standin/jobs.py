"""Runs the real `spark-volcano` command, with the stand-in as its Spark."""

import itertools
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from integration.cluster.namespace import GROUPS
from integration.cluster.waiting import wait_for
from integration.install import CHECKOUT, ON_YUNIKORN

GROUP_LABEL = "spark-volcano/group"
ROLE_LABEL = "spark-volcano/role"
APPLICATION = "local:///opt/job.jar"
_WITH_HANGUP = ("env", "--default-signal=HUP")
"""The tests may run under nohup, which the command would respect."""


def make_spark_home(directory):
    program = directory / "bin" / "spark-submit"
    for path in (program, directory / "jars" / "spark-core_2.13-4.3.0.jar"):
        path.parent.mkdir(parents=True)
        path.touch(mode=0o755)
    command = shlex.join([sys.executable, "-I", str(Path(__file__).with_name("spark_submit.py"))])
    program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    return directory


class Command:
    """A running `spark-volcano`, whose output is kept."""

    def __init__(self, words, env, path, source=CHECKOUT):
        self._out, self._err = path.with_suffix(".out"), path.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                [*_WITH_HANGUP, sys.executable, "-m", "spark_volcano", *map(str, words)],
                env=env,
                cwd=source,  # Python looks here first for the package.
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    def wait(self, timeout=60):
        """Its exit status."""
        ended = lambda: self.process.poll() is not None  # noqa: E731
        wait_for(ended, "the command to end", timeout, lambda: self.stderr)
        assert "Traceback (most" not in self.stderr, self.stderr
        return self.process.returncode

    def kill(self):
        self.process.kill()
        self.process.wait()

    def says(self, pattern, timeout=60):
        """Waits for a match on stderr."""

        def match():
            ended = self.process.poll() is not None
            found = re.search(pattern, self.stderr)
            assert found or not ended, f"it ended without saying {pattern!r}:\n{self.stderr}"
            return found

        return wait_for(match, f"it to say {pattern!r}", timeout, lambda: self.stderr)

    def json(self):
        assert self.wait() == 0, self.stderr
        return json.loads(self.stdout)


class Job(Command):
    def __init__(self, namespace, *arguments):
        super().__init__(*arguments)
        self._namespace = namespace
        self._name = None

    @property
    def name(self):
        self._name = self._name or self.says(r"Job (\S+) in namespace", 180)[1]
        return self._name

    def group(self):
        return self._namespace.get(GROUPS, self.name)

    def stage(self):
        group = self.group()
        return group and group["metadata"].get("annotations", {}).get("spark-volcano/stage")

    def reaches(self, stage, timeout=60):
        self._namespace.wait(lambda: self.stage() == stage, f"{self.name} to be {stage}", timeout)
        return self

    def pods(self, role=""):
        return self._namespace.pods(self._selector(role))

    def bound_pods(self, role=""):
        return self._namespace.bound_pods(self._selector(role))

    def driver(self):
        return self._namespace.wait(lambda: self.pods("driver"), "the driver pod", 60)[0]

    def silence(self):
        """Moves the last heartbeat back, in place of waiting two minutes for it to go stale."""
        notes = {"spark-volcano/heartbeat": "2020-01-01T00:00:00.000Z"}
        self._namespace.patch(GROUPS, self.name, {"metadata": {"annotations": notes}})

    def _selector(self, role):
        return f"{GROUP_LABEL}={self.name}" + (f",{ROLE_LABEL}={role}" if role else "")


class Jobs:
    """Commands with the submitter's rights only. Each pod asks for 1 CPU unless `conf` differs.

    `source` is the directory whose `spark_volcano` runs.
    """

    def __init__(self, namespace, directory, source=CHECKOUT):
        self.namespace, self._directory, self._source = namespace, directory, source
        self.temporary = directory / "tmp"
        self.temporary.mkdir()
        access = {"server": namespace.server, "ca": namespace.ca.decode()}
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(directory),
            "TMPDIR": str(self.temporary),
            "KUBECONFIG": str(namespace.kubeconfig),
            "SPARK_HOME": str(make_spark_home(directory / "spark")),
            "STANDIN_ACCESS": json.dumps(access | {"token": namespace.token()}),
        }
        self.conf = {
            "spark.master": f"k8s://{namespace.server}",
            "spark.submit.deployMode": "cluster",
            "spark.kubernetes.namespace": namespace.name,
            "spark.kubernetes.container.image": "spark:test",
            "spark.kubernetes.authenticate.driver.serviceAccountName": "spark",
        }
        self.conf |= {"spark.kubernetes.scheduler.name": "yunikorn"} if ON_YUNIKORN else {}
        self._started = []
        self._numbers = itertools.count()

    def arguments(self, conf=None, *, code=None, **standin):
        """spark-submit's. Keywords are the stand-in's keys, such as `runSeconds=1`.

        `code` holds the Spark keys that the job sets in its code.
        """
        standin |= {f"code.{key}": value for key, value in (code or {}).items()}
        keys = self.conf | (conf or {}) | {f"spark.standin.{k}": v for k, v in standin.items()}
        return [*(f"--conf={key}={value}" for key, value in keys.items()), APPLICATION]

    def submit(self, conf=None, *, flags=(), application_arguments=(), env=None, **standin):
        words = ["submit", *flags, *self.arguments(conf, **standin), *application_arguments]
        env = self.env | (env or {})
        return self._keep(Job(self.namespace, words, env, self._next_path(), self._source))

    def run(self, *words, env=None):
        return self._keep(Command(words, self.env | (env or {}), self._next_path(), self._source))

    def leftovers(self):
        """What should not outlast a job: all but its ended driver and the record of its outcome."""
        pods = [pod for pod in self.namespace.pods() if not _has_result(pod)]
        objects = [*self.namespace.groups(), *pods]
        return [each["metadata"]["name"] for each in objects]

    def assert_nothing_left(self, timeout=15):
        self.namespace.wait(lambda: not self.leftovers(), "nothing to be left", timeout)

    def stop(self):
        for command in self._started:
            command.kill()

    def transcript(self):
        return "\n".join(command.stderr[-3000:] for command in self._started)

    def _keep(self, command):
        self._started.append(command)
        return command

    def _next_path(self):
        return self._directory / f"command-{next(self._numbers)}"


def _has_result(pod):
    is_driver = pod["metadata"].get("labels", {}).get("spark-role") == "driver"
    return is_driver and pod["status"]["phase"] in ("Succeeded", "Failed")
