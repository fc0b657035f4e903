"""Claims a turn for a gang that only its queue's fair share holds back, ever less often."""

from spark_volcano._diagnosis.queues import holds_nothing
from spark_volcano._kube.client import Client
from spark_volcano._protocol import fair_share, pod_state
from spark_volcano._protocol.record import Stage
from spark_volcano._protocol.view import Step, View

FIRST_PAUSE = 2.0
"""Seconds in which the scheduler may yet bind the gang by itself."""
_LONGEST_PAUSE = 120.0


class Claimant:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._signs: object = None
        self._due: float | None = None
        self._pause = FIRST_PAUSE

    def consider(self, view: View) -> Step:
        group = view.group
        if not group or not fair_share.lacks_only_share(view, group):
            self._due = None
            return Step()
        if fair_share.has_claim(group):
            return Step()
        # Volcano marks the pods that would fit, so this changes when room has come free.
        reasons = [pod_state.condition(pod, "PodScheduled").get("reason") for pod in view.pods]
        signs = group.stage, reasons.count("Schedulable")
        if self._due is None or signs != self._signs:
            self._signs, self._pause, self._due = signs, FIRST_PAUSE, view.now + FIRST_PAUSE
        if view.now < self._due:
            return Step(wake_at=self._due)
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)
        self._due = view.now + self._pause
        # A queue that runs something has its share in use, and gets its turn as that ends.
        namespace = group.stored["metadata"]["namespace"]
        if group.stage is Stage.STARTING or holds_nothing(self._client, group.queue, namespace):
            return Step(fair_share.claim(view, group))
        return Step(wake_at=self._due)
