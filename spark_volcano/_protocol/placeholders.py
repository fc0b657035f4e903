"""Inert pods that ask the scheduler for exactly what an executor will."""

import copy
import math
from collections.abc import Sequence

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.pods import pod_limits, pod_requests
from spark_volcano._core.quantity import Resources, format_resources
from spark_volcano._core.selectors import requirements, selects
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.record import Group

_MIRRORED = (
    "affinity",
    "hostNetwork",
    "hostUsers",
    "imagePullSecrets",
    "nodeSelector",
    "os",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "securityContext",
    "serviceAccountName",
    "tolerations",
    "topologySpreadConstraints",
)
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_LABELS = {"sidecar.istio.io/inject": "false"}
_ANNOTATIONS = {
    # Volcano skips a role's other pods once one fails to fit, so this is not the executors' role.
    marks.VOLCANO_TASK_ANNOTATION: marks.PLACEHOLDER,
    marks.VOLCANO_PREEMPTABLE_ANNOTATION: "false",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
    "linkerd.io/inject": "disabled",
}


def placeholder_for(
    executor: Object, driver: Object, group: str, lifetime: float
) -> tuple[Object, list[str]]:
    """The placeholder of an executor pod, and a notice for each rule that it cannot mirror."""
    source = executor["spec"]
    name = pod_state.spark_container(executor)
    spark = next(container for container in source["containers"] if container["name"] == name)
    seconds = max(1, math.ceil(lifetime))
    container: Object = {"name": marks.PLACEHOLDER, "command": ["sleep", str(seconds + 60)]}
    container |= {key: spark[key] for key in ("image", "imagePullPolicy") if key in spark}
    container["securityContext"] = spark.get("securityContext") or {}
    container["ports"] = [
        {key: value for key, value in port.items() if key != "name"}
        for each in source["containers"]
        for port in each.get("ports") or []
        if port.get("hostPort") or source.get("hostNetwork")
    ]
    own = {marks.GROUP_LABEL: group, marks.ROLE_LABEL: marks.PLACEHOLDER}
    spec = {key: source[key] for key in _MIRRORED if key in source} | {
        "containers": [container],
        "activeDeadlineSeconds": seconds,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "restartPolicy": "Always",  # It holds its room even where the image has no `sleep`.
        "terminationGracePeriodSeconds": 0,
    }
    metadata = {
        "labels": own | _LABELS,
        "annotations": {marks.VOLCANO_GROUP_ANNOTATION: group} | _ANNOTATIONS,
    }
    pod: Object = copy.deepcopy(
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    )
    # Admission adds a runtime class's overhead to the placeholder as it did to the executor.
    bare = source | {"overhead": {}}
    pod = _sized(pod, pod_requests(bare), pod_limits(bare))
    lost = _retarget(pod["spec"], {"matchLabels": own}, executor, driver) + _claims(source)
    return pod, [
        f"Placeholders do not reserve {what}: an executor may still have to wait for that."
        for what in lost
    ]


def without_injected(placeholder: Object, admitted: Object) -> Object:
    """Shrink a placeholder by the sidecars that admission gives it, so that they count once."""
    spec, bare = placeholder["spec"], admitted["spec"] | {"overhead": {}}

    def less(wanted: Resources, found: Resources) -> Resources:
        rest = {name: 2 * amount - found.get(name, amount) for name, amount in wanted.items()}
        return {name: amount for name, amount in rest.items() if amount > 0}

    return _sized(
        placeholder,
        less(pod_requests(spec), pod_requests(bare)),
        less(pod_limits(spec), pod_limits(bare)),
    )


def missing(group: Group, existing: Sequence[Object]) -> list[Object]:
    """The placeholders to create. Fixed names keep two supervisors from doubling them."""
    template = group.record.placeholder
    if template is None:
        return []
    owners = [owner_reference(group.stored, "PodGroup", group.stored["apiVersion"])]
    present = set(map(pod_state.name, existing))
    return [
        template | {"metadata": template["metadata"] | {"name": name, "ownerReferences": owners}}
        for number in range(1, group.record.executors + 1)
        if (name := f"{group.name}-h{number}") not in present
    ]


def owner_reference(owner: Object, kind: str = "Pod", api_version: str = "v1") -> Object:
    metadata = owner["metadata"]
    return {
        "apiVersion": api_version,
        "kind": kind,
        "name": metadata["name"],
        "uid": metadata["uid"],
    }


def _sized(placeholder: Object, requests: Resources, limits: Resources) -> Object:
    pod = copy.deepcopy(placeholder)
    limits = {name: max(limit, requests.get(name, limit)) for name, limit in limits.items()}
    pod["spec"]["containers"][0]["resources"] = {
        "requests": format_resources(requests),
        "limits": format_resources(limits),
    }
    return pod


def _retarget(spec: Object, own: Object, executor: Object, driver: Object) -> list[str]:
    """Point rules about the job's executors at its placeholders, which lack Spark's labels."""

    def about(rule: Object, pod: Object) -> bool:
        selector = rule.get("labelSelector")
        if selector is None:
            return False
        labels = dict(pod["metadata"].get("labels") or {})
        # Spark makes up the application id, so a rule that names one is taken to mean this job.
        kept = [each for each in requirements(selector) if each["key"] != "spark-app-selector"]
        return selects({"matchExpressions": kept}, labels)

    def pointed(rule: Object) -> Object:
        dropped = ("matchLabelKeys", "mismatchLabelKeys", "namespaces", "namespaceSelector")
        return {key: rule[key] for key in rule if key not in dropped} | {"labelSelector": own}

    if rules := spec.get("topologySpreadConstraints"):
        spec["topologySpreadConstraints"] = [
            pointed(rule) if about(rule, executor) else rule for rule in rules
        ]
    affinity = spec.get("affinity") or {}
    if rules := (affinity.get("podAntiAffinity") or {}).get(_REQUIRED):
        rules += [pointed(rule) for rule in rules if about(rule, executor)]
    if rules := (affinity.get("podAffinity") or {}).get(_REQUIRED):
        # The driver is in the same gang: a placeholder that needs it bound first never fits.
        kept = [rule for rule in rules if not about(rule, executor) and not about(rule, driver)]
        affinity["podAffinity"][_REQUIRED] = kept
        if kept != rules:
            return ["a place beside the job's other pods (podAffinity)"]
    return []


def _claims(spec: Object) -> list[str]:
    volumes = [
        f"the volume {volume['name']}"
        for volume in spec.get("volumes") or []
        if {"persistentVolumeClaim", "ephemeral"} & volume.keys()
    ]
    return volumes + [f"the claim {claim['name']}" for claim in spec.get("resourceClaims") or []]
