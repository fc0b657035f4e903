"""Inert pods that ask the scheduler for exactly what an executor will."""

import copy
import math
import re
from collections.abc import Mapping

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.placement import REQUIRED, claims
from spark_volcano._core.pods import pod_limits, pod_requests
from spark_volcano._core.quantity import Resources, format_resources
from spark_volcano._core.selectors import is_about, requirements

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
_OWN_FIELDS = (
    "activeDeadlineSeconds",
    "automountServiceAccountToken",
    "containers",
    "enableServiceLinks",
    "readinessGates",
    "restartPolicy",
    "terminationGracePeriodSeconds",
)
_IN_CONTAINER = {
    "command",
    "image",
    "imagePullPolicy",
    "name",
    "ports",
    "resources",
    "securityContext",
}
_LABELS = {"sidecar.istio.io/inject": "false"}
_ANNOTATIONS = {
    # Volcano skips a role's other pods once one fails to fit, so this is not the executors' role.
    marks.VOLCANO_TASK_ANNOTATION: marks.PLACEHOLDER,
    marks.VOLCANO_PREEMPTABLE_ANNOTATION: "false",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
    "linkerd.io/inject": "disabled",
}
_FIRST, _LAST = ({"volcano.sh/task-priority": str(each)} for each in (2**31 - 1, -(2**31)))
"""Volcano places a gang's pods one by one, and never moves one to make room for the next."""
_ACTED_ON = re.compile(
    r"^spark-(app|exec|role$|version$|volcano/)|inject|^(gke-gcsfuse|prometheus\.io)/"
    r"|(^|\.)(sparkoperator\.k8s\.io|volcano\.sh|kueue\.x-k8s\.io|istio\.io|linkerd\.io|dapr\.io"
    r"|hashicorp\.com|kuma\.io|cni\.cncf\.io|datadoghq\.com|beta\.kubernetes\.io)/"
)
"""Keys by which Spark, a scheduler, an injector or a scraper picks a pod."""
_LONGEST_INHERITED = 2048


def placeholder_for(
    executor: Object, driver: Object, group: str, lifetime: float
) -> tuple[Object, list[str]]:
    """The placeholder of an executor pod, and a notice for each rule that it cannot mirror."""
    source = executor["spec"]
    name = executor["metadata"]["annotations"][marks.CONTAINER_ANNOTATION]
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
    turn = _LAST if _is_harder_to_place(driver["spec"], source) else _FIRST
    metadata = {
        "labels": own | _LABELS,
        "annotations": {marks.VOLCANO_GROUP_ANNOTATION: group} | _ANNOTATIONS | turn,
    }
    pod: Object = copy.deepcopy(
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    )
    # Admission adds a runtime class's overhead to the placeholder as it did to the executor.
    bare = source | {"overhead": {}}
    pod = _sized(pod, pod_requests(bare), pod_limits(bare))
    lost = _retarget(pod["spec"], {"matchLabels": own}, executor, driver) + claims(source)
    return pod, [
        f"Placeholders do not reserve {what}: an executor may still have to wait for that."
        for what in lost
    ]


def is_placeholder(pod: Object, group: str) -> bool:
    """Whoever may edit a group must not have any other pod made with the reconciler's rights."""
    metadata, spec = pod["metadata"], pod["spec"]
    [container] = spec["containers"]
    own = {marks.GROUP_LABEL: group, marks.ROLE_LABEL: marks.PLACEHOLDER}
    return bool(
        metadata.keys() == {"labels", "annotations"}
        and own.items() <= metadata["labels"].items()
        and spec.keys() <= {*_MIRRORED, *_OWN_FIELDS}
        and spec["automountServiceAccountToken"] is False
        and container.keys() <= _IN_CONTAINER
        and container["command"][0] == "sleep"
    )


def without_injected(placeholder: Object, admitted: Object) -> Object:
    """`admitted` is the placeholder after a dry run, with any sidecar that a webhook injects.

    The executor's size has that sidecar in it already, so the placeholder asks for that much less.
    """
    spec, bare = placeholder["spec"], admitted["spec"] | {"overhead": {}}

    def less(wanted: Resources, found: Resources) -> Resources:
        injected = {name: found.get(name, amount) - amount for name, amount in wanted.items()}
        rest = {name: amount - injected[name] for name, amount in wanted.items()}
        return {name: amount for name, amount in rest.items() if amount > 0}

    return _sized(
        placeholder,
        less(pod_requests(spec), pod_requests(bare)),
        less(pod_limits(spec), pod_limits(bare)),
    )


def with_metadata(
    placeholder: Object, labels: Mapping[str, str], annotations: Mapping[str, str]
) -> Object:
    """With those of its executor's. Its own win."""
    own = placeholder["metadata"]
    metadata = {
        "labels": {**labels, **own["labels"]},
        "annotations": {**annotations, **own["annotations"]},
    }
    return placeholder | {"metadata": metadata}


def inheritance(executor: Object) -> tuple[dict[str, str], dict[str, str]]:
    """The executor's labels and annotations that are known to make nothing act on a pod."""
    metadata, spec = executor["metadata"], executor["spec"]
    rules = [
        *(spec.get("topologySpreadConstraints") or []),
        *(((spec.get("affinity") or {}).get("podAntiAffinity") or {}).get(REQUIRED) or []),
    ]
    # By these the executors keep apart, so they would keep away from their placeholders too.
    apart = {
        each["key"] for rule in rules for each in requirements(rule.get("labelSelector") or {})
    }
    labels, notes = (
        {
            key: value
            for key, value in (metadata.get(field) or {}).items()
            if not _ACTED_ON.search(key) and len(value) <= _LONGEST_INHERITED
        }
        for field in ("labels", "annotations")
    )
    return {key: labels[key] for key in labels if key not in apart}, notes


def _is_harder_to_place(one: Object, other: Object) -> bool:
    """By their node selectors, or where those are the same, by size."""
    mine, theirs = ((spec.get("nodeSelector") or {}).items() for spec in (one, other))
    if mine != theirs:
        return mine > theirs
    large, small = pod_requests(one), pod_requests(other)
    return large != small and all(large.get(name, 0) >= small[name] for name in small)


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

    def pointed(rule: Object) -> Object:
        dropped = ("matchLabelKeys", "mismatchLabelKeys", "namespaces", "namespaceSelector")
        return {key: rule[key] for key in rule if key not in dropped} | {"labelSelector": own}

    if rules := spec.get("topologySpreadConstraints"):
        spec["topologySpreadConstraints"] = [
            pointed(rule) if is_about(rule, executor) else rule for rule in rules
        ]
    affinity = spec.get("affinity") or {}
    if rules := (affinity.get("podAntiAffinity") or {}).get(REQUIRED):
        rules += [pointed(rule) for rule in rules if is_about(rule, executor)]
    if rules := (affinity.get("podAffinity") or {}).get(REQUIRED):
        # The driver is in the same gang: a placeholder that needs it bound first never fits.
        kept = [
            rule for rule in rules if not is_about(rule, executor) and not is_about(rule, driver)
        ]
        affinity["podAffinity"][REQUIRED] = kept
        if kept != rules:
            return ["a place beside the job's other pods (podAffinity)"]
    return []
