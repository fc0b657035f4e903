"""Why a PodGroup, ours or not, waits: one cause, in figures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.pods import pod_requests
from spark_volcano._core.quantity import Resources, add, describe, times
from spark_volcano._diagnosis import nodes, queues
from spark_volcano._kube.client import Client
from spark_volcano._kube.resources import EVENTS, NODES, POD_GROUPS, QUEUES, QUOTAS
from spark_volcano._protocol import pod_state, quota
from spark_volcano._protocol.fair_share import blames_nodes
from spark_volcano._protocol.outcome import driver_outcome
from spark_volcano._protocol.record import (
    Group,
    Stage,
    describe_duration,
    phase_of,
    queue_of,
    read_groups,
)
from spark_volcano._protocol.view import STALE

_NAMED = 5
_UNSEEN = 10.0
"""Seconds after which a scheduler that runs has looked at a new group."""
_VOLCANOS_GATE = "scheduling.volcano.sh/queue-allocation-gate"
"""Volcano lifts this one itself, once the queue has room."""


@dataclass(frozen=True)
class Explanation:
    cause: str
    """One of the words that docs/operating.md lists."""
    message: str


def explain(client: Client, group: Object, pods: Sequence[Object]) -> Explanation:
    """`pods` are the group's."""
    ours = next(iter(read_groups([group])), None)
    waiting = list(filter(pod_state.is_waiting, pods))
    bound = [pod for pod in pods if pod_state.is_live(pod) and pod_state.is_bound(pod)]
    for pod in sorted(pods, key=lambda pod: pod_state.role(pod) == marks.PLACEHOLDER):
        if trouble := pod_state.start_trouble(pod):
            return Explanation("image", f"pod {pod_state.name(pod)} cannot start: {trouble[0]}")
    if ours and (found := _by_stage(client, ours, pods)):
        return found
    if not waiting:
        return _nothing_waits(client, group, pods, bound)

    # Volcano counts a pod that has succeeded as one that has its node.
    placed = [*bound, *(pod for pod in pods if pod_state.status(pod).get("phase") == "Succeeded")]
    if message := _missing(group["spec"], [*placed, *waiting]):
        return Explanation("missing-pods", f"{message}, and none is placed until all do")
    minimum = max(group["spec"].get("minMember") or 0, 1)
    started = ours.stage is Stage.RUNNING if ours else len(placed) >= minimum
    needed = waiting[:1] if started else waiting
    if ours and bound and not started:
        needed = waiting[: ours.record.executors]
    total = add(*(pod_requests(pod["spec"]) for pod in needed))
    if not placed:
        total = queues.gang_size(group) or total
    who = "the next" if started else "this gang"
    found = _gated(needed) or _no_room(client, group, needed, total, who)
    if not started:
        return found
    extra = "executors" if ours else "pods"
    message = f"it runs; {len(waiting)} more {extra} wait for room, since {found.message}"
    return Explanation("extra-pods", message)


def _missing(spec: Object, pods: Sequence[Object]) -> str | None:
    minimum, tasks = spec.get("minMember") or 0, spec.get("minTaskMember") or {}
    if len(pods) < minimum:
        return f"only {len(pods)} of the gang's {minimum} pods exist"
    if sum(tasks.values()) > minimum:
        return None  # Volcano then ignores the tasks' minimums.
    counts = Counter(map(_task, pods))
    for task, least in tasks.items():
        if counts[task] < least:
            return f"only {counts[task]} of the {least} pods of its task {task} exist"
    return None


def _task(pod: Object) -> str | None:
    holders = (pod["metadata"].get(field) or {} for field in ("annotations", "labels"))
    return next(filter(None, (each.get(marks.VOLCANO_TASK_ANNOTATION) for each in holders)), None)


def _gated(pods: Sequence[Object]) -> Explanation | None:
    for pod in pods:
        for gate in pod["spec"].get("schedulingGates") or []:
            if gate["name"] != _VOLCANOS_GATE:
                message = f"pod {pod_state.name(pod)} is held by the scheduling gate {gate['name']}"
                return Explanation("gated", message)
    return None


def _by_stage(client: Client, group: Group, pods: Sequence[Object]) -> Explanation | None:
    driver = pod_state.driver_among(pods)
    if driver and (outcome := driver_outcome(driver)):
        return Explanation("ended", outcome.message)
    silence = client.now() - group.heartbeat
    if not driver and silence > STALE and not any(map(pod_state.has_started, pods)):
        message = f"its submitter has been silent for {describe_duration(silence)}"
        return Explanation("abandoned", f"{message}; `spark-volcano gc` removes it")
    if group.stage is Stage.QUOTA:
        return Explanation("quota", _quota(client, group))
    if group.stage is Stage.SUBMITTING and group.phase and not driver:
        return Explanation("submitting", "Spark has not yet created the job's pods")
    if driver and pod_state.is_bound(driver) and not pod_state.has_started(driver):
        detail = _last_warning(client, driver)
        return Explanation("starting", f"the driver has its node and is starting{detail}")
    held = [pod for pod in pods if pod_state.role(pod) == marks.PLACEHOLDER]
    if driver and pod_state.is_bound(driver) and any(map(pod_state.is_live, held)):
        message = f"{len(held)} placeholders keep the executors' room until the handover"
        if group.stage is not Stage.HANDOVER:
            message += f", which needs a supervisor: `spark-volcano attach {group.name}`"
        return Explanation("handover", message)
    return None


def _quota(client: Client, group: Group) -> str:
    namespace, now = group.stored["metadata"]["namespace"], client.now()
    quotas = client.list_if_allowed(QUOTAS, namespace) or []
    listed = client.list(POD_GROUPS, namespace, marks.GROUP_LABEL)
    peers = [peer for peer in read_groups(listed) if peer.name != group.name]
    parts = []
    if short := quota.shortage(group.record, quota.whole_gang(group.record), quotas, peers, now):
        parts.append(f"namespace {short}")
    if ahead := quota.ahead_in_line(group, quotas, peers, now):
        parts.append(f"ahead of it for namespace quota: {_some([peer.name for peer in ahead])}")
    return "; ".join(parts) or f"a quota of namespace {namespace} refused its pods"


def _nothing_waits(
    client: Client, group: Object, pods: Sequence[Object], bound: Sequence[Object]
) -> Explanation:
    if bound:
        return Explanation("running", f"nothing waits: all its {len(bound)} pods have a node")
    if pods:
        return Explanation("ended", "all its pods have ended")
    if unseen := _unseen(client, group):
        return unseen
    share = group["spec"].get("minResources") and queues.gang_size(group)
    if share and phase_of(group) == "Inqueue":
        message = f"it has no pods, yet holds {describe(share)} of queue {queue_of(group)}"
        return Explanation("no-pods", f"{message} until it is deleted")
    if share:  # Some operators create the pods only once the group is admitted.
        return _no_room(client, group, [], share, "this gang")
    return Explanation("no-pods", "it has no pods")


def _unseen(client: Client, group: Object) -> Explanation | None:
    age = client.now() - pod_state.created(group)
    if phase_of(group) or age < _UNSEEN:
        return None
    return Explanation(
        "scheduler",
        f"Volcano has not looked at it in {describe_duration(age)}: check that its scheduler "
        f"runs, and that queue {queue_of(group)} exists",
    )


def _no_room(
    client: Client, group: Object, pods: Sequence[Object], total: Resources, who: str
) -> Explanation:
    metadata, name = group["metadata"], queue_of(group)
    listed = client.list_if_allowed(QUEUES, None)
    queue = next((each for each in listed or [] if each["metadata"]["name"] == name), {})
    if listed is not None and queues.state(queue) != "Open":
        problem = f"is {queues.state(queue) or 'not open yet'}" if queue else "does not exist"
        return Explanation("queue-closed", f"queue {name} {problem}")
    if unseen := _unseen(client, group):
        return unseen

    specs = [pod["spec"] for pod in pods]
    machines = client.list_if_allowed(NODES, None)
    if machines is not None and (misfit := nodes.misfit(specs, total, machines)):
        return Explanation("no-node", misfit)

    me = metadata["namespace"], metadata["name"]
    groups = queues.visible_groups(client, metadata["namespace"])
    holders = queues.find_holders(client, groups)
    holders = [holder for holder in holders if (holder.namespace, holder.name) != me]
    in_queue = [holder for holder in holders if holder.queue == name]
    admitted = phase_of(group) != "Pending"

    def shortfall(limit: Resources, used: Resources, rivals: list[queues.Holder]) -> str | None:
        # A reservation holds back only the groups that have yet to be admitted.
        taken = used if admitted else add(used, queues.reserved(rivals))
        free = add(limit, times(taken, -1))
        if not (short := [each for each in nodes.short_of(total, free) if each in limit]):
            return None
        has, of, needs = (describe(nodes.only(each, short)) for each in (free, limit, total))
        return f"has {has} free of {of}, {who} needs {needs}{_held_by(rivals, short)}"

    if text := shortfall(queues.capability(queue), queues.allocated(queue), in_queue):
        return Explanation("queue-full", f"queue {name} {text}")
    if machines is not None and listed is not None:
        parents = queues.parents(listed)
        leaves = [each for each in listed if each["metadata"]["name"] not in parents]
        room = add(*map(nodes.allocatable, machines))
        if text := shortfall(room, add(*map(queues.allocated, leaves)), holders):
            return Explanation("cluster-full", f"the cluster {text}")
        kept = {each["metadata"]["name"]: queues.guarantee(each) for each in leaves}
        kept = {owner: amounts for owner, amounts in kept.items() if amounts and owner != name}
        unclaimed = add(room, times(add(*kept.values()), -1))
        if kept and (text := shortfall(unclaimed, queues.allocated(queue), in_queue)):
            rest = f"the rest of the cluster is guaranteed to {_some(sorted(kept))}"
            return Explanation("queue-full", f"queue {name} {text}; {rest}")

    verdict = _verdict(client, group, pods)
    if "queue resource quota insufficient" in verdict:
        return Explanation("queue-full", f"queue {name} is full: {verdict}{_held_by(in_queue)}")
    tried = pods and verdict and admitted and not blames_nodes(verdict)
    if tried and queue:
        rivals = queues.waiting(groups) - {name}
        message = f"{who} needs {describe(total)}, more than is left of the fair share of queue "
        others = f"; Volcano counts what waits in {_some(sorted(rivals))}" if rivals else ""
        return Explanation("fair-share", f"{message}{name}{others}{_held_by(holders)}")
    closed = nodes.exclusions(specs[-1:], machines) if machines and specs else ""
    return Explanation(
        "no-room",
        f"{who} needs {describe(total)}, and the nodes or its queue's fair share lack the room"
        + (f" (nodes that it cannot use: {closed})" if closed else "")
        + _held_by(holders)
        + (f"; Volcano says: {verdict}" if verdict else ""),
    )


def _held_by(holders: Sequence[queues.Holder], resources: Sequence[str] = ("cpu",)) -> str:
    def one(holder: queues.Holder) -> str:
        facts = [describe(nodes.only(holder.share, resources))] if holder.share else []
        if not holder.placed:
            facts.append("no pods" if holder.podless else "admitted, no pod placed")
        return f"{holder.namespace}/{holder.name}" + (f" ({', '.join(facts)})" if facts else "")

    return f"; held by {_some([one(holder) for holder in holders])}" if holders else ""


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (
        f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
    )


def _verdict(client: Client, group: Object, pods: Sequence[Object]) -> str:
    """The scheduler's own words. It gives a refusal of admission only as a Normal event."""
    if phase_of(group) == "Pending":
        for event in _events(client, group):
            if (event.get("type"), event.get("reason")) == ("Normal", "Unschedulable"):
                return str(event.get("message", ""))
    conditions = [pod_state.condition(pod, "PodScheduled") for pod in pods]
    messages = [
        each.get("message", "") for each in conditions if each.get("reason") != "Schedulable"
    ]
    return str(min(messages, key=lambda message: not message.startswith("0/"), default=""))[:400]


def _last_warning(client: Client, pod: Object) -> str:
    for event in _events(client, pod):
        if event.get("type") == "Warning" and event.get("reason") != "FailedScheduling":
            return f" ({event.get('reason')}: {event.get('message')})"
    return ""


def _events(client: Client, about: Object) -> list[Object]:
    """Newest first. By UID, since events outlive an earlier object of the same name."""
    metadata = about["metadata"]
    fields = f"involvedObject.uid={metadata['uid']}"
    events = client.list_if_allowed(EVENTS, metadata["namespace"], fields=fields) or []
    return sorted(events, key=lambda event: event.get("lastTimestamp") or "", reverse=True)
