"""Check a template's fields and types, so that a mistake is named with its file and line."""

from collections.abc import Callable
from typing import Any

from spark_volcano._core.quantity import parse_quantity
from spark_volcano._errors import InputError
from spark_volcano._planner.inputs import values
from spark_volcano._text.documents import Origins
from spark_volcano._text.spelling import likely_meant

Shape = dict[str, Any] | list[Any] | Callable[[Any], object] | None
"""Fields by name (`*` for any name), a list of one shape, a check of a scalar, or anything."""

_ANY_NAME = "*"


def _quantity(value: object) -> None:
    try:
        is_valid = 0 <= parse_quantity(value) < 2**63
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ValueError("write a quantity, such as 500m, 2 or 256Mi.")


def _integer(value: object) -> None:
    if type(value) is not int:
        raise ValueError("write a whole number, without quotes.")


def _boolean(value: object) -> None:
    if type(value) is not bool:
        raise ValueError("write true or false, without quotes.")


def _fields(shape: Shape, names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), shape)


_NOT_TEXT = (_integer, _boolean)
_MAP: dict[str, Any] = {_ANY_NAME: None}
_LABELS = {_ANY_NAME: values.label_value}
_QUANTITIES = {_ANY_NAME: _quantity}
_RESOURCES = {"requests": _QUANTITIES, "limits": _QUANTITIES, "claims": [_MAP]}
_METADATA = {"labels": _LABELS, "annotations": {_ANY_NAME: str}, **_fields(str, "name namespace")}
_SECURITY = {
    **_fields(_integer, "runAsUser runAsGroup fsGroup"),
    **_fields(_boolean, "runAsNonRoot privileged allowPrivilegeEscalation readOnlyRootFilesystem"),
}
_CONTAINER = {
    "name": values.short_name,
    "resources": _RESOURCES,
    "securityContext": _SECURITY,
    "env": [{"name": str, "value": str, "valueFrom": _MAP}],
    "ports": [_fields(_integer, "containerPort hostPort")],
    "restartPolicy": values.one_of("Always", "OnFailure", "Never"),
    **_fields(str, "image imagePullPolicy workingDir"),
    **_fields([str], "command args"),
    **_fields([_MAP], "envFrom volumeMounts volumeDevices resizePolicy"),
    **_fields(_MAP, "lifecycle livenessProbe readinessProbe startupProbe"),
}
_REQUIREMENTS = [{"key": str, "operator": str, "values": [str]}]
_NODE_TERM = _fields(_REQUIREMENTS, "matchExpressions matchFields")
_SELECTOR = {"matchLabels": _LABELS, "matchExpressions": _REQUIREMENTS}
_POD_TERM = {"labelSelector": _SELECTOR, "namespaceSelector": _SELECTOR, "topologyKey": str}
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_AFFINITY = {
    "nodeAffinity": {
        _REQUIRED: {"nodeSelectorTerms": [_NODE_TERM]},
        _PREFERRED: [{"weight": _integer, "preference": _NODE_TERM}],
    },
    **_fields(
        {_REQUIRED: [_POD_TERM], _PREFERRED: [{"weight": _integer, "podAffinityTerm": _POD_TERM}]},
        "podAffinity podAntiAffinity",
    ),
}
_TOLERATION = {
    **_fields(str, "key operator value"),
    "effect": values.one_of(*values.EFFECTS),
    "tolerationSeconds": _integer,
}
_POD_SPEC = {
    "affinity": _AFFINITY,
    "nodeSelector": _LABELS,
    "overhead": _QUANTITIES,
    "resources": _RESOURCES,
    "securityContext": _SECURITY,
    "tolerations": [_TOLERATION],
    "topologySpreadConstraints": [_POD_TERM | {"maxSkew": _integer}],
    **_fields([_CONTAINER], "containers initContainers"),
    **_fields([_MAP], "hostAliases imagePullSecrets resourceClaims schedulingGates volumes"),
    **_fields(values.object_name, "priorityClassName runtimeClassName schedulerName nodeName"),
    **_fields(values.object_name, "serviceAccount serviceAccountName"),
    **_fields(_integer, "activeDeadlineSeconds priority terminationGracePeriodSeconds"),
    **_fields(_boolean, "automountServiceAccountToken enableServiceLinks hostNetwork"),
}
_GROUP_SPEC = {
    "minMember": _integer,
    "minResources": _QUANTITIES,
    "minTaskMember": {_ANY_NAME: _integer},
    "networkTopology": {
        "mode": values.one_of("hard", "soft"),
        "highestTierAllowed": _integer,
        "highestTierName": str,
    },
    "subGroupPolicy": [_MAP],
    **_fields(values.object_name, "priorityClassName queue"),
}
_OBJECT = {"apiVersion": str, "kind": str, "metadata": _METADATA, "status": None}

POD = _OBJECT | {"spec": _POD_SPEC}
POD_GROUP = _OBJECT | {"spec": _GROUP_SPEC}

# Where each field is known, so that any other is in the wrong place.
_COMPLETE = (POD, POD_GROUP, _RESOURCES, _TOLERATION, _AFFINITY)
_REAL_NEIGHBOURS = frozenset({"hostIP", "hostname"})


def conform(
    mapping: dict[str, Any], shape: dict[str, Any], origins: Origins, path: str = ""
) -> None:
    """Check `mapping`. Empty fields go, and a scalar where text belongs becomes what was typed."""
    for name in list(mapping):
        where = f"{origins.where(mapping, name)}: {path}{name}"
        if _ANY_NAME not in shape and name not in shape:
            _check_unknown(name, shape, where)
            _keep_decimals(mapping, name, origins)
            continue
        inner = shape.get(name, shape.get(_ANY_NAME))
        if inner is not None and _ANY_NAME not in shape and mapping[name] in (None, ""):
            if mapping[name] is None or inner is not str:
                del mapping[name]
            continue
        if shape is _LABELS or shape is _QUANTITIES:
            _check(values.label_key, name, where)
        _conform(mapping, name, inner, origins, f"{path}{name}")


def _conform(parent: Any, key: str | int, shape: Shape, origins: Origins, path: str) -> None:
    value = parent[key]
    where = f"{origins.where(parent, key)}: {path}"
    if isinstance(shape, dict):
        if not isinstance(value, dict):
            raise InputError(f"{where} must be a mapping. Write its entries as `key: value`.")
        conform(value, shape, origins, f"{path}.")
    elif isinstance(shape, list):
        if not isinstance(value, list):
            raise InputError(f"{where} must be a list. Start each entry with `- `.")
        for index in range(len(value)):
            _conform(value, index, shape[0], origins, f"{path}[{index}]")
    elif shape is None:
        _keep_decimals(parent, key, origins)
    else:
        if isinstance(value, dict | list):
            raise InputError(f"{where} must be a single value. Check the indentation and quotes.")
        if shape not in _NOT_TEXT:
            value = parent[key] = origins.spelling(parent, key) or ""
        _check(shape, value, f"{where} is {value!r}")


def _keep_decimals(parent: Any, key: str | int, origins: Origins) -> None:
    """No field of a pod is a floating-point number, so `1.10` is text and must not become 1.1."""
    value = parent[key]
    if isinstance(value, float):
        parent[key] = origins.spelling(parent, key)
    elif isinstance(value, dict | list):
        for inner in list(value) if isinstance(value, dict) else range(len(value)):
            _keep_decimals(value, inner, origins)


def _check(check: Callable[[Any], object], value: object, where: str) -> None:
    try:
        check(value)
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None


def _check_unknown(name: str, shape: dict[str, Any], where: str) -> None:
    """A field of a newer Kubernetes survives. One that the API server would drop is refused."""
    if name.startswith(("x-", ".")) or name in _REAL_NEIGHBOURS:
        return  # A place for anchors.
    if not name.isascii():
        raise InputError(f"{where}: the name holds an odd character ({name!a}). Type it again.")
    if likely := likely_meant(name, shape, edits=2 if len(name) > 7 else 1):
        raise InputError(f"{where}: there is no such field. Did you mean {likely}?")
    is_misplaced = (shape is _CONTAINER or shape is _METADATA) and name in _POD_SPEC
    is_misplaced |= shape is _CONTAINER and name in _RESOURCES
    is_misplaced |= (
        shape is _POD_SPEC
        and name in ("labels", "annotations", "template", *_CONTAINER)
        and name != "restartPolicy"
    )
    if is_misplaced or any(shape is complete for complete in _COMPLETE):
        raise InputError(f"{where}: no such field belongs here. Check its indentation.")
