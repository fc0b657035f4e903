"""A job's first steps in any front end: connect, check, and create its parked group."""

import copy
from collections.abc import Sequence

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.quantity import describe, describe_executors, parse_resources
from spark_volcano._core.report import Reporter
from spark_volcano._diagnosis.findings import enforce
from spark_volcano._diagnosis.preflight import check_volcano
from spark_volcano._errors import InputError
from spark_volcano._kube.client import Client
from spark_volcano._kube.connection import connect, spark_access
from spark_volcano._kube.resources import POD_GROUPS, QUOTAS
from spark_volcano._launch.checks import DRIVER_RIGHTS, check_job
from spark_volcano._launch.masking import redactor_of_job
from spark_volcano._launch.measure import measure
from spark_volcano._planner.inputs.job import is_kubernetes
from spark_volcano._planner.model import Job, JobPlan
from spark_volcano._planner.objects.pods import spark_container
from spark_volcano._protocol.decide import parked_spec
from spark_volcano._protocol.record import Record, Stage, stage_annotations
from spark_volcano._supervisor.launcher import Launcher
from spark_volcano._supervisor.supervisor import Supervisor


def connect_as_spark(job: Job) -> Client:
    if not is_kubernetes(job.master):
        now = f"the master is {job.master}" if job.master else "no master is set"
        raise InputError(
            f"A gang needs Kubernetes, and {now}. Use --master k8s://https://HOST:PORT."
        )
    return connect(spark_access(job.master, job.conf, job.cluster_mode, job.environment))


class Gang:
    """Making one runs preflight, and creates nothing."""

    def __init__(self, client: Client, plan: JobPlan, reporter: Reporter) -> None:
        self.client, self.plan, self._reporter = client, plan, reporter
        self.namespace, self.name = plan.job.namespace, plan.name
        _require_images(plan)
        for notice in plan.notices:
            reporter.notice(notice)
        enforce(check_volcano(client), reporter.notice)
        self._measured = measure(client, plan)
        findings = check_job(client, plan, self._measured)
        enforce(
            [each for each in findings if (each.check, each.level) != (DRIVER_RIGHTS, "skipped")],
            reporter.notice,
        )

    def supervisor(self, launcher: Launcher, *, logs: bool = True) -> Supervisor:
        """It may be made before the group, so that a signal always has one to interrupt."""
        return Supervisor(
            self.client,
            self.namespace,
            self.name,
            self._reporter,
            launcher=launcher,
            remeasure=None if self._measured.exact else self._remeasure,
            logs=logs,
        )

    def create(self, owners: Sequence[Object] = ()) -> None:
        """Create the group, parked. `owners` are owner references."""
        record = self._measured.record
        capped = self.client.list_if_allowed(QUOTAS, self.namespace) or not self._measured.exact
        stage = Stage.QUOTA if capped else Stage.SUBMITTING
        group = copy.deepcopy(self.plan.pod_group)
        group["spec"].pop("minResources", None)
        group["spec"] |= parked_spec(record)
        metadata = group["metadata"]
        metadata["labels"] = (metadata.get("labels") or {}) | {marks.GROUP_LABEL: self.name}
        metadata["annotations"] = (
            self._masked(metadata.get("annotations") or {})
            | {marks.RECORD_ANNOTATION: record.dump()}
            | stage_annotations(stage, self.client.now(), 0)
        )
        if owners:
            metadata["ownerReferences"] = [*(metadata.get("ownerReferences") or []), *owners]
        self.client.create(POD_GROUPS, self.namespace, group)
        self._reporter.notice(f"Job {self.name} in namespace {self.namespace}: {_summary(record)}.")

    def _masked(self, annotations: Object) -> Object:
        masked: Object = redactor_of_job(self.plan.job).document(annotations, "annotations")
        if hidden := [key for key in annotations if masked[key] != annotations[key]]:
            self._reporter.notice(
                f"Many may read a group, so what looks secret is masked in: {', '.join(hidden)}."
            )
        return masked

    def _remeasure(self) -> Record:
        return measure(self.client, self.plan).record


def _require_images(plan: JobPlan) -> None:
    for pod in filter(None, (plan.driver_pod, plan.executor_pod)):
        if "image" not in spark_container(pod):
            raise InputError("No image is set. Add --conf spark.kubernetes.container.image=IMAGE.")


def _summary(record: Record) -> str:
    executors = describe_executors(record.executors)
    members = f"a driver and {executors}" if record.cluster_mode else executors
    return f"{members}, {describe(parse_resources(record.min_resources))}"
