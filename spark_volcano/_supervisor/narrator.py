"""Tells the user each new state of a job, and why it waits."""

from spark_volcano._core.marks import Object
from spark_volcano._core.report import Reporter
from spark_volcano._diagnosis.explain import explain
from spark_volcano._errors import SparkVolcanoError
from spark_volcano._kube.client import Client
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.view import Step, View

_FIRST_LOOK = 2.0
"""Seconds that a job waits before it is worth asking why: the scheduler may be about to bind it."""
_LONGEST_PAUSE = 60.0


class Narrator:
    def __init__(self, client: Client, reporter: Reporter) -> None:
        self._client, self._reporter = client, reporter
        self._said: set[str] = set()
        self._progress: str | None = None
        self._explained: object = None
        self._next_look: float | None = None
        self._pause = _FIRST_LOOK
        self.reason: str | None = None

    def tell(self, view: View, step: Step) -> float | None:
        """Returns when there will be more to say, if nothing else happens."""
        for notice in (view.driver and _introduce(view.driver), step.notice):
            if notice and notice not in self._said:
                self._said.add(notice)
                self._reporter.notice(notice)
        if step.progress and step.progress != self._progress:
            self._progress, self.reason = step.progress, None
            self._explained, self._next_look, self._pause = None, None, _FIRST_LOOK
            self._reporter.progress(step.progress)
        troubles = {trouble[0] for pod in view.pods if (trouble := pod_state.start_trouble(pod))}
        if step.action or not (step.blocked or troubles):
            return None

        # Asking costs requests, so ask only after something changed, and ever less often.
        state = (troubles, _signs(view))
        if state == self._explained:
            return None
        if self._next_look is None:
            self._next_look = view.now + _FIRST_LOOK
        if view.now < self._next_look:
            return self._next_look
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)
        self._explained, self._next_look = state, view.now + self._pause
        before = self.reason
        if self.look(view) != before:
            self._reporter.progress(f"{self._progress or 'waiting'}: {self.reason}")
        return None

    def look(self, view: View) -> str | None:
        """Ask now why the job waits. A failure to find out never fails the job."""
        if view.group:
            try:
                self.reason = explain(self._client, view.group.stored, view.pods).message
            except SparkVolcanoError as error:
                self.reason = self.reason or f"the cause could not be read ({error})"
        return self.reason


def _introduce(driver: Object) -> str:
    """In the words of spark-submit, which Airflow's own operator and users' scripts look for."""
    metadata = driver["metadata"]
    return (
        f"Driver with submission ID {metadata['namespace']}:{metadata['name']}\n"
        f"  spark-app-selector -> {metadata['labels'].get('spark-app-selector')}, "
        f"pod name: {metadata['name']}"
    )


def _signs(view: View) -> object:
    return (
        view.group and view.group.phase,
        {pod_state.condition(pod, "PodScheduled").get("message") for pod in view.pods},
        [quota.get("status") for quota in view.quotas],
    )
