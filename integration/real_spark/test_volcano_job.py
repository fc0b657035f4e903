"""A Volcano Job from `spark-volcano gang --dlrover`, on the real job controller and kubelet."""

import subprocess

import yaml

from integration.operators.scenes import COMMAND, connected
from tests.workloads.manifests import example

WORKERS = 3


def test_workers_print_their_rank_the_world_size_and_the_masters_address(namespace, spark_conf):
    [job] = example("volcano-job")
    job["spec"]["tasks"][1]["replicas"] = WORKERS
    for task in job["spec"]["tasks"]:
        task["template"]["spec"]["containers"][0] |= {
            "image": spark_conf["spark.kubernetes.container.image"],
            "imagePullPolicy": spark_conf["spark.kubernetes.container.image.pullPolicy"],
            "resources": {"limits": {"cpu": "300m"}},
        }
    # With no policy the job does not end, so its pods stay to be read.
    del job["spec"]["policies"]
    job["spec"]["tasks"][0]["template"]["spec"]["containers"][0]["command"][-1] = "--port=4242"

    command = [*COMMAND, "--dlrover", "--apply", *connected(namespace), "-f", "-"]
    result = subprocess.run(command, input=yaml.safe_dump(job), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

    master = namespace.wait_for_phase("elastic-master-0", "Running", 90)["spec"]
    assert namespace.get("services", master["subdomain"])["spec"]["clusterIP"] == "None"
    address = f"{master['hostname']}.{master['subdomain']}:4242"
    for rank in range(WORKERS):
        namespace.wait_for_phase(f"elastic-worker-{rank}", "Succeeded", 90)
        assert namespace.log(f"elastic-worker-{rank}") == f"rank {rank} of {WORKERS} at {address}\n"
    [group] = namespace.list("podgroups")
    assert group["spec"]["minMember"] == 1 + WORKERS
