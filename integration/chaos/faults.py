"""What is done to one job, and the exit statuses that are then true."""

import signal
from dataclasses import dataclass

from integration.cluster.admin import ApiError
from integration.cluster.waiting import wait_for
from integration.standin.jobs import Job, Jobs

LOST, TIMED_OUT = 70, 75
PATIENCE = 300
STAGES = ("submitting", "queued", "handover", "running")
_LATER = {"quota": -1, "submitting": 0, "queued": 1, "handover": 2, "starting": 2, "running": 3}


@dataclass(frozen=True)
class Case:
    fault: str
    stage: str
    conf: dict
    code: int
    """The driver's own."""


class Trial:
    """Each fault is a method that returns the status that came, and the right one.

    The driver runs until the trial ends it, so that no fault races with the job's own end.
    """

    def __init__(self, case: Case, jobs: Jobs, kubelet, controlled: bool) -> None:
        self.case, self.jobs, self.kubelet = case, jobs, kubelet
        self.controlled = controlled

    def none(self):
        job = self._submit("running")
        return self._end(job, job)

    def sigint(self):
        return self._signal(signal.SIGINT)

    def sigterm(self):
        return self._signal(signal.SIGTERM)

    def sigkill(self):
        job = self._submit(self.case.stage)
        job.kill()
        try:
            wait_for(lambda: job.pods("driver"), "a driver", 10)
        except TimeoutError:
            job.silence()  # It never got that far. The last `gc` must clear it.
            return None, None
        if self.controlled:
            job.reaches("running", PATIENCE)  # Only the controller can take it there.
        return self._end(job, self.jobs.run("attach", job.name))

    def detach(self):
        job = self._submit(self._with_driver(), {"spark.volcano.onSignal": "detach"})
        job.process.terminate()
        if (status := job.wait(PATIENCE)) != 143:
            return status, 143
        return self._end(job, self.jobs.run("attach", job.name))

    def cancel(self):
        job = self._submit(self.case.stage)
        return (self.jobs.run("cancel", job.name).wait(PATIENCE), job.wait(PATIENCE)), (0, LOST)

    def delete_driver(self):
        job = self._submit(self._with_driver())
        self.jobs.namespace.delete("pods", job.driver()["metadata"]["name"])
        return job.wait(PATIENCE), LOST

    def evict_driver(self):
        job = self._submit("running")
        self.kubelet.evict(job.driver())
        return job.wait(PATIENCE), LOST

    def out_of_memory(self):
        job = self._submit("running")
        self.kubelet.end(job.driver(), 137, reason="OOMKilled")
        return job.wait(PATIENCE), 137

    def lose_a_pod(self):
        job = self._submit(self.case.stage)
        for pod in [*job.pods("placeholder"), *job.pods("executor")][:1]:
            self.jobs.namespace.delete("pods", pod["metadata"]["name"])
        return self._end(job, job)

    def bad_image(self):
        conf = {"spark.kubernetes.container.image": "missing"}
        conf["spark.volcano.handover.timeout"] = "3s"
        return self.jobs.submit(self.case.conf | conf).wait(PATIENCE), LOST

    def queue_timeout(self):
        conf = {"spark.kubernetes.node.selector.pool": "none", "spark.volcano.queueTimeout": "3s"}
        return self.jobs.submit(self.case.conf | conf).wait(PATIENCE), TIMED_OUT

    def spark_submit_fails(self):
        return self.jobs.submit(self.case.conf, failWith=101).wait(PATIENCE), 101

    def _with_driver(self):
        return "queued" if self.case.stage == "submitting" else self.case.stage

    def _signal(self, number):
        job = self._submit(self.case.stage)
        job.process.send_signal(number)
        return job.wait(PATIENCE), 128 + number

    def _submit(self, stage, conf=None) -> Job:
        job = self.jobs.submit(self.case.conf | (conf or {}), startSeconds=0.3, askAfter=1.5)
        self._await(job, job, stage)
        return job

    def _end(self, job, follower):
        self._await(job, follower, "running")
        self.kubelet.end(job.driver(), self.case.code)
        return follower.wait(PATIENCE), self.case.code

    def _await(self, job, follower, stage):
        def reached():
            assert follower.process.poll() is None, f"it ended early:\n{follower.stderr}"
            try:
                return _LATER.get(job.stage(), -1) >= _LATER[stage]
            except ApiError:
                return False

        wait_for(reached, f"stage {stage}", PATIENCE, lambda: follower.stderr)


FAULTS = [name for name in vars(Trial) if not name.startswith("_")]
