"""One stand-in driver: it asks for executors as Spark's allocator does, works, and exits."""

import copy
import math
import threading
import time
from contextlib import suppress

from integration.cluster.admin import UNAVAILABLE, ApiError
from integration.cluster.pod_status import is_finished

REFUSALS, TOO_MANY_FAILURES = 3, 11
"""Spark 4.3 counts each executor that a quota refuses as a failure, and soon exits with this."""
_RETRY_SECONDS = 0.1


class Driver:
    """`script` is what spark_submit.py wrote on the pod. Times are by `time.monotonic`."""

    def __init__(self, admin, kubelet, pod, script):
        self._admin, self._kubelet, self.pod, self._script = admin, kubelet, pod, script
        self.started = time.monotonic()
        self.asked = {}
        """By name: when each executor was asked for. One that the kubelet rejects, or that goes
        before it runs, hands its time on to its replacement."""
        self.began = None
        """When enough executors ran for the work to begin."""
        self.ended = self.exit_code = None
        self.waits_for_room = False
        delay = script.get("askAfter", "0.3")
        self._never_asks = delay == "never"
        self._wanted = 0 if self._never_asks else script["executors"]
        self._not_before = self.started + (0 if self._never_asks else float(delay))
        self._made = self._refusals = 0
        self._alive = set()
        self._up, self._lost, self._owed = {}, set(), []
        self._changed, self._stopped = threading.Event(), False

    def ask_for(self, total):
        """Raises the number of executors that it wants, as dynamic allocation does."""
        self._wanted = total
        self._changed.set()

    def see(self, executor, gone):
        name = executor["metadata"]["name"]
        if gone or is_finished(executor):
            self._lost.add(name)
        elif runs(executor):
            self._up.setdefault(name, time.monotonic())
        else:
            return
        self._changed.set()

    def stop(self):
        self._stopped = True
        self._changed.set()

    def run(self):
        while not self._stopped and not self.ended:
            self._changed.clear()
            due = time.monotonic() + _RETRY_SECONDS
            # The API server may be down, and a test may end or delete the pod at the same moment.
            with suppress(*UNAVAILABLE, ValueError):
                due = self._step()
            self._changed.wait(min(max(due - time.monotonic(), 0), 60))

    def _step(self):
        """Does what is due, and gives the time of the next step."""
        for name in self._alive & self._lost:
            self._alive.remove(name)
            if name not in self._up:
                self._owed.append(self.asked.pop(name))
        if self.exit_code is None and time.monotonic() >= self._not_before:
            self._ask()
        if self.exit_code is None:
            done_at, look_at = self._work()
            if time.monotonic() < done_at:
                next_batch = self._not_before if self._batch() > 0 else math.inf
                return min(done_at, look_at, next_batch)
            self.exit_code = int(self._script.get("exitCode", 0))
        self._exit()
        return 0

    def _batch(self):
        pending = len(self._alive.difference(self._up.copy()))
        allowed = self._script.get("maxPendingPods", math.inf) - pending
        return min(self._wanted - len(self._alive), self._script["batchSize"], allowed)

    def _ask(self):
        size, start = self._batch(), time.monotonic()
        whole = all(not self._stopped and self._add_executor() for _ in range(size))
        if not whole or (size > 0 and len(self._alive) < self._wanted):
            self._not_before = start + self._script["batchDelay"]

    def _add_executor(self):
        metadata, now = self.pod["metadata"], time.monotonic()
        executor = copy.deepcopy(self._script["executor"])
        name = f"{metadata['name'].removesuffix('-driver')}-exec-{self._made + 1}"
        owner = {"apiVersion": "v1", "kind": "Pod", "controller": True}
        owner |= {"name": metadata["name"], "uid": metadata["uid"]}
        executor["metadata"] |= {"name": name, "ownerReferences": [owner]}
        executor["metadata"]["labels"]["spark-exec-id"] = str(self._made + 1)
        try:
            self._admin.create(executor, metadata["namespace"])
        except ApiError as error:
            if "AlreadyExists" not in str(error):
                if error.status == 409:  # It is over the quota's status, and passes.
                    return self._add_executor()
                self._refusals += "exceeded quota" in str(error)
                if self._refusals >= REFUSALS:
                    self.exit_code = TOO_MANY_FAILURES
                return False
        self._made += 1
        self._alive.add(name)
        self.asked[name] = self._owed.pop(0) if self._owed else now
        return True

    def _work(self):
        """When the work ends as things stand, and when it would begin without all executors."""
        script, now = self._script, time.monotonic()
        up = [self._up[name] for name in self._alive if name in self._up]
        self.waits_for_room = bool(self._made) and not up
        if not self.began:
            if not self._wanted and now < self._not_before:
                return math.inf, self._not_before
            patience = float(script.get("registrationWait", math.inf))
            anyway_at = min(self.asked.values()) + patience if up else math.inf
            if len(up) < float(script.get("registeredRatio", 1)) * self._wanted and now < anyway_at:
                return math.inf, anyway_at
            self.began = now
            self._wanted = int(script.get("growTo", self._wanted))
        if "workSeconds" in script and up:
            done = sum(now - max(since, self.began) for since in up)
            return now + (float(script["workSeconds"]) * self._wanted - done) / len(up), math.inf
        return self.began + float(script.get("runSeconds", math.inf)), math.inf

    def _exit(self):
        metadata = self.pod["metadata"]
        if self._script.get("executorsEndFirst"):
            own = f"spark-app-selector={metadata['labels']['spark-app-selector']}"
            self._admin.delete_all("pods", f"{own},spark-role=executor", metadata["namespace"])
            self._alive.clear()
        self._kubelet.write_log(self.pod, f"finished with {self.exit_code}\n")
        self._kubelet.end(self.pod, self.exit_code)
        self.ended = time.monotonic()
        for name in self._alive:
            self._admin.delete("pods", name, metadata["namespace"])


def runs(pod):
    """Whether Spark's container does."""
    if pod["metadata"].get("deletionTimestamp"):
        return False
    own = pod["spec"]["containers"][-1]["name"]
    statuses = pod["status"].get("containerStatuses", [])
    return any(each["name"] == own and "running" in each["state"] for each in statuses)
