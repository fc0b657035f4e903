"""Check the resources that people type, and suggest what they meant."""

import re
from fractions import Fraction

from spark_volcano._core.marks import Object
from spark_volcano._core.names import is_qualified_name
from spark_volcano._core.quantity import Resources, parse_quantity
from spark_volcano._workloads.fields import Field

_NATIVE = ("cpu", "memory", "ephemeral-storage")
_MEANT = {"gpu": "nvidia.com/gpu", "gpus": "nvidia.com/gpu", "cpus": "cpu", "mem": "memory"}


def check_requirements(resources: Field) -> None:
    """A container's `resources`."""
    requests, limits = resources["requests"], resources["limits"]
    for key in resources.mapping():
        if key not in ("requests", "limits", "claims"):
            raise resources.entry(key).error("there is no such field. Put it under requests.")
    for listed in (requests, limits):
        for name in listed.mapping():
            if "/" not in name and name not in _NATIVE and not name.startswith("hugepages-"):
                meant = _MEANT.get(name.lower(), name.lower() if name.lower() in _NATIVE else "")
                fix = meant or "cpu, memory, ephemeral-storage or a name such as nvidia.com/gpu"
                raise listed.entry(name).error(f"there is no such resource. Write {fix}.")
    asked, allowed = read_amounts(requests), read_amounts(limits)
    for name in asked.keys() & allowed.keys():
        request, limit = requests.entry(name), limits.entry(name).value
        if asked[name] > allowed[name]:
            raise request.error(f"this is above the limit, {limit}. Lower it, or raise the limit.")
        if name not in _NATIVE and asked[name] != allowed[name]:
            raise request.error(f"{name} cannot be overcommitted. Write {limit}, as the limit.")


def read_amounts(listed: Field) -> Resources:
    for name in [name for name, amount in listed.mapping().items() if amount is None]:
        listed.entry(name).remove()  # As the API server does.
    return {name: _read_amount(name, listed.entry(name)) for name in listed.mapping()}


def unrequested(resources: Object) -> Object:
    """The limits that stand in for a request. Some controllers do not count those."""
    requests = resources.get("requests") or {}
    return {k: v for k, v in (resources.get("limits") or {}).items() if k not in requests}


def _read_amount(name: str, field: Field) -> Fraction:
    if not is_qualified_name(name):
        raise field.error("this is not a resource name. Write one such as nvidia.com/gpu.")
    value = field.value
    if isinstance(value, dict | list):
        raise field.error(f"this must be a quantity. {_suggest(name, '')}")
    try:
        amount = parse_quantity(value)
    except ValueError:
        raise field.error(f"{value!r} is not a quantity. {_suggest(name, str(value))}") from None
    text = str(value).strip()
    if amount < 0:
        raise field.error(f"{text} is negative. Remove the sign.")
    if name == "cpu" and re.search("[kKMGTPE]i?$", text):
        raise field.error(f"{text} means {amount} cores. {_suggest(name, text)}")
    if _is_size(name) and text.endswith("m") and amount < 2**20:
        raise field.error(f"{text} means {float(amount):g} bytes. {_suggest(name, text)}")
    if "/" in name and "kubernetes.io/" not in name and amount.denominator != 1:
        raise field.error(f"{text} is a fraction of a device. Write a whole number.")
    if not isinstance(value, int):
        field.set(text)  # A CRD takes a quantity as an integer or as text, never as 0.5.
    return amount


def _is_size(name: str) -> bool:
    return name in ("memory", "ephemeral-storage") or name.startswith("hugepages-")


def _suggest(name: str, text: str) -> str:
    match = re.fullmatch(r"\s*([0-9]+(?:\.[0-9]+)?)\s*([A-Za-z]*)\s*", text)
    number, unit = (match[1], match[2].upper()) if match else ("", "")
    if _is_size(name):
        known = re.fullmatch("[KMGTP]I?B?", unit)
        return f"Write {number}{unit[0]}i." if known else "Write it like 512Mi or 2Gi."
    if name == "cpu" and number and (unit.startswith("M") or unit.startswith(("CORE", "CPU"))):
        return f"Write {number}{'m' * unit.startswith('M')}."
    return "Write it like 500m or 2." if name == "cpu" else "Write a whole number."
