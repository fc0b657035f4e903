"""From a name that a user typed to a job."""

from dataclasses import dataclass

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.names import is_dns_subdomain
from spark_volcano._errors import InputError
from spark_volcano._kube.client import Client
from spark_volcano._kube.resources import POD_GROUPS, PODS
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.record import is_ours
from spark_volcano._supervisor.teardown import selector
from spark_volcano._text.spelling import closest


@dataclass(frozen=True)
class Found:
    name: str
    group: Object | None
    """None once the job has ended. It may be another tool's."""
    pods: list[Object]

    @property
    def driver(self) -> Object | None:
        return pod_state.driver_among(self.pods)

    def require_ours(self, verb: str) -> None:
        if not (is_ours(self.group) if self.group else all(map(was_submitted, self.pods))):
            raise InputError(
                f"spark-volcano did not submit {self.name}, so it will not {verb} it. Use kubectl."
            )


def was_submitted(pod: Object) -> bool:
    """Whether the pod is in the group that its label names: one of a job that we supervise."""
    label = (pod["metadata"].get("labels") or {}).get(marks.GROUP_LABEL)
    return label is not None and label == pod_state.group_name(pod)


def find_job(client: Client, namespace: str, name: str) -> Found:
    """`name` is a group's, or one of its pods'."""
    if is_dns_subdomain(name):
        group = client.get(POD_GROUPS, namespace, name)
        if group is None and (pod := client.get(PODS, namespace, name)):
            name = pod_state.group_name(pod) or name
            group = client.get(POD_GROUPS, namespace, name)
        if group and not is_ours(group):
            pods = client.list(PODS, namespace)
            return Found(name, group, [pod for pod in pods if pod_state.group_name(pod) == name])
        pods = client.list(PODS, namespace, selector(name)) if len(name) <= 63 else []
        if group or pods:
            return Found(name, group, pods)
    names = [each["metadata"]["name"] for each in client.list(POD_GROUPS, namespace)]
    begun = [each for each in names if each.startswith(name)]
    likely = " or ".join(begun[:3]) or closest(name, names)
    fix = f"Did you mean {likely}?" if likely else "`spark-volcano status` lists them."
    raise InputError(f"There is no job {name} in namespace {namespace}. {fix}")
