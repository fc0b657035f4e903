"""Puts executors in their placeholders' room: fence the node, delete, bind, lift the fence."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from spark_volcano._core.marks import Object
from spark_volcano._core.placement import Node
from spark_volcano._core.views import Pod, PodGroup
from spark_volcano._kube.client import ApiError, Client, UnreachableError
from spark_volcano._kube.resources import NODES, PODS
from spark_volcano._protocol import fences
from spark_volcano._protocol.state import Group
from spark_volcano._protocol.steps import NodeSwap
from spark_volcano._protocol.view import Handover
from spark_volcano._reconciler.cache import Cache

_AT_ONCE = 6
_MARGIN = 1.5
"""Seconds before a fence's deadline after which nothing is put behind it."""


def owned_by(group: PodGroup, pod: Object, name: str | None = None) -> Object:
    metadata = pod["metadata"] | {"ownerReferences": [group.owner_reference()]}
    return pod | {"metadata": metadata | ({"name": name} if name else {})}


class Swapper:
    """For one step. Where it is refused, the job's later steps use the plain release."""

    def __init__(self, client: Client, cache: Cache, group: Group) -> None:
        self._client, self._cache, self._group = client, cache, group
        self._seen = cache.seen(group.key)
        self._pairs = ThreadPoolExecutor(_AT_ONCE)
        self.notice: str | None = None

    def swap(self, nodes: Sequence[NodeSwap]) -> bool:
        """False if some of it has to be tried again."""
        with self._pairs, ThreadPoolExecutor(_AT_ONCE) as workers:
            return all(list(workers.map(self._swap_on_node, nodes)))

    def fence(self, fence: Object) -> Pod | None:
        try:
            stored = self._client.create(PODS, self._group.namespace, owned_by(self._group, fence))
        except ApiError as error:
            if error.status == 409:  # Another process is at work on that node.
                self._cache.refresh(self._group.key)
            else:
                self._fall_back(f"A fence was refused ({error})")
            return None
        self._cache.pods.note(stored)
        return Pod.read(stored)

    def _swap_on_node(self, swap: NodeSwap) -> bool:
        fence: Pod | None
        if not self._is_schedulable(swap):
            for held in filter(None, (held for held, _ in swap.pairs)):
                self._delete(held)
            if isinstance(swap.fence, Pod):
                self._delete(swap.fence)
            return True
        if isinstance(swap.fence, Pod):
            fence, began = swap.fence, swap.fence.accepted or swap.fence.created
        elif fence := self.fence(swap.fence):
            began = self._client.now()
        else:
            return False

        def replace(number: int) -> bool:
            held, heir = swap.pairs[number]
            is_late = number and held and self._client.now() > began + fences.WORK
            return bool(is_late) or self._replace(held, heir, swap.node, began)

        done = all(list(self._pairs.map(replace, range(len(swap.pairs)))))
        # Else the next step binds what is owed. Another's fence is lifted once that one is done.
        if done and fence is not swap.fence:
            self._delete(fence)
        return done

    def _replace(self, held: Pod | None, heir: Pod | str, node: str, began: float) -> bool:
        if held and not self._delete(held):
            return True  # Its room was free before the fence stood, so it may be taken.
        left = began + fences.LIFETIME - self._client.now() - (_MARGIN if held else 0)
        if left <= 0:
            return False
        try:
            if isinstance(heir, Pod):
                self._bind(heir, node, left)
            else:
                pod = owned_by(self._group, self._group.record.placeholder_pod, heir)
                pod["spec"]["nodeName"] = node
                self._cache.pods.note(self._client.create(PODS, self._group.namespace, pod))
        except UnreachableError:
            return False
        except ApiError as error:
            if isinstance(heir, str):  # A quota counts the old placeholder for a moment longer.
                return False
            self._fall_back(f"An executor's binding was refused ({error})")
        return True

    def _bind(self, executor: Pod, node: str, seconds: float) -> None:
        try:
            self._client.bind(executor.namespace, executor.name, executor.uid, node, seconds)
        except ApiError as error:
            if error.status not in (404, 409):  # It has gone, or Volcano has bound it elsewhere.
                raise
        self._seen.bound[executor.uid] = node

    def _delete(self, pod: Pod) -> bool:
        """Whether it held its room until now."""
        last = self._client.delete(PODS, pod.namespace, pod.name, uid=pod.uid, grace=0)
        self._cache.pods.forget(pod.uid)
        status = (last or {}).get("status")
        ended = isinstance(status, dict) and status.get("phase") in ("Failed", "Succeeded")
        return last is not None and not ended

    def _is_schedulable(self, swap: NodeSwap) -> bool:
        listed = self._client.list_if_allowed(NODES, None, fields=f"metadata.name={swap.node}")
        if not listed:
            return listed is None
        node = Node.read(listed[0])
        pods = filter(None, (heir if isinstance(heir, Pod) else held for held, heir in swap.pairs))
        return not any(each.obstacle(node) for each in {pod.placement for pod in pods})

    def _fall_back(self, cause: str) -> None:
        self._seen.handover = Handover.RELEASE
        self.notice = f"{cause}, so other pods can take the executors' room during the handover."
