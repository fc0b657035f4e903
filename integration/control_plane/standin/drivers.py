"""Plays the part of each stand-in driver: asks for executors, works, and exits."""

import copy
import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from integration.cluster.admin import UNAVAILABLE, ApiError
from integration.control_plane.standin.spark_submit import SCRIPT

TICK_SECONDS = 0.05
TOO_MANY_FAILURES = 11
"""Spark 4.3 counts each executor that a quota refuses as a failure, and soon exits with this."""


@dataclass
class Driver:
    """Times are by `time.monotonic`."""

    script: dict
    started: float
    asked: float | None = None
    whole: float | None = None
    """When all its executors first ran."""
    ended: float | None = None
    made: int = 0
    refusals: int = 0
    not_before: float = 0
    executors: set = field(default_factory=set)
    """The names of those that it takes to be alive."""


class Drivers:
    def __init__(self, admin, kubelet):
        self._admin, self._kubelet = admin, kubelet
        self._pods = {}
        self._gone = set()
        self._stopped = threading.Event()
        self.by_name = {}

    @contextmanager
    def running(self):
        for loop in (self._watch, self._work):
            threading.Thread(target=loop, daemon=True, name="standin-drivers").start()
        try:
            yield self
        finally:
            self._stopped.set()

    def _watch(self):
        while not self._stopped.wait(TICK_SECONDS):
            with suppress(*UNAVAILABLE):
                listed = self._admin.request(
                    "GET", self._admin.path("pods"), labelSelector="spark-role"
                )
                pods = {pod["metadata"]["name"]: pod for pod in listed["items"]}
                self._gone |= self._pods.keys() - pods.keys()
                self._pods = pods
                version = listed["metadata"]["resourceVersion"]
                for event in self._admin.watch("pods", version, "spark-role"):
                    if event["type"] == "ERROR":
                        break
                    name = event["object"]["metadata"]["name"]
                    pods[name] = event["object"]
                    if event["type"] == "DELETED":
                        del pods[name]
                        self._gone.add(name)

    def _work(self):
        while not self._stopped.wait(TICK_SECONDS):
            for name, pod in list(self._pods.items()):
                script = pod["metadata"].get("annotations", {}).get(SCRIPT)
                if script and _runs(pod):
                    if name not in self.by_name:
                        self.by_name[name] = Driver(json.loads(script), time.monotonic())
                    # A test may end or delete the pod at the same moment.
                    with suppress(*UNAVAILABLE, ValueError):
                        self._step(pod, self.by_name[name])

    def _step(self, pod, driver):
        script, now = driver.script, time.monotonic()
        delay = script.get("askAfter", "0.3")
        if driver.ended or now < driver.not_before:
            return
        if delay != "never":
            if now < driver.started + float(delay):
                return
            driver.asked = driver.asked or now
            driver.executors -= self._gone | set(filter(self._has_ended, driver.executors))
            while len(driver.executors) < script["executors"]:
                if not self._add_executor(pod, driver):
                    return
        if all(_runs(self._pods.get(name)) for name in driver.executors):
            driver.whole = driver.whole or now
        work = script.get("runSeconds")
        if driver.whole and work is not None and now >= driver.whole + float(work):
            self._end(pod, driver, int(script.get("exitCode", 0)))

    def _has_ended(self, name):
        return name in self._pods and self._pods[name]["status"]["phase"] in ("Failed", "Succeeded")

    def _add_executor(self, pod, driver):
        metadata = pod["metadata"]
        executor = copy.deepcopy(driver.script["executor"])
        name = f"{metadata['name'].removesuffix('-driver')}-exec-{driver.made + 1}"
        owner = {"apiVersion": "v1", "kind": "Pod", "controller": True}
        owner |= {"name": metadata["name"], "uid": metadata["uid"]}
        executor["metadata"] |= {"name": name, "ownerReferences": [owner]}
        try:
            self._admin.create(executor, metadata["namespace"])
        except ApiError as error:
            if "AlreadyExists" not in str(error):
                driver.refusals += "exceeded quota" in str(error)
                driver.not_before = time.monotonic() + 1
                if driver.refusals >= 3:
                    self._end(pod, driver, TOO_MANY_FAILURES)
                return False
        driver.made += 1
        driver.executors.add(name)
        return True

    def _end(self, pod, driver, code):
        namespace = pod["metadata"]["namespace"]
        self._kubelet.write_log(pod, f"finished with {code}\n")
        self._kubelet.end(pod, code)
        driver.ended = time.monotonic()
        for name in driver.executors:
            self._admin.delete("pods", name, namespace)


def _runs(pod):
    if not pod or pod["metadata"].get("deletionTimestamp"):
        return False
    own = pod["spec"]["containers"][-1]["name"]
    statuses = pod["status"].get("containerStatuses", [])
    return any(each["name"] == own and "running" in each["state"] for each in statuses)
