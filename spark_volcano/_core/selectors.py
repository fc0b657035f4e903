"""Label selectors, by the rules of Kubernetes."""

from collections.abc import Mapping

from spark_volcano._core.marks import Object


def satisfies(requirement: Object, value: str | None) -> bool:
    """Whether a label's value, None when it is absent, meets one `matchExpressions` entry."""
    operator, values = requirement["operator"], requirement.get("values") or []
    if operator in ("Gt", "Lt"):
        try:
            difference = int(value or "") - int(values[0])
        except (ValueError, IndexError):
            return False
        return difference > 0 if operator == "Gt" else difference < 0
    return {
        "In": value in values,
        "NotIn": value not in values,
        "Exists": value is not None,
        "DoesNotExist": value is None,
    }.get(operator, False)


def requirements(selector: Object) -> list[Object]:
    exact = selector.get("matchLabels") or {}
    listed = [{"key": key, "operator": "In", "values": [value]} for key, value in exact.items()]
    return listed + list(selector.get("matchExpressions") or [])


def selects(selector: Object, labels: Mapping[str, str]) -> bool:
    return all(satisfies(each, labels.get(each["key"])) for each in requirements(selector))


def is_about(rule: Object, pod: Object) -> bool:
    """Whether an affinity term or a spread constraint selects this pod of a Spark job."""
    selector = rule.get("labelSelector")
    if selector is None:
        return False
    labels = dict(pod["metadata"].get("labels") or {})
    # Spark makes up the application id, so a rule that names one is taken to mean this job.
    kept = [each for each in requirements(selector) if each["key"] != "spark-app-selector"]
    return selects({"matchExpressions": kept}, labels)
