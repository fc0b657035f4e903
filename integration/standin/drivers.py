"""Starts a stand-in driver for each driver pod that runs, and shows it its executors."""

import json
import threading
from contextlib import contextmanager, suppress

from integration.cluster.admin import UNAVAILABLE
from integration.standin.driver import Driver, runs
from integration.standin.spark_submit import SCRIPT

_RETRY_SECONDS = 0.05


class Drivers:
    def __init__(self, admin, kubelet):
        self._admin, self._kubelet = admin, kubelet
        self._pods, self._by_uid = {}, {}
        self._stopped = threading.Event()
        self.by_name = {}
        """By the name of the driver's pod."""

    def ask_for(self, pod, total):
        """Once that driver runs, it wants this many executors in all."""
        uid = pod["metadata"]["uid"]
        self._admin.wait(lambda: self._by_uid.get(uid), "the driver to run", 60).ask_for(total)

    @contextmanager
    def running(self):
        threading.Thread(target=self._watch, daemon=True, name="standin-drivers").start()
        try:
            yield self
        finally:
            self._stopped.set()
            for driver in list(self._by_uid.values()):
                driver.stop()

    def _watch(self):
        while not self._stopped.wait(_RETRY_SECONDS):
            with suppress(*UNAVAILABLE):
                pods, changes = self._admin.follow("pods", "spark-role")
                for uid in self._pods.keys() - {pod["metadata"]["uid"] for pod in pods}:
                    self._see(self._pods[uid], True)
                for pod in pods:
                    self._see(pod, False)
                for pod, gone in changes:
                    self._see(pod, gone)

    def _see(self, pod, gone):
        metadata = pod["metadata"]
        uid, script = metadata["uid"], metadata.get("annotations", {}).get(SCRIPT)
        self._pods[uid] = pod
        if gone:
            del self._pods[uid]
        if not script:
            for owner in metadata.get("ownerReferences", []):
                if driver := self._by_uid.get(owner["uid"]):
                    driver.see(pod, gone)
        elif uid in self._by_uid:
            if gone or not runs(pod):
                self._by_uid[uid].stop()
        elif not gone and runs(pod) and not self._stopped.is_set():
            driver = Driver(self._admin, self._kubelet, pod, json.loads(script))
            self._by_uid[uid] = self.by_name[metadata["name"]] = driver
            threading.Thread(target=driver.run, daemon=True, name="standin-driver").start()
