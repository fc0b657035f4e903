"""Shows that Volcano schedules, with a group that has no pods and reserves nothing."""

import time
from collections.abc import Iterator

from spark_volcano._core.marks import Object
from spark_volcano._core.names import unique_name
from spark_volcano._core.podgroup import build_pod_group
from spark_volcano._core.views import PodGroup
from spark_volcano._diagnosis.findings import Problem
from spark_volcano._kube.client import Client
from spark_volcano._kube.resources import POD_GROUPS
from spark_volcano._protocol.view import STALE

_LABEL = "spark-volcano/probe"
_PATIENCE = 10.0


def probe_scheduler(client: Client, namespace: str, queue: str) -> Iterator[Problem]:
    """`queue` must be an open leaf."""
    name = unique_name("spark-volcano-probe")
    probe = build_pod_group(
        name=name,
        namespace=namespace,
        min_member=1,
        min_resources={},
        queue=queue,
        labels={_LABEL: "true"},
    )
    stored: Object | None = client.create(POD_GROUPS, namespace, probe)
    try:
        give_up = time.monotonic() + _PATIENCE
        while stored and not PodGroup.read(stored).phase:
            if time.monotonic() > give_up:
                yield (
                    "error",
                    f"Volcano is not scheduling: nothing looked at a test group in {_PATIENCE:g}s. "
                    "Check that volcano-scheduler runs.",
                )
                return
            time.sleep(0.25)
            stored = client.get(POD_GROUPS, namespace, name)
    finally:
        client.delete(POD_GROUPS, namespace, name)


def stale_probes(client: Client, namespace: str | None) -> list[PodGroup]:
    probes = map(PodGroup.read, client.list(POD_GROUPS, namespace, f"{_LABEL}=true"))
    return [probe for probe in probes if client.now() - probe.created > STALE]
