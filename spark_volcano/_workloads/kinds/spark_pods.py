"""The pods of a SparkApplication: spark-operator's spark-submit command, given to our planner."""

import copy
import re
import tempfile
from pathlib import Path

from spark_volcano._core.marks import DRIVER, EXECUTOR, Object
from spark_volcano._errors import InputError
from spark_volcano._planner.build import plan_job
from spark_volcano._planner.inputs import keys, values
from spark_volcano._planner.inputs.job import read_job
from spark_volcano._planner.inputs.sources import template_key
from spark_volcano._planner.model import JobPlan
from spark_volcano._text.documents import dump_documents
from spark_volcano._workloads.fields import Document, Field
from spark_volcano._workloads.model import Conversion, Role
from spark_volcano._workloads.templates import check_container, check_pod

_CONTAINER = "spark-kubernetes-{}"
_HONOURED = (keys.QUEUE, keys.PRIORITY_CLASS, keys.MIN_EXECUTORS, keys.SPARK_VERSION)
_ROLE_KEYS = {
    "cores": "spark.{}.cores",
    "coreRequest": "spark.kubernetes.{}.request.cores",
    "coreLimit": "spark.kubernetes.{}.limit.cores",
    "memory": "spark.{}.memory",
    "memoryOverhead": "spark.{}.memoryOverhead",
}
_COUNTS = ("cores", "instances", "initialExecutors", "minExecutors", "maxExecutors")
_EXTENSIONS = {"Scala": "jar", "Java": "jar", "Python": "py", "R": "R"}


def spark_roles(app: Document, conversion: Conversion) -> list[Role]:
    """The driver, in cluster mode, and the executors that it asks for at once."""
    spec = app["spec"]
    for role in (DRIVER, EXECUTOR):
        if spec[role]["resources"].present:
            raise spec[role]["resources"].error("there is no such field. Set cores and memory.")
    plan = _plan(app, conversion)
    for notice in plan.notices:
        conversion.notice(app, notice)
    planned = [(DRIVER, plan.driver_pod, 1), (EXECUTOR, plan.executor_pod, plan.executors)]
    return [
        Role(role, _mutated(pod["spec"], spec, role, conversion), count, count)
        for role, pod, count in planned
        if pod
    ]


def _plan(app: Document, conversion: Conversion) -> JobPlan:
    spec, sources = app["spec"], _sources(app["spec"], conversion)
    conf = {key: _as_text(field) for key, field in sources.items()}
    conf.setdefault(keys.SPARK_VERSION.name, _version(spec["sparkVersion"], conversion))
    if conf.get("spark.dynamicAllocation.enabled", "").lower() != "true":
        conf.setdefault("spark.executor.instances", "1")  # The operator's default; Spark's is 2.
    # Spark tells the language from the file's name. `type` stands in where there is no file.
    extension = _EXTENSIONS[spec["type"].choice(list(_EXTENSIONS))]
    main = spec["mainApplicationFile"].text() or f"local:///main.{extension}"
    mode = spec["mode"].choice(("cluster", "client"))

    # As an empty Spark home, the directory also keeps this machine's spark-defaults.conf out.
    with tempfile.TemporaryDirectory() as directory:
        for role in (DRIVER, EXECUTOR):
            if (template := spec[role]["template"]).present:
                check_pod(template, conversion)
                path = Path(directory, f"{role}.yaml")
                path.write_text(dump_documents([{"spec": _without_scheduler(template["spec"])}]))
                conf[template_key(role)] = str(path)
                conf[f"spark.kubernetes.{role}.podTemplateContainerName"] = _CONTAINER.format(role)
                sources[template_key(role)] = template
        settings = [word for pair in conf.items() for word in ("--conf", "=".join(pair))]
        try:
            job = read_job(["--deploy-mode", mode, *settings, main], {"SPARK_HOME": directory})
            return plan_job(job)
        except InputError as error:
            key = next((key for key in sources if re.match(f"{re.escape(key)}\\b", str(error))), "")
            message = re.sub(f"{re.escape(directory)}\\S* ", "", str(error))
            raise sources.get(key, spec).error(message) from None


def _sources(spec: Field, conversion: Conversion) -> dict[str, Field]:
    """The field behind each Spark key. As on the operator's command line, the last one wins."""
    given = {key: spec["sparkConf"].entry(key) for key in spec["sparkConf"].mapping()}
    for key, field in list(given.items()):
        if key.startswith(keys.PREFIX) and key not in (each.name for each in _HONOURED):
            raise field.error("only spark-volcano submit acts on this key. Remove it.")
        if key.endswith(".pod.featureSteps") and "VolcanoFeatureStep" in _as_text(field):
            raise field.error("with this step Spark writes a second group. Remove it.")
        if key.endswith((".scheduler.name", ".podGroupTemplateFile")):
            del given[key]
        elif key.endswith(".podTemplateFile"):
            conversion.notice(field, "this file is not read, so it is not sized. Use template.")
            del given[key]
    fields = {"spark.kubernetes.memoryOverheadFactor": spec["memoryOverheadFactor"], **given}
    typed = {"spark.executor.instances": spec[EXECUTOR]["instances"]}
    for role in (DRIVER, EXECUTOR):
        typed |= {key.format(role): spec[role][name] for name, key in _ROLE_KEYS.items()}
    if (dynamic := spec["dynamicAllocation"])["enabled"].flag():
        for name in ("enabled", "initialExecutors", "minExecutors", "maxExecutors"):
            typed[f"spark.dynamicAllocation.{name}"] = dynamic[name]
    return {key: field for each in (fields, typed) for key, field in each.items() if field.present}


def _as_text(field: Field) -> str:
    if isinstance(field.value, dict | list):
        raise field.error("this must be a single value. Check the indentation.")
    if field.keys[-1] in _COUNTS:
        return str(field.count())
    text = str(field.value).lower() if isinstance(field.value, bool) else str(field.value)
    if field.keys[-1] != "enabled":
        field.set(text)  # The CRD takes the rest only as text, though people leave out the quotes.
    return text


def _version(field: Field, conversion: Conversion) -> str:
    match = re.match(r"v?([0-9]{1,2})\.([0-9]{1,2})", field.text() or "")
    version = (int(match[1]), int(match[2])) if match else None
    used = max(version, values.OLDEST_SPARK) if version else values.NEWEST_SPARK
    if used != version:
        conversion.notice(field, f"the pods are sized by the rules of Spark {used[0]}.{used[1]}.")
    return f"{used[0]}.{used[1]}"


def _without_scheduler(pod: Field) -> Object:
    return {key: value for key, value in pod.mapping().items() if key != "schedulerName"}


def _mutated(planned: Object, spec: Field, role: str, conversion: Conversion) -> Object:
    """What the operator's webhook adds to a pod once Spark has made it."""
    pod, own = copy.deepcopy(planned), spec[role]
    gpu, quantity = own["gpu"]["name"].text(), own["gpu"]["quantity"].count()
    if gpu and quantity:
        resources = pod["containers"][-1]["resources"]  # Spark puts its own container last.
        resources.setdefault("limits", {})[gpu] = quantity
    for source, target in (("sidecars", "containers"), ("initContainers", "initContainers")):
        for container in own[source]:
            check_container(container, conversion)
            if container["name"].value not in (each.get("name") for each in pod.get(target, [])):
                pod.setdefault(target, []).append(container.value)
    selector = spec["nodeSelector"].mapping() | own["nodeSelector"].mapping()
    pod["nodeSelector"] = (pod.get("nodeSelector") or {}) | selector
    pod["tolerations"] = [*pod.get("tolerations", []), *(t.mapping() for t in own["tolerations"])]
    for source, target in (
        ("affinity", "affinity"),
        ("priorityClassName", "priorityClassName"),
        ("serviceAccount", "serviceAccountName"),
    ):
        if own[source].value:
            pod[target] = own[source].value
    return pod
