"""Telling from an operator's Deployment who writes the group."""

import pytest

from spark_volcano._errors import PreflightError
from spark_volcano._workloads.operators import find_operator


def deployment(image, *args, **container):
    spec = {"containers": [{"name": "manager", "image": image, "args": list(args), **container}]}
    return {"metadata": {"name": "op", "namespace": "system"}, "spec": {"template": {"spec": spec}}}


def writes(kind, *deployments, config=None):
    maps = {("system", "settings"): {"data": {"config.yaml": config}}} if config else {}
    found = find_operator(kind, "ml", list(deployments), lambda *key: maps.get(key))
    return found and found.writes_groups


@pytest.mark.parametrize(
    ("kind", "image", "args", "expected"),
    [
        ("RayJob", "kuberay/operator", [], False),
        ("RayJob", "kuberay/operator", ["--batch-scheduler=volcano"], True),
        ("RayJob", "kuberay/operator", ["-batch-scheduler", "volcano"], True),
        ("RayJob", "kuberay/operator", ["--enable-batch-scheduler", "--qps=5"], True),
        ("RayJob", "kuberay/operator", ["--enable-batch-scheduler=false"], False),
        ("RayJob", "kuberay/operator", ["--watch-namespace=a,b"], None),
        ("RayJob", "kuberay/operator", ["--watch-namespace=a,ml"], False),
        ("RayJob", "nginx", ["--batch-scheduler=volcano"], None),
        ("MPIJob", "mpioperator/mpi-operator", ["--lock-namespace=x"], False),
        ("MPIJob", "mpioperator/mpi-operator", ["--gang-scheduling", "volcano"], True),
        (
            "SparkApplication",
            "spark-operator",
            ["controller", "--enable-batch-scheduler=true"],
            True,
        ),
        ("SparkApplication", "spark-operator", ["webhook", "start"], None),
    ],
)
def test_flags(kind, image, args, expected):
    assert writes(kind, deployment(image, *args)) is expected


def test_kuberays_file_overrides_its_flags():
    mounts = [{"name": "config", "mountPath": "/etc/ray"}]
    args = ["--batch-scheduler=volcano", "--config=/etc/ray/config.yaml"]
    operator = deployment("kuberay/operator", *args, volumeMounts=mounts)
    volume = {"name": "config", "configMap": {"name": "settings"}}
    operator["spec"]["template"]["spec"]["volumes"] = [volume]

    assert writes("RayCluster", operator, config="kind: Configuration") is False
    assert writes("RayCluster", operator, config="batchScheduler: volcano") is True
    assert writes("RayCluster", operator) is None


def test_an_operator_bound_to_another_scheduler_is_refused():
    with pytest.raises(PreflightError, match="goes to yunikorn"):
        writes("RayJob", deployment("kuberay/operator", "--batch-scheduler=yunikorn"))
