"""Airflow's API server, scheduler and triggerer as processes, driven through its REST API."""

import json
import os
import secrets
import shutil
import signal
import socket
import sqlite3
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import urllib3

from integration import install
from integration.cluster.program import Program
from integration.cluster.waiting import wait_for

DAG_FILES = (Path(__file__).with_name("dags.py"), install.CHECKOUT / "examples/dags/spark_gangs.py")
OTHER = os.environ.get("TEST_AIRFLOW")
"""A release that integration/versions/airflows.py has installed, in place of pyproject.toml's."""
IS_2 = bool(OTHER and OTHER.startswith("2."))
IS_3_0 = bool(OTHER and OTHER.startswith("3.0."))
HAS_STORE = not OTHER or tuple(map(int, OTHER.split("."))) >= (3, 3)
ENDED = ("success", "failed")
SETTINGS = {
    "CORE__LOAD_EXAMPLES": "false",
    "CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
    "CORE__PARALLELISM": "6",
    "CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "true",
    "API__HOST": "127.0.0.1",
    "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.5",
    "SCHEDULER__TRIGGER_TIMEOUT_CHECK_INTERVAL": "2",
    "WORKERS__MIN_HEARTBEAT_INTERVAL": "2",
    "TRIGGERER__JOB_HEARTBEAT_SEC": "1",
    "TRIGGERER__TRIGGERER_HEALTH_CHECK_THRESHOLD": "8",
}
SETTINGS_OF_2 = {
    "CORE__EXECUTOR": "LocalExecutor",
    "CORE__TASK_SUCCESS_OVERTIME": "2",
    "API__AUTH_BACKENDS": "airflow.api.auth.backend.default",
    "WEBSERVER__WEB_SERVER_HOST": "127.0.0.1",
    "WEBSERVER__WORKERS": "1",
    "WEBSERVER__WORKER_REFRESH_BATCH_SIZE": "0",
    "SCHEDULER__JOB_HEARTBEAT_SEC": "1",
    "SCHEDULER__ZOMBIE_DETECTION_INTERVAL": "2",
    "SCHEDULER__PARSING_PROCESSES": "1",
    "SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION": "false",
}
SETTINGS_OF_3_0 = {
    "SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "30",
    "SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
}


def airflow_program(name: str) -> Path:
    """Nothing can be installed from inside the full tier's network, so `make` does it before."""
    venv = install.other_airflow(OTHER) if OTHER else install.AIRFLOW_VENV
    if not (venv / ".installed").exists():
        how = f"make test-airflows AIRFLOW={OTHER}" if OTHER else "integration/install.py airflow"
        raise install.SetupError(f"Airflow is not installed. Run: {how}")
    return venv / "bin" / name


class Airflow:
    def __init__(self, home: Path, env: Mapping[str, str], master: str, namespace: str) -> None:
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        self.home, self._url = home, f"http://127.0.0.1:{port}"
        settings = SETTINGS | {
            "API__PORT": str(port),
            "API__BASE_URL": self._url,
            "API_AUTH__JWT_SECRET": secrets.token_hex(32),
        }
        if IS_3_0:
            settings |= SETTINGS_OF_3_0
        if IS_2:
            settings |= SETTINGS_OF_2 | {
                "WEBSERVER__WEB_SERVER_PORT": str(port),
                "DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home}/airflow.db?timeout=60",
            }
            # It would run only one task at a time on SQLite.
            env = {**env, "_AIRFLOW__SKIP_DATABASE_EXECUTOR_COMPATIBILITY_CHECK": "1"}
            env["PATH"] = f"{airflow_program('')}{os.pathsep}{env['PATH']}"
            (home / "webserver_config.py").write_text("AUTH_ROLE_PUBLIC = 'Admin'\n")
        connection = {"conn_type": "spark", "host": master, "extra": {"namespace": namespace}}
        self._env = {
            **env,
            **{f"AIRFLOW__{name}": value for name, value in settings.items()},
            "AIRFLOW_HOME": str(home),
            "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps(connection),
        }
        self._headers: dict[str, str] = {}
        self.triggerer = self._program("triggerer", "--skip-serve-logs")

    @contextmanager
    def running(self) -> Iterator["Airflow"]:
        (self.home / "dags").mkdir()
        for path in DAG_FILES:
            shutil.copy(path, self.home / "dags")
        self.command("db", "migrate")
        self.query("PRAGMA journal_mode=WAL")  # Readers then never hold up a writer.
        self._never_reuse_trigger_ids()
        api = self._program("webserver" if IS_2 else "api-server")
        programs = [api, self._program("scheduler", "--skip-serve-logs"), self.triggerer]
        try:
            for program in programs:
                program.launch()
            self.command("dags", "reserialize")
            wait_for(self._log_in, "Airflow's API server", 180, api.log_tail)
            assert not self.call("GET", "importErrors")["import_errors"]
            yield self
        finally:
            for program in programs:
                crash(program)

    @contextmanager
    def another_triggerer(self, **env: str) -> Iterator[None]:
        program = Program(self.home / "other.log", self.triggerer.command, env=self._env | env)
        program.launch()
        try:
            yield
        finally:
            crash(program)

    def stall_triggerer(self) -> None:
        """While it cannot hold SQLite's one write lock: else all of Airflow would stall with it."""
        with closing(sqlite3.connect(self.home / "airflow.db", timeout=60)) as database:
            database.execute("BEGIN IMMEDIATE")
            send(self.triggerer, signal.SIGSTOP)

    def query(self, statement: str, *values: object) -> list[tuple]:
        with closing(sqlite3.connect(self.home / "airflow.db")) as database:
            return database.execute(statement, values).fetchall()

    def command(self, *words: str, program: str = "airflow") -> str:
        done = subprocess.run(
            [airflow_program(program), *words], env=self._env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    def call(self, method: str, path: str, body: object = None) -> dict:
        url = f"{self._url}/api/v{1 if IS_2 else 2}/{path}"
        for _ in range(3):  # SQLite has one writer at a time, and may turn the server away.
            reply = urllib3.request(method, url, json=body, headers=self._headers, timeout=60)
            if reply.status != 500 or b"Database error" not in reply.data:
                break
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.data.decode()}"
        return reply.json() if reply.data else {}

    def trigger(self, dag: str, task: str = "job", **conf: object) -> "Task":
        run = f"run-{secrets.token_hex(4)}"
        body = {"dag_run_id": run, "conf": conf} | ({} if IS_2 else {"logical_date": None})
        self.call("POST", f"dags/{dag}/dagRuns", body)
        return Task(self, dag, run, task)

    def _program(self, *words: str) -> Program:
        log = self.home / f"{words[0]}.log"
        return Program(log, [airflow_program("airflow"), *words], env=self._env)

    def _never_reuse_trigger_ids(self) -> None:
        """As on PostgreSQL. A triggerer takes a reused ID for the trigger that it last named."""
        ((table,),) = self.query("SELECT sql FROM sqlite_master WHERE name = 'trigger'")
        assert "PRIMARY KEY (id)" in table
        self.query('DROP TABLE "trigger"')
        self.query(table.replace("PRIMARY KEY (id)", "PRIMARY KEY (id AUTOINCREMENT)"))

    def _log_in(self) -> bool:
        with suppress(urllib3.exceptions.HTTPError):
            path = "api/v1/version" if IS_2 else "auth/token"
            reply = urllib3.request("GET", f"{self._url}/{path}", retries=False).json()
            self._headers = {"Content-Type": "application/json"}
            if not IS_2:
                self._headers["Authorization"] = f"Bearer {reply['access_token']}"
        return bool(self._headers)


class Task:
    """A task instance."""

    def __init__(self, airflow: Airflow, dag: str, run: str, task: str, index: int = -1) -> None:
        self._airflow, self._dag, self._run = airflow, dag, run
        self._task, self._index = task, index
        self._path = f"dags/{dag}/dagRuns/{run}/taskInstances/{task}"

    def sibling(self, task: str, index: int = -1) -> "Task":
        return Task(self._airflow, self._dag, self._run, task, index)

    def now(self) -> dict:
        mapped = f"/{self._index}" if self._index >= 0 else ""
        return self._airflow.call("GET", self._path + mapped)

    def reaches(self, *states: str, timeout: float = 120) -> str:
        def reached() -> str | None:
            state = self.now()["state"]
            assert state in states or state not in ENDED, f"the task is {state}:\n{self.log()}"
            return state if state in states else None

        return wait_for(reached, f"the task to be {states}", timeout, self.log)

    def outcome(self, timeout: float = 120) -> str:
        return self.reaches(*ENDED, timeout=timeout)

    def log(self) -> str:
        """Of every try, the trigger's included."""
        folder = f"logs/dag_id={self._dag}/run_id={self._run}/task_id={self._task}"
        folder += f"/map_index={self._index}" if self._index >= 0 else ""
        lines = []
        for path in sorted((self._airflow.home / folder).glob("*.log")):
            if IS_2:
                lines.append(path.read_text())
                continue
            for line in path.read_text().splitlines():
                with suppress(ValueError):  # It is being written.
                    entry = json.loads(line)
                    errors = entry.get("error_detail") or []
                    lines += [
                        entry["event"],
                        *(f"{e['exc_type']}: {e['exc_value']}" for e in errors),
                    ]
        return "\n".join(lines)

    def says(self, text: str, times: int = 1, timeout: float = 120) -> None:
        wait_for(lambda: self.log().count(text) >= times, repr(text), timeout, self.log)

    def xcom(self, key: str) -> object:
        path = f"{self._path}/xcomEntries/{key}?map_index={self._index}&stringify=false"
        return self._airflow.call("GET", path)["value"]

    def record_expiries(self) -> list[str | None]:
        """One for each record in its state store."""
        statement = "SELECT expires_at FROM task_state_store WHERE run_id = ?"
        return [expiry for (expiry,) in self._airflow.query(statement, self._run)]

    def mark(self, state: str) -> None:
        body = {"new_state": state} | ({"dry_run": False} if IS_2 else {})
        self._airflow.call("PATCH", self._path, body)

    def mark_failed(self) -> None:
        self.mark("failed")

    def clear(self) -> None:
        if IS_2:  # Its clearTaskInstances fails a task that is running.
            path, body = f"dagRuns/{self._run}/clear", {}
        else:
            path, body = "clearTaskInstances", {"only_failed": False, "dag_run_id": self._run}
        self._airflow.call("POST", f"dags/{self._dag}/{path}", body | {"dry_run": False})

    def settles(self) -> None:
        """Airflow's scheduler can lose a clearing, or a later try's end, that comes before this."""
        process = Path("/proc", str(self.now()["pid"]))
        wait_for(lambda: not process.exists(), "the worker to exit")
        run = f"dags/{self._dag}/dagRuns/{self._run}"
        wait_for(lambda: self._airflow.call("GET", run)["state"] in ENDED, "the run to end")

    def signal_worker(self, number: int = signal.SIGKILL, pid: int | None = None) -> int:
        """Signals the process that runs the task, and gives its id."""
        pid = pid or self.now()["pid"]
        if IS_3_0 and number == signal.SIGKILL:
            # Its supervisor would fail the task and skip the retries, so that is lost as well.
            status = Path("/proc", str(pid), "stat").read_text()
            os.kill(int(status.rpartition(")")[2].split()[1]), number)
        os.kill(pid, number)
        return pid


def send(program: Program, number: int) -> None:
    """Signals a program with its children, which share the session that it was started in."""
    if program.running:
        os.killpg(program._process.pid, number)


def crash(program: Program) -> None:
    send(program, signal.SIGKILL)
    program.stop()
