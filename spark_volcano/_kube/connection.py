"""From flags, or from Spark's conf, to a client."""

import argparse
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from spark_volcano._errors import InputError
from spark_volcano._gang.names import is_dns_label

if TYPE_CHECKING:
    from spark_volcano._kube.client import Client
    from spark_volcano._kube.credentials import Access


def connect(access: "Access") -> "Client":
    from spark_volcano._kube.client import Client
    from spark_volcano._kube.credentials import Credentials

    return Client(Credentials(access))


def spark_access(
    master: str | None, conf: Mapping[str, str], cluster_mode: bool, env: Mapping[str, str]
) -> "Access":
    """The address and the credentials that Spark itself would use: its keys, then its variables."""
    from spark_volcano._kube.credentials import Access

    prefix = "spark.kubernetes.authenticate." + ("submission." if cluster_mode else "")
    if conf.get(prefix + "oauthToken") and conf.get(prefix + "oauthTokenFile"):
        raise InputError(f"{prefix}oauthToken and {prefix}oauthTokenFile are both set. Keep one.")

    def file(suffix: str, variable: str = "") -> str | None:
        name, given = (prefix + suffix, conf) if conf.get(prefix + suffix) else (variable, env)
        path = given.get(name)
        if path and not Path(path).is_file():
            raise InputError(f"{name}={path}: there is no such file. Correct the path.")
        return path

    trusted = conf.get("spark.kubernetes.trust.certificates", "false").strip().lower() == "true"
    return Access(
        server=server_of(master) if master else None,
        kubeconfig=env.get("KUBECONFIG"),
        context=conf.get("spark.kubernetes.context"),
        token=conf.get(prefix + "oauthToken") or env.get("KUBERNETES_AUTH_TOKEN"),
        token_file=file("oauthTokenFile"),
        ca_file=file("caCertFile", "KUBERNETES_CERTS_CA_FILE"),
        cert_file=file("clientCertFile", "KUBERNETES_CERTS_CLIENT_FILE"),
        key_file=file("clientKeyFile", "KUBERNETES_CERTS_CLIENT_KEY_FILE"),
        skip_verification=trusted if master else None,
    )


def server_of(master: str) -> str:
    address = master.removeprefix("k8s://")
    if address == master or not address:
        raise InputError(
            f"The master {master!r} is not on Kubernetes. Use k8s://https://HOST:PORT."
        )
    return address if "://" in address else f"https://{address}"


def add_cluster_flags(parser: argparse.ArgumentParser) -> None:
    """The flags by which kubectl chooses a cluster."""
    flags = parser.add_argument_group("cluster")
    flags.add_argument("-n", "--namespace", help="the namespace")
    flags.add_argument("--kubeconfig", metavar="FILE", help="default: KUBECONFIG, ~/.kube/config")
    flags.add_argument("--context", help="the kubeconfig's context (default: the current one)")


def check_namespace_flag(flags: argparse.Namespace) -> None:
    if flags.namespace is not None and not is_dns_label(flags.namespace):
        raise InputError(f"--namespace {flags.namespace!r} is not valid. Use a-z, 0-9 and '-'.")


def kubeconfig_flag(flags: argparse.Namespace) -> str | None:
    path: str | None = flags.kubeconfig
    if path and not Path(path).expanduser().is_file():
        raise InputError(f"--kubeconfig {path}: there is no such file. Correct the path.")
    return path or os.environ.get("KUBECONFIG")


def from_flags(flags: argparse.Namespace) -> tuple["Client", str]:
    """A client and a namespace, chosen as kubectl chooses them."""
    from spark_volcano._kube.credentials import Access

    client = connect(Access(kubeconfig=kubeconfig_flag(flags), context=flags.context))
    return client, flags.namespace or client.credentials.namespace or "default"
