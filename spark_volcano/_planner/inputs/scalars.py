"""A template's scalars, typed as Spark types them: by the field, not by the quotes."""

import json
import re

INTEGERS = frozenset(
    """activeDeadlineSeconds containerPort defaultMode deletionGracePeriodSeconds expirationSeconds
    failureThreshold fsGroup generation hostPort initialDelaySeconds lun maxExpirationSeconds
    maxSkew minDomains partition periodSeconds priority runAsGroup runAsUser seconds
    successThreshold supplementalGroups terminationGracePeriodSeconds timeoutSeconds
    tolerationSeconds weight""".split()  # noqa: SIM905
)
BOOLEANS = frozenset(
    """allowPrivilegeEscalation automountServiceAccountToken blockOwnerDeletion chapAuthDiscovery
    chapAuthSession controller enableServiceLinks hostIPC hostNetwork hostPID hostProcess hostUsers
    optional privileged readOnly readOnlyRootFilesystem runAsNonRoot setHostnameAsFQDN
    shareProcessNamespace sslEnabled stdin stdinOnce tty""".split()  # noqa: SIM905
)
_MODE = re.compile(r"(\.items\[\d+\]\.mode|\.defaultMode)$")
# Users choose the keys of these maps, so a key there says nothing of its value's type.
_IN_TEXT_MAP = re.compile(
    r"\.(labels|annotations|matchLabels|nodeSelector|volumeAttributes|flexVolume\.options)\."
)
_TEXT = re.compile(
    r"(?i)(name|key|value|path|id|host|domain|prefix|level|user|group|role|type|revision"
    r"|directory|service|options\.[^[]*)$"
    r"|\.(command|args|values|add|drop|hostnames|nameservers|searches|namespaces|\w+Keys)\[\d+\]$"
)


def typed(value: object, spelling: str | None, path: str) -> object:
    """The scalar at `path`, such as `spec.volumes[0].secret.defaultMode`. Raises ValueError."""
    text = as_text(value, spelling)
    if _IN_TEXT_MAP.search(path):
        return text
    field = re.sub(r"\[\d+\]$", "", path)
    name, is_mode = field.rpartition(".")[2], bool(_MODE.search(path))
    if is_mode or name in INTEGERS or field.endswith((".grpc.port", ".exitCodes.values")):
        return integer(value, text, is_mode=is_mode)
    if name in BOOLEANS:
        return boolean(value, text)
    # A plain 5 or true stays: the field may be a port, or one of a newer Kubernetes.
    is_plain = isinstance(value, int) and text == json.dumps(value)
    return value if is_plain and not _TEXT.search(path) else text


def as_text(value: object, spelling: str | None) -> str:
    """What was typed: `0755`, `no` and `1.10` are not 493, false and 1.1."""
    if spelling is not None:
        return spelling
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def integer(value: object, text: str, *, is_mode: bool = False) -> int:
    """Only in a file's mode does a leading zero mean octal."""
    if is_mode and re.fullmatch(r"0o?[0-7]{1,11}", text):
        return int(text, 8)
    if match := re.fullmatch(r"\s*([-+]?[0-9]{1,19})(\.0*)?\s*", text):
        return int(match[1])
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        return int(value)
    raise ValueError("write a whole number.")


def boolean(value: object, text: str) -> bool:
    if isinstance(value, int):
        return bool(value)
    if text.strip().lower() not in ("true", "false"):
        raise ValueError("write true or false.")
    return text.strip().lower() == "true"
