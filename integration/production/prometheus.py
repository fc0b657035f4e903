"""A real Prometheus on loopback, with the chart's alert rules."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import urllib3
import yaml

from integration.cluster.control_plane import LOOPBACK, free_ports
from integration.cluster.program import Program, flags
from integration.cluster.waiting import wait_for
from integration.install import CACHE, CHECKOUT, Shell, ensure_directory

_UNPACKED = CACHE / "prometheus"
PREFIX = _UNPACKED / "usr"
RULES = CHECKOUT / "conf" / "chart" / "files" / "alerts.yaml"


def install() -> None:
    """Debian's has promtool. It is only unpacked: to install it would start a service."""

    def fill(shell: Shell) -> None:
        _UNPACKED.mkdir()
        shell.run("apt-get", "update")
        shell.run("apt-get", "download", "prometheus", cwd=_UNPACKED)
        shell.run("dpkg-deb", "--extract", *_UNPACKED.glob("*.deb"), _UNPACKED)

    ensure_directory(_UNPACKED, "Prometheus", fill)


class Prometheus:
    def __init__(self, address: str) -> None:
        self.address = address

    def get(self, path: str, **query: str) -> dict:
        """The `data` of an answer of its API."""
        url = f"http://{self.address}/api/v1/{path}?{urlencode(query)}"
        answer = json.loads(urllib3.request("GET", url, retries=False, timeout=10).data)
        assert answer["status"] == "success", f"{query}: {answer}"
        return answer["data"]

    def query(self, expr: str) -> list[dict]:
        """Each series as `{"metric": labels, "value": [time, "number"]}`."""
        return self.get("query", query=expr)["result"]

    def wait_for(self, expr: str, timeout: float = 30) -> list[dict]:
        """Until the expression gives a series."""
        return wait_for(lambda: self.query(expr), expr, timeout, self._describe)

    def is_ready(self) -> bool:
        with suppress(urllib3.exceptions.HTTPError):
            url = f"http://{self.address}/-/ready"
            return urllib3.request("GET", url, retries=False, timeout=10).status == 200
        return False

    def _describe(self) -> str:
        targets = self.get("targets")["activeTargets"]
        lines = [f"{each['scrapeUrl']}: {each['health']} {each['lastError']}" for each in targets]
        ours = self.query('{__name__=~"spark_volcano_.*", le=""} != 0')
        return "\n".join([*lines, *(f"{each['metric']} {each['value'][1]}" for each in ours)])


@contextmanager
def prometheus(directory: Path, targets: list[str]) -> Iterator[Prometheus]:
    """It scrapes each `HOST:PORT` every second, from about 5 s after its start."""
    directory.mkdir(parents=True, exist_ok=True)
    config = directory / "prometheus.yaml"
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "spark-volcano", "static_configs": [{"targets": targets}]}],
    }
    config.write_text(yaml.safe_dump(settings))
    server = Prometheus(f"{LOOPBACK}:{free_ports(1)[0]}")
    options = {
        "config.file": config,
        "storage.tsdb.path": directory / "prometheus-data",
        "web.listen-address": server.address,
    }
    command = [PREFIX / "bin" / "prometheus", *flags(options)]
    program = Program(directory / "prometheus.log", command, server.is_ready)
    try:
        program.start()
        yield server
    finally:
        program.stop()
