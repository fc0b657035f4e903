"""Volcano's admission webhooks, as its own installer registers them, served on loopback."""

from pathlib import Path

from integration.cluster.admin import Admin, ApiError, read_objects
from integration.cluster.program import Program, flags
from integration.install import VOLCANO

_ADDRESS = "127.0.0.1"
_POD_OF_NO_GROUP = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "probe", "annotations": {"scheduling.k8s.io/group-name": "absent"}},
    "spec": {"schedulerName": "volcano", "containers": [{"name": "probe", "image": "probe"}]},
}


def register_webhooks(admin: Admin, certificate: Path, key: Path, port: int) -> Program:
    """Gives the program that serves them, not yet started. It adds its certificate to each."""
    url = f"https://{_ADDRESS}:{port}"
    for each in read_objects(VOLCANO / "installer.yaml"):
        if each["kind"].endswith("WebhookConfiguration"):
            for webhook in each["webhooks"]:
                webhook["clientConfig"] = {"url": url + webhook["clientConfig"]["service"]["path"]}
            admin.create(each)
    options = {
        "kubeconfig": admin.admin_kubeconfig,
        "kube-api-qps": 1000,
        "kube-api-burst": 2000,
        "listen-address": _ADDRESS,
        "port": port,
        "webhook-url": url,
        "ca-cert-file": certificate,
        "tls-cert-file": certificate,
        "tls-private-key-file": key,
    }
    return Program(
        certificate.with_name("volcano-webhooks.log"),
        [VOLCANO / "webhook-manager", *flags(options)],
        lambda: _rejects_a_pod_of_no_group(admin),
    )


def _rejects_a_pod_of_no_group(admin: Admin) -> bool:
    try:
        admin.create(_POD_OF_NO_GROUP, "default", dryRun="All")
    except ApiError as error:
        return "failed to get PodGroup" in str(error)
    return False
