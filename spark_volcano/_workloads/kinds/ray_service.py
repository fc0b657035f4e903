"""RayService: KubeRay makes a RayCluster of `rayClusterConfig`, and a new one for each upgrade."""

from dataclasses import replace

from spark_volcano._workloads.fields import Document
from spark_volcano._workloads.kinds import ray
from spark_volcano._workloads.model import Conversion, Gang, Kind


def convert(service: Document, conversion: Conversion) -> Gang:
    gang = ray.convert(service, conversion)  # The cluster gets the service's labels.
    if gang.writer == "operator":
        return replace(gang, naming="cluster")
    conversion.notice(
        service,
        "an upgrade's new cluster joins this group while the old one fills it, so its pods start "
        "one by one. With KubeRay's Volcano integration on, each cluster is a gang of its own.",
    )
    return gang


KINDS = [Kind(ray.API_GROUP, ray.VERSIONS, "RayService", convert)]
