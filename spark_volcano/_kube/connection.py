"""From Spark's conf to a client."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from spark_volcano._errors import InputError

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
