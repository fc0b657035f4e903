"""Volcano's admission webhooks, those that its chart enables, served on loopback."""

from pathlib import Path

from integration.cluster.admin import Admin, ApiError, read_objects
from integration.cluster.program import Program, flags
from integration.install import VOLCANO

_ADDRESS = "127.0.0.1"
_JOB_OF_NO_TASK = {
    "apiVersion": "batch.volcano.sh/v1alpha1",
    "kind": "Job",
    "metadata": {"name": "probe"},
    "spec": {},
}


def register_webhooks(admin: Admin, certificate: Path, key: Path, port: int) -> Program:
    """Gives the program that serves them, not yet started. It adds its certificate to each."""
    url = f"https://{_ADDRESS}:{port}"
    paths = []
    for each in read_objects(VOLCANO / "installer.yaml"):
        if each["kind"].endswith("WebhookConfiguration"):
            for webhook in each["webhooks"]:
                paths.append(webhook["clientConfig"]["service"]["path"].strip())
                webhook["clientConfig"] = {"url": url + paths[-1]}
            admin.create(each)
    options = {
        "kubeconfig": admin.admin_kubeconfig,
        "kube-api-qps": 1000,
        "kube-api-burst": 2000,
        "enabled-admission": ",".join(paths),  # The program's own default is not the chart's.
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
        lambda: _refuses_a_job_of_no_task(admin),
    )


def _refuses_a_job_of_no_task(admin: Admin) -> bool:
    try:
        admin.create(_JOB_OF_NO_TASK, "default", dryRun="All")
    except ApiError as error:
        return "denied the request" in str(error)
    return False
