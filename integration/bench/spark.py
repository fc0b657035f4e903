"""Stands in for spark-submit and the driver: the same pods and delays for every contender.

Times are in scheduler periods.
"""

import copy
import threading
import time
from dataclasses import dataclass

from integration.bench.ledger import Ledger
from integration.bench.scenarios import DRIVER_CPU, GPU, Job, Shape
from integration.cluster.admin import ApiError, Object
from integration.cluster.namespace import Namespace
from integration.cluster.simulated_kubelet import SimulatedKubelet

REGISTERED_RATIO, REGISTRATION_WAIT = 0.8, 30.0
"""Spark's defaults: it starts work with that share of its executors, or after that long."""
REFUSALS, REFUSED_EXIT = 3, 11
"""Spark 4.3 counts each executor that a quota refuses as a failure, and soon exits."""

IMAGE = "spark:bench"
MEMORY_MIB = 1408
"""What Spark requests for its default heap of 1g."""


@dataclass(frozen=True)
class Stage:
    """Where one contender's jobs run."""

    namespace: Namespace
    kubelet: SimulatedKubelet
    ledger: Ledger
    period: float
    over: threading.Event

    def pause(self, periods: float) -> bool:
        """False if the run was ended meanwhile."""
        return not self.over.wait(max(0.0, periods * self.period))


def requests(shape: Shape, role: str) -> dict[str, str]:
    cpu, gpus = (DRIVER_CPU, 0) if role == "driver" else (shape.cpu, shape.gpus)
    return {"cpu": str(cpu), "memory": f"{MEMORY_MIB}Mi"} | ({GPU: str(gpus)} if gpus else {})


class Application:
    """Times are by `time.monotonic`."""

    def __init__(self, stage: Stage, job: Job, name: str) -> None:
        self.stage, self.job, self.name = stage, job, name
        self.driver_name = f"{name}-driver"
        self.driver: Object | None = None
        self.asked: dict[str, float] = {}
        """When each executor was asked for."""
        self.began: float | None = None
        """When the computing began."""
        self.ended: float | None = None
        self.exit_code: int | None = None
        self.waits_for_room = False
        self._templates: dict[str, Object] = {}
        self._changed = stage.ledger.changes_of(name)

    def submit(self, driver: Object, executor: Object) -> bool:
        """spark-submit, given two pod templates. False if a quota refused the driver."""
        self._templates = {"driver": driver, "executor": executor}
        if self.stage.pause(self.job.submit):
            self.driver = self._create("driver", self.driver_name)
        self.wake()
        return self.driver is not None

    def drive(self) -> None:
        """The driver, from before its pod exists to its end."""
        self.waits_for_room = True
        while not (self.driver and self._running_since(self.driver_name)):
            if not self._wait(None):
                return
        self.waits_for_room = False
        if not self.stage.pause(self.job.driver_start):
            return
        if not self._ask():
            self._end(REFUSED_EXIT)
        elif self._compute():
            self._end(0)

    def wake(self) -> None:
        self._changed.set()

    def _ask(self) -> bool:
        owner = {"apiVersion": "v1", "kind": "Pod", "name": self.driver_name, "controller": True}
        owner["uid"] = self.driver["metadata"]["uid"]
        refusals = 0
        while len(self.asked) < self.job.shape.executors:
            name, now = f"{self.name}-exec-{len(self.asked) + 1}", time.monotonic()
            if self._create("executor", name, ownerReferences=[owner]):
                self.asked[name] = now
            elif (refusals := refusals + 1) == REFUSALS or not self.stage.pause(1):
                return False
        return True

    def _compute(self) -> bool:
        """The work divides evenly among the executors that run, so a job can do with fewer."""
        wanted, period = self.job.shape.executors, self.stage.period
        anyway_at = min(self.asked.values()) + REGISTRATION_WAIT * period
        while True:
            now = time.monotonic()
            up = sorted(filter(None, map(self._running_since, self.asked)))
            self.waits_for_room = not up
            if not self.began and up and (len(up) >= REGISTERED_RATIO * wanted or now >= anyway_at):
                self.began = now
            if self.began:
                done = sum(now - max(since, self.began) for since in up)
                timeout = (self.job.work * period * wanted - done) / len(up)
                if timeout <= 0:
                    return True
            else:
                timeout = anyway_at - now if up else None
            if not self._wait(timeout):
                return False

    def _end(self, code: int) -> None:
        if not self.stage.over.is_set():
            executors = f"spark-app-selector={self.name},spark-role=executor"
            self.stage.namespace.delete_all("pods", executors)
            self.stage.kubelet.end(self.driver, code)
            self.exit_code, self.ended = code, time.monotonic()

    def _wait(self, timeout: float | None) -> bool:
        self._changed.wait(timeout)
        self._changed.clear()
        return not self.stage.over.is_set()

    def _running_since(self, name: str) -> float | None:
        entry = self.stage.ledger.get(name)
        return entry and entry.running

    def _create(self, role: str, name: str, **metadata: object) -> Object | None:
        pod = {"apiVersion": "v1", "kind": "Pod"} | copy.deepcopy(self._templates[role])
        labels = {"spark-role": role, "spark-app-selector": self.name}
        pod["metadata"] |= {"name": name, "labels": pod["metadata"].get("labels", {}) | labels}
        pod["metadata"] |= metadata
        needs = requests(self.job.shape, role)
        resources = {"requests": needs, "limits": {k: v for k, v in needs.items() if k != "cpu"}}
        container = {"name": f"spark-kubernetes-{role}", "image": IMAGE, "resources": resources}
        pod["spec"] |= {"containers": [container], "restartPolicy": "Never"}
        pod["spec"]["serviceAccountName"] = "spark"
        while True:
            try:
                return self.stage.namespace.create(pod)
            except ApiError as error:
                if "exceeded quota" in str(error):
                    return None
                if error.status != 409 or "AlreadyExists" in str(error):
                    raise  # Any other conflict is over the quota's status, and passes.
