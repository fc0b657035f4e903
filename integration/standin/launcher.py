"""A launcher that knows nothing of gangs: the stand-in's pods, with conf/adopt.conf as defaults."""

import re
import secrets

from integration.install import CHECKOUT
from integration.standin.spark_submit import driver_pod, make_pod, mount_conf

ADOPT_CONF = CHECKOUT / "conf" / "adopt.conf"
_JAVA_OPTIONS = "spark.executor.defaultJavaOptions"


def adoption_keys():
    lines = re.sub(r"\\\n\s*", "", ADOPT_CONF.read_text()).splitlines()
    return dict(line.split(" ", 1) for line in lines if line and not line.startswith("#"))


def job_conf(namespace, conf=None, **standin):
    """Keywords are the stand-in's keys. A value of None removes a key."""
    base = {
        "spark.master": "k8s://https://kubernetes.default.svc",
        "spark.submit.deployMode": "cluster",
        "spark.kubernetes.namespace": namespace,
        "spark.kubernetes.container.image": "spark:test",
        "spark.kubernetes.authenticate.driver.serviceAccountName": "spark",
    }
    own = {f"spark.standin.{key}": value for key, value in standin.items()}
    merged = base | adoption_keys() | (conf or {}) | own
    return {key: str(value) for key, value in merged.items() if value is not None}


def cluster_job(conf):
    """The driver pod, then its ConfigMaps."""
    driver = driver_pod(conf)
    return [driver, *mount_conf(driver, conf)]


def client_executors(conf, numbers, app_id=None):
    """What a driver outside the cluster creates."""
    app_id = app_id or f"spark-{secrets.token_hex(16)}"
    options = re.sub(
        r"\$\{(.*?)\}", lambda key: conf.get(key[1], key[0]), conf.get(_JAVA_OPTIONS, "")
    )
    pods = []
    for number in numbers:
        pods.append(pod := make_pod(conf, "executor", app_id, {}))
        pod["metadata"]["name"] = f"{app_id.lower()}-exec-{number}"
        pod["metadata"]["labels"]["spark-exec-id"] = str(number)
        variable = {"name": "SPARK_JAVA_OPT_0", "value": options.strip('"')}
        pod["spec"]["containers"][-1]["env"] = [variable]
    return pods
