"""A cluster that already runs Volcano, named by a kubeconfig that is passed on purpose."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from integration import install
from integration.cluster.admin import UNAVAILABLE, Admin, read_objects
from integration.cluster.scratch import Scratch
from integration.cluster.volcano import CLUSTER_CONF
from integration.providers import Cluster


@contextmanager
def provide(directory: Path, kubeconfig: Path, image: str) -> Iterator[Cluster]:
    """Adds the objects of conf/ that the cluster lacks, and later removes only those."""
    install.in_parallel(install.kubernetes, lambda: install.debian(install.BASE_PROGRAMS))
    admin = Admin(kubeconfig.resolve())
    try:
        admin.list("queues.scheduling.volcano.sh")
    except UNAVAILABLE as error:
        raise install.SetupError(
            f"Cannot list Volcano's queues with {kubeconfig}: {error}"
        ) from None
    added = Scratch(admin, directory)
    try:
        for path in CLUSTER_CONF:
            for obj in read_objects(path):
                if not admin.get(f"{obj['apiVersion']}/{obj['kind']}", obj["metadata"]["name"]):
                    added.create(obj)
        yield Cluster(admin, image, "IfNotPresent", os.environ.get("SPARK_LOCAL_IP"))
    finally:
        added.remove()
