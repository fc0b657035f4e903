"""A job's PodGroup, on top of the user's own template."""

import copy
from collections.abc import Iterable

from spark_volcano._core import marks
from spark_volcano._core.marks import VOLCANO_QUEUE_ANNOTATION, Object
from spark_volcano._core.podgroup import build_pod_group
from spark_volcano._core.quantity import Resources, describe, parse_resources
from spark_volcano._errors import InputError
from spark_volcano._planner.inputs import keys
from spark_volcano._planner.inputs.conf import Conf
from spark_volcano._planner.inputs.job import conf_of
from spark_volcano._planner.inputs.sources import read_group_template
from spark_volcano._planner.model import Job
from spark_volcano._planner.objects.pods import read_labels


def plan_group(
    job: Job,
    *,
    name: str,
    min_member: int,
    min_resources: Resources,
    pods: list[Object],
    notices: list[str],
) -> Object:
    conf = conf_of(job)
    base = copy.deepcopy(read_group_template(job, notices))
    spec = base.get("spec", {})
    base.get("metadata", {}).pop("generateName", None)
    if spec.get("minMember", min_member) != min_member:
        notices.append(f"minMember is {min_member}, not the template's {spec['minMember']}.")
    theirs = parse_resources(spec.get("minResources"))
    if theirs and theirs != min_resources:
        notices.append(
            f"minResources is {describe(min_resources)}, not the template's {describe(theirs)}."
        )
    _check_tasks(job, spec.get("minTaskMember", {}), min_member, pods)

    topology = {
        "mode": keys.TOPOLOGY_MODE.given(conf),
        "highestTierAllowed": keys.TOPOLOGY_TIER.given(conf),
    }
    if topology["highestTierAllowed"] is not None:
        spec.get("networkTopology", {}).pop("highestTierName", None)  # Volcano takes only one.
    return build_pod_group(
        name=name,
        namespace=job.namespace,
        min_member=min_member,
        min_resources=min_resources,
        queue=_queue(conf, spec, pods, job.default_queue, notices),
        priority_class=keys.PRIORITY_CLASS.given(conf),
        topology={field: value for field, value in topology.items() if value is not None},
        labels=group_labels(conf, name),
        annotations=read_labels(conf, keys.GROUP_ANNOTATION_PREFIX, str),
        base=base,
    )


def group_labels(conf: Conf, name: str) -> dict[str, str]:
    for prefix in keys.PREFIXES:
        for reserved in conf.under(f"{prefix}spark-volcano/"):
            raise conf.error(
                f"{prefix}spark-volcano/{reserved}", "this prefix is reserved. Use another."
            )
    return read_labels(conf, keys.GROUP_LABEL_PREFIX) | {marks.GROUP_LABEL: name}


def _queue(
    conf: Conf, spec: Object, pods: Iterable[Object], default: str | None, notices: list[str]
) -> str:
    """Volcano reads a pod's queue annotation only for a group of its own making, so we do."""
    annotated = list(
        dict.fromkeys(
            filter(None, (p["metadata"]["annotations"].get(VOLCANO_QUEUE_ANNOTATION) for p in pods))
        )
    )
    queue: str = keys.QUEUE.given(conf) or spec.get("queue") or next(iter(annotated), "")
    queue = queue or default or keys.QUEUE.value(conf)
    if spec.get("queue", queue) != queue:
        notices.append(
            f"The queue is {queue}, from --queue or {keys.QUEUE.name}, "
            f"not the template's {spec['queue']}."
        )
    for other in annotated:
        if other != queue:
            notices.append(
                f"The queue is {queue}, not {other} as {VOLCANO_QUEUE_ANNOTATION} has it."
            )
    return queue


def _check_tasks(job: Job, tasks: dict[str, int], min_member: int, pods: list[Object]) -> None:
    """Volcano heeds `minTaskMember` unless its sum is above `minMember`."""
    first = pods[0]["metadata"]["annotations"][marks.VOLCANO_TASK_ANNOTATION]
    absent = [
        f"{task}: {count}"
        for task, count in tasks.items()
        if count > (0 if task != first else 1 if job.cluster_mode else min_member)
    ]
    if absent and sum(tasks.values()) <= min_member:
        raise InputError(
            f"The PodGroup template's minTaskMember ({', '.join(absent)}) waits for pods that do "
            f"not exist when the gang is placed. Remove it, and set {keys.MIN_EXECUTORS.name}."
        )
