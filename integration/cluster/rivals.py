"""What a job competes with: pods that wait for any room, and a quota."""

from integration.cluster.admin import Object
from integration.cluster.namespace import Namespace


def add_rivals(namespace: Namespace, queue: str, count: int = 6, cpu: str = "1") -> None:
    """That many for kube-scheduler, and in a Volcano queue. Returns once all are refused."""
    container = {"name": "rival", "image": "rival", "resources": {"requests": {"cpu": cpu}}}
    group = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup"}
    for number in range(count):
        name = f"{namespace.name}-{number}"
        spec = {"minMember": 1, "queue": queue}
        namespace.create(group | {"metadata": {"name": name}, "spec": spec})
        for scheduler in ("default-scheduler", "volcano"):
            notes = {"scheduling.k8s.io/group-name": name} if scheduler == "volcano" else {}
            metadata = {"name": f"{name}-{scheduler}", "annotations": notes}
            spec = {"schedulerName": scheduler, "containers": [container]}
            namespace.create(
                {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
            )

    def is_refused(pod: Object) -> bool:
        conditions = pod["status"].get("conditions", [])
        return any((c["type"], c["status"]) == ("PodScheduled", "False") for c in conditions)

    namespace.wait(lambda: all(map(is_refused, namespace.pods())), "each rival to be refused", 60)


def add_quota(namespace: Namespace, hard: Object, scope: str = "") -> None:
    name = f"cap-{scope.lower()}".rstrip("-")
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": name}}
    namespace.create(quota | {"spec": {"hard": hard, "scopes": [scope] if scope else []}})
    namespace.wait(lambda: namespace.get("resourcequotas", name)["status"].get("used"), "a quota")
