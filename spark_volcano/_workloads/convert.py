"""Manifests in, manifests out: find the workloads and hand each to the module of its kind."""

import os

from spark_volcano._core.names import is_dns_label, is_dns_subdomain
from spark_volcano._errors import InputError
from spark_volcano._text.spelling import is_misspelling
from spark_volcano._workloads import groups
from spark_volcano._workloads.fields import Document
from spark_volcano._workloads.kinds import mpi, ray, spark_application, trainer, volcano_job
from spark_volcano._workloads.model import Cluster, Conversion, Kind, Options

KINDS = [*ray.KINDS, *mpi.KINDS, *trainer.KINDS, *volcano_job.KINDS, *spark_application.KINDS]
SUPPORTED = "RayCluster, RayJob, MPIJob, TrainJob, Volcano Job and SparkApplication"
MAX_DOCUMENTS = 5_000

_COMPANIONS = (
    (groups.API_GROUP, "PodGroup"),
    (trainer.API_GROUP, "TrainingRuntime"),
    (trainer.API_GROUP, "ClusterTrainingRuntime"),
)
_CLUSTER_WIDE = {"Namespace", "Queue", "PriorityClass", "PersistentVolume", "StorageClass"}
_RELATIVES = {"RayService", "RayCronJob", "ScheduledSparkApplication", "PyTorchJob", "ElasticJob"}


def convert(
    documents: list[Document], options: Options, cluster: Cluster | None = None
) -> Conversion:
    """Edits the documents in place, and adds the groups and runtimes that they need."""
    if len(documents) > MAX_DOCUMENTS:
        raise InputError(f"The input has more than {MAX_DOCUMENTS:,} objects. Give gang fewer.")
    conversion = Conversion(list(documents), options, cluster)
    seen: dict[tuple[str, str, str | None, str], Document] = {}
    for each in documents:
        each["kind"].required("Every document must be a Kubernetes object.").text()
        each["apiVersion"].required().text()
        _set_namespace(each, options.namespace)
        first = seen.setdefault((each.api_group, each.kind, each.namespace, each.name), each)
        if each.name and first is not each:
            if first.body != each.body:
                raise each.error(f"it is also at {first.where(())}, and differs. Keep one.")
            conversion.documents.remove(each)
        if each.kind in _RELATIVES:
            conversion.notice(each, "this kind gets no gang, and passes through.")

    workloads = [(each, kind) for each in conversion.documents if (kind := _kind_of(each))]
    guests = {each: why for each, _ in workloads if (why := ray.why_no_gang(each))}
    workloads = [(each, kind) for each, kind in workloads if each not in guests]
    if guests and not workloads:
        raise InputError(next(iter(guests.values())))
    conversion.notices += guests.values()
    _check_fit(workloads, conversion)
    takers: dict[tuple[str | None, str], Document] = {}
    for workload, kind in workloads:
        _settle_name(workload, conversion)
        gang = kind.convert(workload, conversion)
        conversion.gangs.append(gang)
        name = gang.group["metadata"]["name"]
        is_final = workload.kind != "Job"  # Volcano adds the job's UID.
        other = takers.setdefault((workload.namespace, name), workload) if is_final else workload
        if other is not workload:
            raise workload.error(f"it would share the group {name} with {other.title}. Rename one.")
    conversion.problems = list(dict.fromkeys(conversion.problems))
    conversion.notices = list(dict.fromkeys(conversion.notices))
    return conversion


def _kind_of(document: Document) -> Kind | None:
    for api_group, name in (*((each.api_group, each.name) for each in KINDS), *_COMPANIONS):
        if api_group == document.api_group and is_misspelling(document.kind, name):
            raise document["kind"].error(f"there is no such kind. Write {name}.")
    for kind in (each for each in KINDS if each.name == document.kind):
        expected = f"{kind.api_group}/{kind.versions[0]}"
        if document.api_group == kind.api_group:
            if document.body["apiVersion"].rpartition("/")[2] not in kind.versions:
                raise document["apiVersion"].error(f"only {expected} is supported. Convert it.")
            return kind
        if kind.name != "Job" or document["spec"].entry("tasks").present:
            raise document["apiVersion"].error(f"this is not its API. Write {expected}.")
    return None


def _check_fit(workloads: list[tuple[Document, Kind]], conversion: Conversion) -> None:
    if not workloads:
        found = ", ".join(f"{each.title} ({each.where(())})" for each in conversion.documents[:5])
        raise InputError(
            f"No supported kind in the input, which holds {found}. "
            f"Add the workload with -f: gang takes {SUPPORTED}."
        )
    kinds, options = {kind.name for _, kind in workloads}, conversion.options
    if options.dlrover and "Job" not in kinds:
        raise InputError("--dlrover is for a Volcano Job, and the input has none. Leave it out.")
    if options.move_scheduling_policy and "MPIJob" not in kinds:
        raise InputError("--move-scheduling-policy is for an MPIJob, and the input has none.")


def _settle_name(workload: Document, conversion: Conversion) -> None:
    metadata = workload["metadata"].required()
    if not workload.name and (prefix := metadata["generateName"].text()):
        # Pods name their group in advance, and `kubectl apply` takes no generateName.
        metadata["name"].set(prefix + os.urandom(3).hex()[:5])
        conversion.notice(metadata["generateName"], "a gang needs a name, so one is made now.")
        metadata["generateName"].remove()
    metadata["name"].required()
    if not is_dns_subdomain(workload.name):
        raise metadata["name"].error("this is not a valid name. Use a-z, 0-9 and '-'.")
    if workload.namespace and not is_dns_label(workload.namespace):
        raise metadata["namespace"].error("this is not a valid name. Use a-z, 0-9 and '-'.")


def _set_namespace(document: Document, namespace: str | None) -> None:
    """As `kubectl -n` does. The API server drops a namespace from a cluster-wide object."""
    if not namespace or document.kind in _CLUSTER_WIDE or document.kind.startswith("Cluster"):
        return
    place = document["metadata"]["namespace"]
    if document.namespace not in (None, namespace):
        raise place.error(f"this is not {namespace}, which --namespace gives. Leave one out.")
    place.set(namespace)
