"""The queues and priority classes that a namespace may use, as its annotations say."""

import dataclasses
from collections.abc import Iterator, Mapping

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._diagnosis.findings import Problem
from spark_volcano._kube.client import ApiError, Client
from spark_volcano._kube.resources import NAMESPACES
from spark_volcano._planner.build import plan_job
from spark_volcano._planner.inputs import keys
from spark_volcano._planner.model import JobPlan
from spark_volcano._protocol.record import Record

_KEYS = (marks.QUEUES_ANNOTATION, marks.DEFAULT_QUEUE_ANNOTATION, marks.PRIORITY_CLASSES_ANNOTATION)


def read_policy(client: Client, namespace: str) -> dict[str, str]:
    """Empty for those who may not read it, as under older Roles. The controller binds them."""
    try:
        stored = client.get(NAMESPACES, None, namespace)
    except ApiError as error:
        if error.status != 403:
            raise
        return {}
    notes = (stored["metadata"].get("annotations") if stored else None) or {}
    return {key: text.strip() for key, text in notes.items() if key.startswith("spark-volcano/")}


def default_queue(client: Client, namespace: str) -> str | None:
    return read_policy(client, namespace).get(marks.DEFAULT_QUEUE_ANNOTATION)


def with_default_queue(client: Client, plan: JobPlan) -> JobPlan:
    if not (queue := default_queue(client, plan.job.namespace)):
        return plan
    again = plan_job(dataclasses.replace(plan.job, default_queue=queue), name=plan.name)
    return dataclasses.replace(plan, pod_group=again.pod_group)


def check_policy(client: Client, group: Object, record: Record) -> Iterator[Problem]:
    namespace = group["metadata"]["namespace"]
    policy = read_policy(client, namespace)
    for key in sorted(policy.keys() - {*_KEYS}):
        yield (
            "warning",
            f"The annotation {key} of namespace {namespace} has no effect. "
            f"Have its administrator write one of {', '.join(_KEYS)}.",
        )
    for message in violations(policy, namespace, group["spec"]["queue"], record):
        yield "error", message


def violations(
    policy: Mapping[str, str], namespace: str, queue: str, record: Record
) -> Iterator[str]:
    classes = {record.priority_class, *(each.priority_class for each in record.demand.values())}
    if record.handover_class != keys.HANDOVER_PRIORITY_CLASS.default:
        classes.add(record.handover_class)
    for key, what, used, otherwise in (
        (marks.QUEUES_ANNOTATION, "queue", [queue], "Use another namespace"),
        (marks.PRIORITY_CLASSES_ANNOTATION, "priority class", filter(None, classes), "Name none"),
    ):
        if key not in policy:
            continue
        allowed = policy[key].replace(",", " ").split()
        fix = f"Name {' or '.join(allowed)}" if allowed else otherwise
        listed = {each.removeprefix("root.") for each in allowed}  # YuniKorn takes either form.
        for name in sorted({each for each in used if each.removeprefix("root.") not in listed}):
            yield (
                f"Namespace {namespace} may not use the {what} {name}. {fix}, or have its "
                f"administrator add it to the namespace's annotation {key}."
            )
