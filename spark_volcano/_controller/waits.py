"""Why a job waits, from the cache alone. `explain` asks the cluster, and has the figures."""

from spark_volcano._protocol import line
from spark_volcano._protocol.snapshot import Place
from spark_volcano._protocol.starting import start_trouble
from spark_volcano._protocol.state import Group, Stage
from spark_volcano._protocol.view import View

CAUSES = {
    "quota": "The namespace's ResourceQuota has no room for the gang.",
    "queue-full": "Its queue's capability has no room for the gang.",
    "line": "Other gangs go first.",
    "gated": "A scheduling gate holds one of its pods.",
    "no-room": "The nodes have no room for the gang.",
    "fair-share": "The gang needs more than is left of its queue's share.",
    "scheduler": "There seems to be room, and Volcano has yet to bind the gang.",
    "image": "One of its pods cannot start.",
    "extra-pods": "It has started, and executors that it needs wait for room.",
}
"""The words are those of `explain`."""


def cause_of(view: View, group: Group) -> str | None:
    if group.stage is Stage.QUOTA:
        return "quota"
    if any(map(start_trouble, view.pods)):
        return "image"
    if group.stage in (Stage.STARTING, Stage.RUNNING):
        return "extra-pods" if line.is_below_floor(view, group) else None
    if group.stage is not Stage.QUEUED:
        return None
    place = (view.line or {}).get(group.key) or Place()
    if place.is_capped:
        return "queue-full"
    if group.is_hidden:
        return "line"
    if any(map(line.foreign_gate, view.pods)):
        return "gated"
    if not place.fits_since or any(line.blames_nodes(pod.verdict.message) for pod in view.pods):
        return "no-room"
    return "fair-share" if line.held_back_pods(view, group) else "scheduler"
