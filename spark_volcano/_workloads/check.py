"""What is wrong with manifests as they stand. A flag says what they should hold."""

import dataclasses

from spark_volcano._workloads.convert import convert
from spark_volcano._workloads.fields import Document
from spark_volcano._workloads.model import Cluster, Conversion, Options

_OVERRIDES = ("queue", "priority_class", "min_member", "topology_mode", "topology_tier")
_COMPARED = ("queue", "priorityClassName", "minMember", "networkTopology")


def check(documents: list[Document], options: Options, cluster: Cluster | None) -> Conversion:
    plain = dataclasses.replace(options, **dict.fromkeys(_OVERRIDES))  # type: ignore[arg-type]
    if plain == options:
        return convert(documents, options, cluster)
    asked = convert([each.copy() for each in documents], options, cluster)
    found = convert(documents, plain, cluster)
    for gang, wanted in zip(found.gangs, asked.gangs, strict=True):
        has, needs = gang.group["spec"], wanted.group["spec"]
        for key in (key for key in _COMPARED if has.get(key) != needs.get(key)):
            message = f"the flags ask for {key} {needs.get(key)}, not {has.get(key) or 'none'}."
            found.mended(gang.workload, message)
    return found
