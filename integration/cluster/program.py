"""A server process that never outlives the process which started it."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from integration.cluster.waiting import wait_for
from integration.install import SYSTEM_PATH, SetupError

# The kernel sends the parent-death signal when the starting *thread* ends, so one lasting thread
# starts every program, whichever thread asks.
_STARTER = ThreadPoolExecutor(1, "program-starter")


def flags(options: Mapping[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


class Program:
    def __init__(
        self,
        log: Path,
        command: Sequence[str | Path],
        ready: Callable[[], object] = lambda: True,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.log = log
        self.command = command
        self.starts = 0
        self._ready = ready
        # Only what is named: no ambient kubeconfig, proxy or cloud setting reaches a server.
        self._env = {"PATH": SYSTEM_PATH, "HOME": os.fspath(log.parent), **(env or {})}
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        assert self._process, f"{self.log.stem} was never started"
        return self._process.pid

    def launch(self) -> None:
        """Starts the program, unless it runs, and does not wait for it."""
        if self.running:
            return
        with self.log.open("ab") as log:
            self._process = _STARTER.submit(
                lambda: subprocess.Popen(
                    ["setpriv", "--pdeathsig", "KILL", *self.command],
                    env=self._env,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,  # Ctrl-C is for the client, which cleans up first
                )
            ).result()
        self.starts += 1

    def start(self, timeout: float = 180) -> None:
        """Starts the program, unless it runs, and waits until it works."""

        def works() -> object:
            if not self.running:
                raise SetupError(f"{self.log.stem} ended. {self.log_tail()}")
            return self._ready()

        self.launch()
        wait_for(works, f"{self.log.stem} to start", timeout, self.log_tail)

    def stop(self) -> None:
        """Ends the program at once, as a crash would."""
        if self._process:
            self._process.kill()
            self._process.wait()

    def restart(self) -> None:
        self.stop()
        self.start()

    def log_tail(self) -> str:
        lines = self.log.read_text(errors="replace").splitlines()[-25:]
        return "\n".join(["Its log ends:", *(line[:400] for line in lines)])
