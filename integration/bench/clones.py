"""Copies of a live job's objects under other names: many jobs, without as many submissions."""

import json
import secrets
from dataclasses import dataclass

from integration.cluster.admin import Object
from integration.cluster.namespace import Namespace
from integration.standin.jobs import Job
from integration.standin.spark_submit import SCRIPT

_SET_BY_THE_SERVER = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields")


@dataclass(frozen=True)
class Clone:
    names: tuple[str, ...]
    """A request that concerns this job has one of them in its path or its body."""
    driver: Object
    executor: Object
    """One that its driver could create."""


class Original:
    def __init__(self, job: Job) -> None:
        driver = job.driver()
        metadata = driver["metadata"]
        stem = metadata["name"].removesuffix("-driver")
        self._names = job.name, stem, metadata["labels"]["spark-app-selector"]
        self._driver_uid = metadata["uid"]
        owner = {"apiVersion": "v1", "kind": "Pod", "name": metadata["name"], "controller": True}
        self._executor = json.loads(metadata["annotations"][SCRIPT])["executor"]
        self._executor["metadata"]["name"] = f"{stem}-exec-1"
        self._executor["metadata"]["ownerReferences"] = [owner | {"uid": metadata["uid"]}]
        pods = [{"apiVersion": "v1", "kind": "Pod"} | pod for pod in job.pods()]
        for pod in pods:
            del pod["status"]
            pod["metadata"].get("annotations", {}).pop(SCRIPT, None)  # No driver is played.
        self._objects = _owners_first([job.group(), *pods])

    def clone(self, namespace: Namespace, node: str) -> Clone:
        """The pods that were bound are put on `node`."""
        suffix = secrets.token_hex(5)
        renames = {name: name[: -len(suffix)] + suffix for name in self._names}
        names = tuple(renames.values())

        def renamed(obj: Object) -> Object:
            text = json.dumps(obj)
            for old, new in renames.items():
                text = text.replace(old, new)
            return json.loads(text)

        created = {}
        for original in self._objects:
            obj, uid = renamed(original), original["metadata"]["uid"]
            for key in _SET_BY_THE_SERVER:
                obj["metadata"].pop(key, None)
            if obj["spec"].get("nodeName"):
                obj["spec"]["nodeName"] = node
            created[uid] = namespace.create(obj)
            renames[uid] = created[uid]["metadata"]["uid"]
        return Clone(names, created[self._driver_uid], renamed(self._executor))


def _owners_first(objects: list[Object]) -> list[Object]:
    """The garbage collector deletes an object whose owner does not exist."""
    by_uid = {obj["metadata"]["uid"]: obj for obj in objects}

    def depth(obj: Object) -> int:
        owners = obj["metadata"].get("ownerReferences", [])
        return 1 + max((depth(by_uid[owner["uid"]]) for owner in owners), default=0)

    return sorted(objects, key=depth)
