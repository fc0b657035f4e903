"""Small manifests of each kind. Keyword arguments become fields."""

from pathlib import Path

import yaml

EXAMPLES = Path(__file__).parents[2] / "examples" / "gang"
SHARED = Path(__file__).parents[3] / "shared" / "manifests"
"""The operators' own samples, with their sizes. Extra cases, where the folder exists."""
GROUP = "scheduling.k8s.io/group-name"
QUEUE = "scheduling.volcano.sh/queue-name"
STEP = "trainer.kubeflow.org/trainjob-ancestor-step"
GPU = "nvidia.com/gpu"


def load(text):
    return list(yaml.load_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def example(name):
    return load((EXAMPLES / f"{name}.yaml").read_text())


def document(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def container(cpu="1", memory=None, name="main", limits=None, **fields):
    requests = {key: value for key, value in (("cpu", cpu), ("memory", memory)) if value}
    resources = {key: value for key, value in (("requests", requests), ("limits", limits)) if value}
    return {"name": name, "image": "busybox", "resources": resources, **fields}


def pod(cpu="1", memory=None, name="main", limits=None, **spec):
    return {"spec": {"containers": [container(cpu, memory, name, limits)], **spec}}


def marks(template):
    """The scheduler and the group that a template's pods get."""
    annotations = template.get("metadata", {}).get("annotations", {})
    return template["spec"].get("schedulerName"), annotations.get(GROUP)


def pod_group(name, **spec):
    return document("scheduling.volcano.sh/v1beta1", "PodGroup", name, spec=spec)


def workers(name="small", template=None, **fields):
    template = template or pod("1", "1Gi")
    return {"groupName": name, "rayStartParams": {}, "template": template, **fields}


def ray_cluster(*groups, **spec):
    head = {"rayStartParams": {}, "template": pod("2", "2Gi")}
    spec = {"headGroupSpec": head, "workerGroupSpecs": list(groups), **spec}
    return document("ray.io/v1", "RayCluster", "r", spec=spec)


def ray_job(*groups, **spec):
    spec = {"entrypoint": "true", "rayClusterSpec": ray_cluster(*groups)["spec"], **spec}
    return document("ray.io/v1", "RayJob", "r", spec=spec)


def mpi_job(count=3, policy=None, **spec):
    replicas = {
        "Launcher": {"template": pod("500m")},
        "Worker": {"replicas": count, "template": pod("2")},
    }
    if policy:
        spec["runPolicy"] = {"schedulingPolicy": policy}
    return document(
        "kubeflow.org/v2beta1", "MPIJob", "m", spec={"mpiReplicaSpecs": replicas, **spec}
    )


def step(name="node", template=None, ancestor="trainer", after=None, **fields):
    """`after` maps each job that it waits for to a status."""
    metadata = {"metadata": {"labels": {STEP: ancestor}}} if ancestor else {}
    if after:
        fields["dependsOn"] = [{"name": job, "status": status} for job, status in after.items()]
    job = {**metadata, "spec": {"template": template or pod(name="node")}}
    return {"name": name, "template": job, **fields}


def runtime(*steps, volcano=None, kind="TrainingRuntime", **policy):
    spec = {
        "mlPolicy": {"numNodes": 2, **(policy or {"torch": {}})},
        "template": {"spec": {"replicatedJobs": list(steps) or [step()]}},
    }
    if volcano is not None:
        spec["podGroupPolicy"] = {"volcano": volcano}
    return document("trainer.kubeflow.org/v1alpha1", kind, "rt", spec=spec)


def train_job(name="t", kind="TrainingRuntime", **trainer):
    spec = {"runtimeRef": {"name": "rt", "kind": kind}, **({"trainer": trainer} if trainer else {})}
    return document("trainer.kubeflow.org/v1alpha1", "TrainJob", name, spec=spec)


def step_templates(stored):
    jobs = stored["spec"]["template"]["spec"]["replicatedJobs"]
    return {job["name"]: job["template"]["spec"]["template"] for job in jobs}


def task(name="worker", replicas=2, template=None, **fields):
    return {"name": name, "replicas": replicas, "template": template or pod(), **fields}


def volcano_job(*tasks, **spec):
    spec = {"tasks": list(tasks) or [task()], **spec}
    return document("batch.volcano.sh/v1alpha1", "Job", "v", spec=spec)


def spark_application(driver=None, executor=None, **spec):
    spec = {
        "type": "Scala",
        "mode": "cluster",
        "sparkVersion": "4.0.0",
        "image": "spark",
        "mainApplicationFile": "local:///app.jar",
        "driver": {"cores": 1, "memory": "512m", **(driver or {})},
        "executor": {"instances": 2, "cores": 1, "memory": "512m", **(executor or {})},
        **spec,
    }
    return document("sparkoperator.k8s.io/v1beta2", "SparkApplication", "s", spec=spec)


def scheduled_spark_application(**spec):
    spec = {"schedule": "@daily", "template": spark_application(**spec)["spec"]}
    return document("sparkoperator.k8s.io/v1beta2", "ScheduledSparkApplication", "s", spec=spec)


def apache_application(conf=None, **spec):
    spec = {
        "mainClass": "a.Main",
        "runtimeVersions": {"sparkVersion": "4.0.0"},
        "sparkConf": {"spark.kubernetes.container.image": "spark", **(conf or {})},
        **spec,
    }
    return document("spark.apache.org/v1", "SparkApplication", "a", spec=spec)


def ray_service(*groups, **spec):
    spec = {"rayClusterConfig": ray_cluster(*groups)["spec"], **spec}
    return document("ray.io/v1", "RayService", "r", spec=spec)


def volcano_cron_job(*tasks, **spec):
    spec = {"schedule": "@daily", "jobTemplate": {"spec": volcano_job(*tasks, **spec)["spec"]}}
    return document("batch.volcano.sh/v1alpha1", "CronJob", "v", spec=spec)
