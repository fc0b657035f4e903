"""Holds every waiting job to its namespace's policy, also one whose submitter could not read it."""

from spark_volcano._core.views import Key
from spark_volcano._diagnosis.policy import read_policy, violations
from spark_volcano._errors import PreflightError
from spark_volcano._kube.client import Client
from spark_volcano._protocol.outcome import refusal
from spark_volcano._protocol.state import Stage
from spark_volcano._protocol.steps import Finish, Step
from spark_volcano._reconciler.reconciler import Pass, Reconciler

_WAITING = (Stage.QUOTA, Stage.SUBMITTING, Stage.QUEUED)


class Policing:
    def __init__(self, reconciler: Reconciler, recall: Client) -> None:
        self._reconciler, self._recall = reconciler, recall
        self._passed: dict[Key, tuple[str, str]] = {}
        """The UID and the queue of each waiting group that was checked."""

    def check(self, key: Key, done: Pass) -> Pass:
        """`done`, or the end of its job."""
        view, group = done.view, done.view.group
        if done.outcome or not group or group.stage not in _WAITING:
            self._passed.pop(key, None)
            return done
        has_passed = self._passed.get(key) == (group.uid, group.queue)
        if has_passed or done.acted or any(pod.node for pod in view.pods):
            return done
        for client in (self._recall, self._reconciler.client):
            policy = read_policy(client, group.namespace)
            if not (found := [*violations(policy, group.namespace, group.queue, group.record)]):
                self._passed[key] = group.uid, group.queue
                return done
        step = Step(Finish(refusal(PreflightError("\n".join(found)))))
        return self._reconciler.carry_out(key, view, step)
