"""`decide` under seeded orders of events, stale views and crashes.

The model is an API server's store and an adversary, not a scheduler: it binds whole gangs at any
moment it likes. What Volcano really does is tested in integration/control_plane.
"""

import copy
import json
import random

import pytest

from spark_volcano._core import marks
from spark_volcano._protocol.decide import decide, parked_spec
from spark_volcano._protocol.outcome import Ending, driver_outcome
from spark_volcano._protocol.record import Group, Record, Stage, format_time, stage_annotations
from spark_volcano._protocol.view import Finish, Launch, Patch, Place, Release, Start, View

NAME = "job"
ORDER = list(Stage)


def merge(target, patch):
    for key, value in patch.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict):
            merge(target.setdefault(key, {}), value)
        else:
            target[key] = value


def random_record(rng):
    cluster_mode, executors = rng.random() < 0.8, rng.randint(0, 4)
    reserves = cluster_mode and executors and rng.random() < 0.8
    metadata = {"labels": {marks.ROLE_LABEL: marks.PLACEHOLDER}}
    return Record(
        app=NAME,
        cluster_mode=cluster_mode,
        executors=executors,
        min_member=max(1, executors + cluster_mode) if reserves or not cluster_mode else 1,
        min_resources={"cpu": str(executors + 1)},
        demand={},
        placeholder={"metadata": metadata} if reserves else None,
        priority_class=rng.choice([None, "own"]),
        handover_class=rng.choice([None, "handover"]) if reserves else None,
        handover_timeout=rng.choice([30.0, 600.0]),
        queue_timeout=rng.choice([None, None, 40.0]),
        dynamic_allocation=False,
        keep_reservation=cluster_mode and rng.random() < 0.5,
        keep_executors=False,
        redaction=None,
    )


class World:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.record = random_record(self.rng)
        self.now, self.version, self.pods = 1e9, 1, {}
        notes = stage_annotations(self.rng.choice(ORDER[:2]), self.now, 0)
        metadata = {"name": NAME, "uid": "g", "resourceVersion": "1"}
        metadata["creationTimestamp"] = format_time(self.now)
        metadata["annotations"] = notes | {marks.RECORD_ANNOTATION: self.record.dump()}
        spec = parked_spec(self.record) | {"priorityClassName": self.record.priority_class}
        self.group = {"apiVersion": "v", "metadata": metadata, "spec": {}}
        merge(self.group["spec"], spec)
        self.launch, self.starts, self.spark_runs, self.made = Launch.READY, 0, False, 0
        self.ended = self.finished = self.older_view = None
        self.code = self.rng.choice([0, 3])
        self.lost_driver = self.crashed = False

    @property
    def stage(self):
        return Stage(self.group["metadata"]["annotations"][marks.STAGE_ANNOTATION])

    def having(self, role, *, bound=None):
        return [
            pod
            for pod in self.pods.values()
            if pod["metadata"]["labels"][marks.ROLE_LABEL] == role
            and bound in (None, "nodeName" in pod["spec"])
        ]

    def add(self, name, role):
        self.made += 1
        metadata = {"name": name, "uid": str(self.made), "labels": {marks.ROLE_LABEL: role}}
        metadata["creationTimestamp"] = format_time(self.now)
        spec = {"containers": [{"name": "spark"}]}
        self.pods[name] = {"metadata": metadata, "spec": spec, "status": {"phase": "Pending"}}

    def change_group(self, patch):
        merge(self.group, patch)
        self.version += 1
        self.group["metadata"]["resourceVersion"] = str(self.version)

    def view(self):
        group, pods = json.loads(json.dumps([self.group, list(self.pods.values())]))
        return View(self.now, Group.read(group), pods, self.ended, self.launch)

    # What happens by itself.

    def admit(self):
        if self.group.get("status", {}).get("phase") in (None, "Pending"):
            self.change_group({"status": {"phase": "Inqueue"}})

    def submit(self):
        if self.spark_runs and self.record.cluster_mode and not self.lost_driver:
            if "driver" not in self.pods:
                self.add("driver", marks.DRIVER)
            elif self.launch is Launch.RUNNING:
                self.launch = Launch.ENDED

    def bind(self):
        live = [pod for pod in self.pods.values() if pod["status"]["phase"] != "Failed"]
        if "status" in self.group and len(live) >= self.group["spec"]["minMember"]:
            for pod in live:
                pod["spec"]["nodeName"] = "node"
                if pod["status"]["phase"] == "Pending":
                    state = [{"name": "spark", "state": {"running": {}}}]
                    pod["status"] = {"phase": "Running", "containerStatuses": state}

    def ask(self):
        runs = (
            self.having(marks.DRIVER, bound=True) if self.record.cluster_mode else self.spark_runs
        )
        if runs and not self.ended and len(self.having(marks.EXECUTOR)) < self.record.executors:
            self.add(f"exec-{self.made}", marks.EXECUTOR)

    def end(self):
        whole = len(self.having(marks.EXECUTOR, bound=True)) == self.record.executors
        for driver in self.having(marks.DRIVER, bound=True) if whole else ():
            state = [{"name": "spark", "state": {"terminated": {"exitCode": self.code}}}]
            driver["status"] = {"phase": "Succeeded", "containerStatuses": state}
            self.ended = self.ended or driver_outcome(driver)

    def lose_a_pod(self):
        if self.pods:
            pod = self.rng.choice(list(self.pods.values()))
            is_driver = pod["metadata"]["name"] == "driver"
            if pod in self.having(marks.PLACEHOLDER) and self.rng.random() < 0.5:
                pod["status"] = {"phase": "Failed", "reason": "Evicted"}
            elif not is_driver or self.rng.random() < 0.2:
                del self.pods[pod["metadata"]["name"]]
                if is_driver and not self.ended:
                    self.lost_driver, self.ended = True, driver_outcome(pod, deleted=True)
                    self.launch = Launch.ENDED if self.launch is Launch.RUNNING else self.launch

    def crash(self):
        """Another process takes over, with no memory and no launcher."""
        self.launch, self.crashed, self.older_view = Launch.ELSEWHERE, True, None
        self.spark_runs &= self.record.cluster_mode
        if not self.record.cluster_mode:
            self.pods.clear()  # Executors end with their driver.

    def wait(self):
        self.now += self.rng.choice([0.1, 0.1, 1, 1, 6])

    # What the supervisor does.

    def supervise(self):
        current = self.view()
        step = decide(current)
        assert current.group.stored == self.group, "deciding changes nothing"
        assert step.action or step.wake_at is None or step.wake_at > self.now, "no busy loop"
        older, self.older_view = self.older_view, current
        if older and self.rng.random() < 0.2 and isinstance((late := decide(older)).action, Patch):
            step = late  # A second supervisor, or one whose watch lags.
        self.act(step.action)
        return step

    def act(self, action):
        match action:
            case Start():
                wanted = self.record.executors if self.record.placeholder else 0
                assert len(self.having(marks.PLACEHOLDER)) == wanted
                self.launch, self.spark_runs, self.starts = Launch.RUNNING, True, self.starts + 1
            case Patch(body) if body["metadata"]["resourceVersion"] == str(self.version):
                before = self.stage
                self.change_group(copy.deepcopy(body))
                assert ORDER.index(self.stage) >= ORDER.index(before), "stages only go forward"
                if (before, self.stage) == (Stage.QUEUED, Stage.HANDOVER):
                    assert self.having(marks.DRIVER, bound=True) or self.ended
            case Place(pods):
                assert ORDER.index(self.stage) <= ORDER.index(Stage.HANDOVER)
                for pod in pods:
                    assert pod["metadata"]["name"] not in self.pods
                    self.add(pod["metadata"]["name"], marks.PLACEHOLDER)
            case Release(pods):
                for pod in pods:
                    assert pod in self.having(marks.PLACEHOLDER)
                    early = ORDER.index(self.stage) < ORDER.index(Stage.STARTING)
                    asked = len(self.having(marks.EXECUTOR)) == self.record.executors
                    early &= not (asked and self.stage is Stage.HANDOVER)
                    assert not early or pod["status"]["phase"] == "Failed", "room is kept"
                    del self.pods[pod["metadata"]["name"]]
            case Finish(outcome):
                self.finished = outcome

    def check(self):
        spec, record = self.group["spec"], self.record
        assert self.starts <= 1
        assert len(self.having(marks.PLACEHOLDER)) <= record.executors
        if self.stage in (Stage.QUOTA, Stage.SUBMITTING):
            assert "minResources" not in spec, "a parked group reserves nothing"
        elif record.cluster_mode:
            assert self.group["metadata"]["ownerReferences"][0]["name"] == "driver"
        if self.stage not in (Stage.HANDOVER, Stage.STARTING):
            assert spec.get("priorityClassName") == record.priority_class
        if self.stage is Stage.RUNNING:
            assert spec["minMember"] == 1
            assert record.keep_reservation or "minResources" not in spec


def play(seed):
    world = World(seed)
    progress = [world.admit, world.submit, world.bind, world.ask, world.end]
    events = [*progress, world.wait, world.supervise, world.supervise, world.lose_a_pod]
    weights = [world.rng.random() for _ in events[:-1]] + [0.05]
    crash_at = world.rng.randrange(160)
    for number, event in enumerate(world.rng.choices(events, weights, k=80)):
        if world.finished:
            return world
        (world.crash if number == crash_at else event)()
        world.check()

    # From here on the cluster is kind, and time passes only when the supervisor asks for it.
    for _ in range(100):
        for event in progress:
            event()
        step = None if world.finished else world.supervise()
        world.check()
        if world.finished or (world.stage is Stage.RUNNING and world.launch is Launch.RUNNING):
            if world.finished or not world.record.cluster_mode:
                return world
        elif not step.action and step.wake_at:
            world.now = min(step.wake_at, world.now + 5)
    raise AssertionError(f"stuck in stage {world.stage}")


@pytest.mark.parametrize("first_seed", range(0, 600, 200))
def test_every_history_ends_with_the_true_result(first_seed):
    endings = set()
    for seed in range(first_seed, first_seed + 200):
        try:
            world = play(seed)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {error}") from error
        outcome = world.finished
        endings.add(outcome and outcome.ending)
        if outcome is None:
            assert not world.crashed, seed
        elif outcome.ending is Ending.EXITED:
            assert (outcome.exit_code, world.lost_driver) == (world.code, False), seed
        elif outcome.ending is Ending.LOST:
            assert world.lost_driver or (world.crashed and "driver" not in world.pods), seed
        elif outcome.ending is Ending.TIMED_OUT:
            assert world.now - 1e9 >= world.record.queue_timeout, seed
        else:
            assert "status" not in world.group, seed
    assert endings >= {None, Ending.EXITED, Ending.LOST}
