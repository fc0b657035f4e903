"""How a kubelet reports a pod's life. Each function takes a pod and returns its next status."""

import copy
from datetime import datetime, timezone

from integration.cluster.admin import Object

UNPULLABLE = "missing"
"""An image whose name starts with this is never pulled."""

HELD = "held"
"""With such an image a container is being created, and an init container runs, until released."""

TERMINATED_BY_SIGTERM = 143
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


def is_finished(pod: Object) -> bool:
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def deadline(pod: Object) -> float | None:
    """When `activeDeadlineSeconds` ends the pod, in seconds since the epoch."""
    seconds, start = pod["spec"].get("activeDeadlineSeconds"), pod["status"].get("startTime")
    if not seconds or not start or is_finished(pod):
        return None
    since = datetime.strptime(start, _TIME_FORMAT).replace(tzinfo=timezone.utc)
    return since.timestamp() + int(seconds)


def started(pod: Object, *, mounted: bool = True, released: bool = False) -> Object:
    """Init containers have run and the others are running, as far as images and volumes allow."""

    def is_held(container: Object) -> bool:
        return not released and container["image"].startswith(HELD)

    inits: list[Object] = []
    blocked = ""
    if not mounted:
        blocked = "PodInitializing" if pod["spec"].get("initContainers") else "ContainerCreating"
    for container in pod["spec"].get("initContainers", []):
        entry = _start(pod, container, blocked)
        if "waiting" in entry["state"] or is_held(container):
            blocked, entry["ready"] = "PodInitializing", False
        elif container.get("restartPolicy") != "Always":
            _terminate(entry, 0)
        inits.append(entry)
    status = {
        "startTime": pod["status"].get("startTime") or _now(),
        "initContainerStatuses": inits,
        "containerStatuses": [
            _start(pod, each, blocked or ("ContainerCreating" if is_held(each) else ""))
            for each in pod["spec"]["containers"]
        ],
    }
    return _settle(status)


def rejected(reason: str, message: str) -> Object:
    """No container was ever made, so none has a status."""
    return {"phase": "Failed", "reason": reason, "message": message, "startTime": _now()}


def container_ended(pod: Object, name: str, code: int, reason: str = "") -> Object:
    """One container exits. The restart policy decides whether it starts again."""
    status = copy.deepcopy(pod["status"])
    running = {entry["name"]: entry for entry in _entries(status) if "running" in entry["state"]}
    if name not in running:
        raise ValueError(f"{pod['metadata']['name']} runs {sorted(running)}, not {name}")
    entry = running[name]
    _terminate(entry, code, reason)
    policy = pod["spec"]["restartPolicy"] if entry in status["containerStatuses"] else "Always"
    if policy == "Always" or (policy == "OnFailure" and code):
        entry.update(lastState=entry["state"], state={"running": {"startedAt": _now()}})
        entry.update(restartCount=entry["restartCount"] + 1, ready=True, started=True)
    return _settle(status)


def killed(pod: Object, code: int = TERMINATED_BY_SIGTERM, **fields: str) -> Object:
    """The kubelet stops every container. `fields` are the pod's `reason` and `message`."""
    status = copy.deepcopy(pod["status"])
    for entry in _entries(status):
        if "running" in entry["state"]:
            _terminate(entry, code)
        elif "waiting" in entry["state"]:
            _terminate(entry, 137, "ContainerStatusUnknown")
    return {**_settle(status), "phase": "Failed", **fields}


def expired(pod: Object) -> Object:
    return killed(pod, reason="DeadlineExceeded", message="The pod outlived its deadline")


def evicted(pod: Object, message: str) -> Object:
    status = killed(pod, 137, reason="Evicted", message=message)
    disruption = _condition("DisruptionTarget", True)
    status["conditions"].append({**disruption, "reason": "TerminationByKubelet"})
    return status


def _start(pod: Object, container: Object, blocked: str) -> Object:
    name, image = container["name"], container["image"]
    entry = {"name": name, "image": image, "imageID": "", "restartCount": 0}
    if blocked:
        waiting = {"reason": blocked}
    elif image.startswith(UNPULLABLE):
        waiting = {"reason": "ImagePullBackOff", "message": f'Back-off pulling image "{image}"'}
    else:
        entry["containerID"] = f"simulated://{pod['metadata']['uid']}-{name}"
        return {
            **entry,
            "ready": True,
            "started": True,
            "state": {"running": {"startedAt": _now()}},
        }
    return {**entry, "ready": False, "started": False, "state": {"waiting": waiting}}


def _terminate(entry: Object, code: int, reason: str = "") -> None:
    terminated = {
        "exitCode": code,
        "reason": reason or ("Error" if code else "Completed"),
        "startedAt": entry["state"].get("running", {}).get("startedAt"),
        "finishedAt": _now(),
    }
    entry.update(state={"terminated": terminated}, ready=False, started=False)


def _settle(status: Object) -> Object:
    """Derives the phase and the conditions from the containers' states."""
    states = [entry["state"] for entry in status.get("containerStatuses", [])]
    inits = status.get("initContainerStatuses", [])
    if any("waiting" in state for state in states):
        phase = "Pending"
    elif any("running" in state for state in states):
        phase = "Running"
    else:
        phase = "Failed" if any(s["terminated"]["exitCode"] for s in states) else "Succeeded"
        for sidecar in inits:
            if "running" in sidecar["state"]:
                _terminate(sidecar, TERMINATED_BY_SIGTERM)
    ready = phase == "Running" and all("running" in state for state in states)
    initialized = all(entry["ready"] or "terminated" in entry["state"] for entry in inits)
    conditions = [
        _condition("Initialized", initialized),
        _condition("ContainersReady", ready),
        _condition("Ready", ready),
    ]
    return {**status, "phase": phase, "conditions": conditions}


def _entries(status: Object) -> list[Object]:
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]


def _condition(kind: str, holds: bool) -> Object:
    return {"type": kind, "status": str(holds), "lastTransitionTime": _now()}


def _now() -> str:
    return datetime.now(timezone.utc).strftime(_TIME_FORMAT)
