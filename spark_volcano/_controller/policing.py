"""Holds every waiting job to its namespace's policy, also one whose submitter could not read it."""

from spark_volcano._diagnosis.policy import read_policy, violations
from spark_volcano._errors import PreflightError
from spark_volcano._kube.client import Client
from spark_volcano._protocol.outcome import refusal
from spark_volcano._protocol.state import Stage
from spark_volcano._protocol.steps import Finish, Step
from spark_volcano._reconciler.reconciler import Pass, Reconciler

_WAITING = (Stage.QUOTA, Stage.SUBMITTING, Stage.QUEUED)


def police(reconciler: Reconciler, recall: Client, done: Pass) -> Pass:
    """`done`, or the end of its job."""
    view, group = done.view, done.view.group
    if done.acted or not group or group.stage not in _WAITING or any(p.node for p in view.pods):
        return done
    for client in (recall, reconciler.client):
        policy = read_policy(client, group.namespace)
        if not (found := [*violations(policy, group.namespace, group.queue, group.record)]):
            return done
    step = Step(Finish(refusal(PreflightError("\n".join(found)))))
    return reconciler.carry_out(group.key, view, step)
