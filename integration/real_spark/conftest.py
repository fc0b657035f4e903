"""The full tier: real Spark, on the cluster that integration/with-cluster has started."""

import os
from pathlib import Path

import pytest
import yaml

from integration.cluster.admin import Admin
from integration.cluster.spark_env import ADMIN_VARIABLE, read_conf_dir, write_conf_dir
from integration.install import ON_YUNIKORN

collect_ignore = [] if ON_YUNIKORN else ["test_yunikorn.py"]


@pytest.fixture(scope="session")
def admin():
    if ADMIN_VARIABLE not in os.environ:
        message = (
            "These tests need a cluster: integration/with-cluster pytest integration/real_spark"
        )
        pytest.fail(message, pytrace=False)
    return Admin(Path(os.environ[ADMIN_VARIABLE]))


@pytest.fixture
def spark_conf(namespace):
    """The cluster's spark-defaults.conf, for this test's namespace."""
    defaults = read_conf_dir(Path(os.environ["SPARK_CONF_DIR"]))
    return {**defaults, "spark.kubernetes.namespace": namespace.name}


@pytest.fixture
def spark_env(namespace, spark_conf, tmp_path_factory):
    """The environment for a subprocess: this test's namespace, and only the submitter's rights."""
    conf_dir = write_conf_dir(tmp_path_factory.mktemp("spark-conf"), spark_conf)
    env = {name: value for name, value in os.environ.items() if name != ADMIN_VARIABLE}
    return {**env, "KUBECONFIG": str(namespace.kubeconfig), "SPARK_CONF_DIR": str(conf_dir)}


@pytest.fixture
def restricted(namespace, tmp_path):
    """Enforces that Pod Security level. Makes templates that pass it, with any init containers."""
    level = {"pod-security.kubernetes.io/enforce": "restricted"}
    namespace.patch("namespaces", namespace.name, {"metadata": {"labels": level}})
    context = {
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }

    def template(*first):
        spec = {"containers": [{"name": "spark", "securityContext": context}]}
        spec["initContainers"] = [each | {"securityContext": context} for each in first]
        path = tmp_path / f"restricted-{len(first)}.yaml"
        path.write_text(yaml.safe_dump({"apiVersion": "v1", "kind": "Pod", "spec": spec}))
        return path

    return template
