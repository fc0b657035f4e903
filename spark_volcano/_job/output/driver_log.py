"""Streams the driver's log, across dropped connections, with no line lost or repeated."""

import contextlib
import re
import threading
import time
from collections.abc import Callable

import urllib3

from spark_volcano._core.report import Reporter
from spark_volcano._core.views import Pod
from spark_volcano._errors import SparkVolcanoError
from spark_volcano._kube.client import ApiError, Client
from spark_volcano._kube.resources import PODS
from spark_volcano._kube.streams import hang_up, lines

_STAMPED = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d) (.*)", re.S)
_DRAIN_SECONDS = 10.0


class DriverLog:
    def __init__(self, client: Client, driver: Pod, reporter: Reporter) -> None:
        self._client, self._reporter = client, reporter
        self._path = PODS.path(driver.namespace, driver.name) + "/log"
        self._container = driver.spark.name
        self._ending = threading.Event()
        self._abandoned = self._writing = False
        self._response: urllib3.BaseHTTPResponse | None = None
        self._second = ""
        self._shown_in_second = 0
        self._shown = 0
        self._latest = b""
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def drain(self, unless: Callable[[], bool]) -> None:
        """The container has ended: go on while lines keep coming, or their reader takes time."""
        self._ending.set()
        shown, give_up = -1, 0.0
        # The kubelet takes up to a second to end a followed log, long after its last line.
        final = self._final_line()
        while self._thread.is_alive() and self._latest != final and not unless():
            if shown != self._shown or self._writing:
                shown, give_up = self._shown, time.monotonic() + _DRAIN_SECONDS
            elif time.monotonic() > give_up:
                break
            self._thread.join(0.05)
        self.close()

    def close(self) -> None:
        self._ending.set()
        self._abandoned = True
        hang_up(self._response)

    def _final_line(self) -> bytes | None:
        """With its timestamp. None if that cannot be told at once."""
        query = {"container": self._container, "timestamps": "true", "tailLines": 1}
        with contextlib.suppress(SparkVolcanoError):
            response = self._client.open("GET", self._path, query, read_timeout=1, patience=0)
            return response.data.removesuffix(b"\n") or None
        return None

    def _follow(self) -> None:
        pause, complained = 0.5, False
        while not self._abandoned:
            last, shown = self._ending.is_set(), self._shown
            try:
                self._read(follow=not last)
            except (SparkVolcanoError, urllib3.exceptions.HTTPError, OSError, ValueError) as error:
                forbidden = isinstance(error, ApiError) and error.status == 403
                if (last or forbidden or pause > 4) and not (complained or self._abandoned):
                    complained = True
                    self._reporter.notice(f"The driver's log cannot be read: {error}")
                if forbidden:
                    return
            if last:
                return
            pause = 0.5 if self._shown != shown else min(pause * 2, 60.0)
            self._ending.wait(pause)

    def _read(self, *, follow: bool) -> None:
        query = {
            "container": self._container,
            "follow": str(follow).lower(),
            "timestamps": "true",
            "sinceTime": self._second,
        }
        response = self._response = self._client.open(
            "GET", self._path, query, stream=True, read_timeout=300, patience=0 if follow else 1
        )
        # `sinceTime` counts whole seconds, so the lines of the last second come again.
        repeated = self._shown_in_second
        with contextlib.closing(response), contextlib.suppress(urllib3.exceptions.ReadTimeoutError):
            for raw in lines(response):
                if self._abandoned:
                    return
                if not (match := _STAMPED.fullmatch(raw.decode(errors="replace"))):
                    continue  # The kubelet's own remark, such as that the log is gone.
                second = match[1] + match[3]
                if repeated and second <= self._second:
                    repeated -= 1
                    continue
                repeated = 0
                if second > self._second:
                    self._second, self._shown_in_second = second, 0
                self._shown_in_second += 1
                self._shown += 1
                self._writing = True
                self._reporter.output(match[4].removesuffix("\r"))
                self._writing, self._latest = False, raw
