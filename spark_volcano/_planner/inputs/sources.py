"""Read the user's own templates."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from spark_volcano._core.marks import Object
from spark_volcano._core.podgroup import API_VERSION
from spark_volcano._errors import InputError
from spark_volcano._planner.inputs import shapes
from spark_volcano._planner.inputs.conf import Conf
from spark_volcano._text.documents import load_with_origins, read_bytes

GROUP_FILE_KEY = "spark.kubernetes.scheduler.volcano.podGroupTemplateFile"
GROUP_JSON_KEY = "spark.kubernetes.scheduler.volcano.podGroupTemplateJson"

_KINDS = {"Pod": ("v1", shapes.POD), "PodGroup": (API_VERSION, shapes.POD_GROUP)}
_SET_BY_THE_SERVER = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")


def template_key(role: str) -> str:
    return f"spark.kubernetes.{role}.podTemplateFile"


def read_pod_template(conf: Conf, role: str) -> Object:
    return conf.get(template_key(role), lambda uri: _read(uri, "Pod")) or {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {},
        "spec": {},
    }


def read_group_template(conf: Conf, notices: list[str]) -> Object:
    if GROUP_FILE_KEY in conf:
        if GROUP_JSON_KEY in conf:
            notices.append(f"{GROUP_FILE_KEY} wins over {GROUP_JSON_KEY}, as in Spark.")
        return conf.get_or(GROUP_FILE_KEY, lambda uri: _read(uri, "PodGroup"), {})
    return conf.get_or(GROUP_JSON_KEY, lambda text: _load(text, "line", "PodGroup"), {})


def local_path(uri: str) -> Path:
    scheme = re.match(r"([A-Za-z][A-Za-z0-9+.-]*):/", uri)
    if not uri:
        raise ValueError("the path is empty. Name a file, or remove the key.")
    if not scheme:
        return Path(uri)
    if scheme[1] not in ("file", "local"):
        raise ValueError(
            f"templates are not read over {scheme[1]}. Download the file and name its local path."
        )
    return Path(unquote(urlsplit(uri).path))


def _read(uri: str, kind: str) -> Object:
    path = local_path(uri)
    return _load(read_bytes(path), str(path), kind)


def _load(text: bytes | str, source: str, kind: str) -> Object:
    api_version, shape = _KINDS[kind]
    documents, origins = load_with_origins(text, source)
    if len(documents) != 1:
        raise InputError(f"it holds {len(documents)} objects. A template is exactly one {kind}.")
    (template,) = documents
    for field, wanted in (("kind", kind), ("apiVersion", api_version)):
        if template.get(field, wanted) != wanted:
            raise InputError(
                f"{origins.where(template, field)}: {field} is {template[field] or ''!r}. "
                f"This template must be a {kind} of {api_version}."
            )
    shapes.conform(template, shape, origins)
    if kind == "Pod" and "spec" not in template:
        raise InputError("the Pod has no spec, which Spark requires. Add one, even `spec: {}`.")
    metadata = template.get("metadata", {})
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {
            key: value for key, value in metadata.items() if key not in _SET_BY_THE_SERVER
        },
        "spec": template.get("spec", {}),
    }
