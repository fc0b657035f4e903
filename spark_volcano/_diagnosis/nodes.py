"""Which nodes a gang could use if they were empty. It explains; the scheduler decides."""

from collections import Counter
from collections.abc import Iterable, Sequence

from spark_volcano._core.placement import Node, Placement
from spark_volcano._core.quantity import Resources, add, describe, only, short_of


def misfit(pods: Iterable[Placement], total: Resources, nodes: Sequence[Node]) -> str | None:
    """Why a gang of such pods, `total` in all, cannot fit these nodes even when they are empty."""
    if not nodes:
        return "the cluster has no nodes"
    usable: dict[str, Node] = {}
    excluded: Counter[str] = Counter()
    for pod in dict.fromkeys(pods):
        obstacles = [(node, pod.obstacle(node)) for node in nodes]
        counts = Counter(obstacle for _, obstacle in obstacles if obstacle)
        if counts.total() == len(nodes):
            return f"no node fits a pod of {describe(pod.requests)}: {_tally(counts)}"
        usable |= {node.name: node for node, obstacle in obstacles if not obstacle}
        excluded |= counts
    room = add(*(node.allocatable for node in usable.values()))
    if usable and (short := short_of(total, room)):
        return (
            f"the nodes that it can use ({len(usable)} of {len(nodes)}) have "
            f"{describe(only(room, short))} in all, and it needs {describe(only(total, short))}"
            + (f"; of the others, {_tally(excluded)}" if len(usable) < len(nodes) else "")
        )
    return None


def exclusions(pod: Placement, nodes: Sequence[Node]) -> str:
    """The nodes that the pod can never use, counted by cause."""
    return _tally(Counter(filter(None, map(pod.obstacle, nodes))))


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {obstacle}" for obstacle, count in counts.most_common(5))
