"""What `status` reports. The keys are those of its JSON."""

from spark_volcano._core import marks
from spark_volcano._core.marks import Object
from spark_volcano._core.quantity import format_resources
from spark_volcano._diagnosis import queues
from spark_volcano._kube.client import Client
from spark_volcano._kube.resources import QUEUES
from spark_volcano._operations.census import take_census
from spark_volcano._protocol import pod_state
from spark_volcano._protocol.record import Group
from spark_volcano._protocol.view import View


def read_status(client: Client, namespace: str | None) -> Object:
    """`queues` is None for a user who may not list them."""
    census = take_census(client, namespace)
    listed = client.list_if_allowed(QUEUES, None)
    return {
        "jobs": [_job(group, census.view(key)) for key, group in census.groups.items()],
        "queues": None if listed is None else [_queue(each) for each in listed],
    }


def _job(group: Group, view: View) -> Object:
    record = group.record
    bound = [pod for pod in view.pods if pod_state.is_live(pod) and pod_state.is_bound(pod)]
    return {
        "name": group.name,
        "namespace": group.stored["metadata"]["namespace"],
        "app": record.app,
        "queue": group.queue,
        "phase": "ended" if view.ended else group.stage.value,
        "gang": {
            "driver": record.cluster_mode,
            "executors": record.executors,
            "resources": record.min_resources,
        },
        "podsBound": len(bound),
        "placeholdersBound": sum(pod_state.role(pod) == marks.PLACEHOLDER for pod in bound),
        "waitedSeconds": round(group.time_waited(view.now), 1),
        "driverPod": pod_state.name(view.driver) if view.driver else None,
    }


def _queue(queue: Object) -> Object:
    return {
        "name": queue["metadata"]["name"],
        "state": queues.state(queue),
        "allocated": format_resources(queues.allocated(queue)),
        "capability": format_resources(queues.capability(queue)),
    }
