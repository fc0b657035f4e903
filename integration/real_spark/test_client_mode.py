"""`spark-volcano submit --deploy-mode client` with real Spark: a script, the shells and Connect."""

import contextlib
import os
import pty
import re
import shlex
import signal
import socket
import subprocess
import threading
import time

import pytest

from integration import install
from integration.cluster.waiting import wait_for
from integration.real_airflow.server import airflow_program

SCRIPT = """
import sys
from pyspark import SparkContext

with SparkContext() as context:
    print("executors:", context._jsc.sc().getExecutorIds().size())
    print("sum:", context.parallelize([20, 22]).sum())
sys.exit(7)
"""
ONE_SMALL_EXECUTOR = ["--num-executors=1", "--conf=spark.kubernetes.executor.request.cores=400m"]


def documented(word):
    """The command of docs/sessions.md that has this word."""
    text = (install.CHECKOUT / "docs/sessions.md").read_text().replace("\\\n", "")
    (line,) = re.findall(rf"(?m)^spark-volcano .*{word}.*$", text)
    return shlex.split(line)


class Terminal:
    """A command in the foreground of a terminal of its own."""

    def __init__(self, words, env, directory):
        self._keys, device = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *words],
            env=env | {"TERM": "dumb", "HOME": str(directory)},
            cwd=directory,
            stdin=device,
            stdout=device,
            stderr=device,
        )
        os.close(device)
        self.screen = ""
        threading.Thread(target=self._read, daemon=True).start()

    def type(self, keys):
        os.write(self._keys, keys.encode())

    def shows(self, text):
        def shown():
            assert text in self.screen or self.process.poll() is None, self.screen
            return text in self.screen

        wait_for(shown, repr(text), 180, lambda: self.screen)

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self._keys)

    def _read(self):
        with contextlib.suppress(OSError):
            while data := os.read(self._keys, 4096):
                self.screen += data.decode(errors="replace")


@pytest.fixture
def terminal(spark_env, tmp_path_factory):
    with contextlib.ExitStack() as stack:

        def start(*words):
            opened = Terminal(words, spark_env, tmp_path_factory.mktemp("terminal"))
            stack.callback(opened.close)
            return opened

        yield start


@pytest.fixture
def start_script(spark_env, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    with contextlib.ExitStack() as stack:

        def start(*options):
            process = subprocess.Popen(
                ["spark-volcano", "submit", "--deploy-mode=client", *options, "script.py"],
                env=spark_env,
                cwd=tmp_path,
                stdin=subprocess.DEVNULL,
                stdout=stack.enter_context((tmp_path / "stdout").open("w")),
                stderr=stack.enter_context((tmp_path / "stderr").open("w")),
            )
            stack.callback(process.kill)
            return process

        yield start


@pytest.mark.slow
def test_the_shells_and_the_connect_server_run_while_a_script_waits(
    namespace, terminal, start_script, tmp_path
):
    client_python = airflow_program("python")  # That environment has what a Connect client needs.
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    in_memory = "--conf=spark.sql.catalogImplementation=in-memory"
    address = ["address=127.0.0.1", f"port={port}"]
    binding = [f"--conf=spark.connect.grpc.binding.{each}" for each in address]
    python = terminal(*documented("pyspark"), *ONE_SMALL_EXECUTOR, in_memory)
    scala = terminal(*documented("shell"), *ONE_SMALL_EXECUTOR, in_memory)
    sql = terminal(*documented("sql --num"), *ONE_SMALL_EXECUTOR, in_memory)
    server = terminal(*documented("SparkConnectServer"), *ONE_SMALL_EXECUTOR, *binding)
    everyone = (python, scala, sql, server)
    for each in everyone:
        each.shows("running with 1 executor up")
    assert len(namespace.list("podgroups")) == len(namespace.bound_pods()) == 4

    # The node has room for one of the script's two executors, so neither starts.
    script = start_script("--conf=spark.kubernetes.executor.request.cores=300m")
    errors = (tmp_path / "stderr").read_text
    wait_for(lambda: "queued in default" in errors(), "the script to queue", 120, errors)
    sparks_own_wait_ends = time.monotonic() + 32

    # Ctrl-C belongs to a shell, which goes on.
    python.shows(">>> ")
    python.type("\x03")
    python.shows("KeyboardInterrupt")
    python.type("sc.range(101).sum()\n")
    scala.shows("scala> ")
    scala.type("sc.range(0, 101).reduce(_ + _)\n")
    sql.shows("spark-sql")
    sql.type("SELECT sum(id) FROM range(101);\n")
    client = (
        "from pyspark.sql import SparkSession\n"
        f"spark = SparkSession.builder.remote('sc://127.0.0.1:{port}').getOrCreate()\n"
        "print(spark.sql('SELECT sum(id) FROM range(101)').first()[0])"
    )
    answer = subprocess.check_output([client_python, "-c", client], text=True)
    assert answer == "5050\n"
    for shell in (python, scala, sql):
        shell.shows("5050")

    time.sleep(max(0, sparks_own_wait_ends - time.monotonic()))
    assert "queued in default: " in errors()
    assert (len(namespace.pods()), len(namespace.bound_pods())) == (6, 4)

    for shell, leave in ((python, "exit()\n"), (scala, ":quit\n"), (sql, "quit;\n")):
        shell.type(leave)
    server.process.terminate()

    assert [each.process.wait(60) for each in everyone] == [0, 0, 0, 143]
    assert script.wait(120) == 7, errors()
    assert (tmp_path / "stdout").read_text() == "executors: 2\nsum: 42\n"
    assert not namespace.list("podgroups")
    namespace.wait(lambda: not namespace.pods(), "the executors to go")
