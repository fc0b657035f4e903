"""Kubeflow's spark-operator for one namespace: its controller and its webhook.

The webhook listens on every interface, so the caller must be in a private network.
"""

import base64
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from integration import install
from integration.cluster.admin import Admin, ApiError, Object, read_objects
from integration.cluster.control_plane import LOOPBACK, free_ports
from integration.cluster.namespace import Namespace
from integration.cluster.program import Program, flags
from integration.operators import modules

NAME = "spark-operator"
API_VERSION = "sparkoperator.k8s.io/v1beta2"
_ITS_PODS = {"matchLabels": {"sparkoperator.k8s.io/launched-by-spark-operator": "true"}}
"""As in its Helm chart."""


def install_crds(admin: Admin) -> None:
    admin.install_crds(*modules.crds(NAME)[0].parent.glob("*.yaml"))


def application(name: str, spec: Object) -> Object:
    header = {"apiVersion": API_VERSION, "kind": "SparkApplication"}
    return header | {"metadata": {"name": name}, "spec": spec}


def state_of(app: Object | None) -> str | None:
    return (app or {}).get("status", {}).get("applicationState", {}).get("state")


@contextmanager
def running(namespace: Namespace, directory: Path, spark: Mapping[str, str]) -> Iterator[Program]:
    """`spark` is the environment of its spark-submit."""
    server = urlsplit(namespace.server)
    env = {
        **spark,
        "KUBECONFIG": str(namespace.admin_kubeconfig),
        "KUBERNETES_SERVICE_HOST": str(server.hostname),
        "KUBERNETES_SERVICE_PORT": str(server.port or 443),
    }
    options = {"namespaces": namespace.name, "health-probe-bind-address": 0, "kube-api-qps": 100}
    own = {"enable-batch-scheduler": "true", "enable-ui-service": "false"}
    log = directory / f"{NAME}.log"
    controller = Program(
        log,
        [modules.program(NAME), "controller", "start", *flags(options | own)],
        lambda: "Starting workers" in log.read_text(errors="replace"),
        env,
    )
    with ExitStack() as stack:
        stack.callback(controller.stop)
        controller.launch()
        stack.enter_context(_webhook(namespace, directory, options, env))
        controller.start()
        yield controller


@contextmanager
def _webhook(
    namespace: Namespace, directory: Path, options: Object, env: Mapping[str, str]
) -> Iterator[None]:
    # Told that cert-manager runs, it serves the certificate of a Secret and registers nothing.
    certificate, key = directory / "webhook.crt", directory / "webhook.key"
    named = ["-subj", "/CN=webhook", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
    for words in (
        ["genrsa", "-traditional", "-out", key, "2048"],  # It reads PKCS #1 only.
        ["req", "-x509", "-key", key, *named, "-out", certificate],
    ):
        subprocess.run(["openssl", *words], check=True, capture_output=True)
    files = {"ca.crt": certificate, "tls.crt": certificate, "tls.key": key}
    data = {name: base64.b64encode(path.read_bytes()).decode() for name, path in files.items()}
    namespace.apply(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": NAME}, "data": data}
    )
    [port] = free_ports(1)
    options = options | {
        "enable-cert-manager": "true",
        "webhook-secret-name": NAME,
        "webhook-secret-namespace": namespace.name,
        "webhook-cert-dir": directory / "serving",
        "webhook-port": port,
    }
    program = Program(
        directory / f"{NAME}-webhook.log",
        [modules.program(NAME), "webhook", "start", *flags(options)],
        lambda: _sets_defaults(namespace),
        env,
    )
    with ExitStack() as stack:
        stack.callback(program.stop)
        for each in read_objects(modules.webhooks(NAME)):
            each["metadata"]["name"] = namespace.name
            for webhook in each["webhooks"]:
                url = f"https://{LOOPBACK}:{port}{webhook['clientConfig']['service']['path']}"
                webhook["clientConfig"] = {"url": url, "caBundle": data["ca.crt"]}
                if webhook["rules"][0]["resources"] == ["pods"]:
                    webhook["objectSelector"] = _ITS_PODS
            namespace.create(each)
            stack.callback(namespace.delete, f"{each['apiVersion']}/{each['kind']}", namespace.name)
        program.start()
        yield


def _sets_defaults(namespace: Namespace) -> bool:
    spec = {"type": "Scala", "sparkVersion": "4.0.0", "mainApplicationFile": "local:///probe.jar"}
    probe = application("probe", spec | {"driver": {}, "executor": {}})
    try:
        return "cores" in namespace.create(probe, dryRun="All")["spec"]["driver"]
    except ApiError:
        return False


if __name__ == "__main__":
    try:
        modules.program(NAME)
        modules.crds(NAME)
    except install.SetupError as error:
        sys.exit(str(error))
