"""A job's pods are deleted, evicted, or cannot start."""

import pytest
import yaml

LOST = 70


@pytest.fixture(autouse=True)
def _node(add_node):
    add_node(cpu=3)


def test_a_deleted_driver(jobs, namespace):
    job = jobs.submit().reaches("running")
    namespace.delete("pods", job.driver()["metadata"]["name"])

    assert job.wait() == LOST
    assert "was deleted" in job.stderr
    jobs.assert_nothing_left()


def test_a_driver_that_its_node_evicts(jobs, kubelet):
    job = jobs.submit().reaches("running")
    kubelet.evict(job.driver())

    assert job.wait() == LOST
    assert "was evicted (The node was low on resource: memory.)" in job.stderr
    jobs.assert_nothing_left()


def test_a_driver_that_a_drain_evicts(jobs, namespace):
    job = jobs.submit().reaches("running")
    name = job.driver()["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    namespace.request("POST", f"{namespace.path('pods', name)}/eviction", eviction)

    assert job.wait() == LOST
    assert "was evicted" in job.stderr
    jobs.assert_nothing_left()


def test_a_driver_that_runs_out_of_memory(jobs, kubelet):
    job = jobs.submit().reaches("running")
    kubelet.end(job.driver(), 137, reason="OOMKilled")

    assert job.wait() == 137
    assert "OOMKilled" in job.stderr
    assert "spark.driver.memoryOverhead" in job.stderr
    jobs.assert_nothing_left()


def test_a_sidecar_that_outlives_the_driver(jobs, kubelet, namespace, tmp_path):
    containers = [{"name": "shipper", "image": "shipper"}, {"name": "spark"}]
    template = tmp_path / "driver.yaml"
    template.write_text(yaml.safe_dump({"kind": "Pod", "spec": {"containers": containers}}))
    conf = {
        "spark.kubernetes.driver.podTemplateFile": template,
        "spark.kubernetes.driver.podTemplateContainerName": "spark",
    }
    job = jobs.submit(conf).reaches("running")
    assert job.driver()["spec"]["containers"][0]["name"] == "shipper"
    kubelet.end(job.driver(), 3, container="spark")

    assert job.wait() == 3
    assert not job.group()
    namespace.wait(lambda: not namespace.bound_pods(), "the room to be free", 20)
    assert jobs.run("attach", job.name).wait() == 3


@pytest.mark.parametrize("role", ["driver", "executor"])
def test_an_image_that_cannot_be_pulled(jobs, role):
    conf = {
        f"spark.kubernetes.{role}.container.image": "missing:1",
        "spark.volcano.handover.timeout": "4s",
    }
    job = jobs.submit(conf)

    assert job.wait() == LOST
    assert f"The {role} " in job.stderr
    assert "cannot start: ImagePullBackOff for image missing:1" in job.stderr
    assert not jobs.leftovers()


def test_a_driver_that_never_asks_for_executors(jobs, namespace, kubelet):
    job = jobs.submit({"spark.volcano.handover.timeout": "2s"}, askAfter="never")

    job.says("The driver asked for no executor within 2s")
    namespace.wait(lambda: len(job.pods()) == 1, "the placeholders to go")
    assert "minResources" not in job.group()["spec"]
    other = jobs.submit({"spark.executor.instances": 1}, runSeconds=0)
    assert other.wait() == 0
    kubelet.end(job.driver())
    assert job.wait() == 0


def test_an_evicted_placeholder_is_replaced(jobs, kubelet):
    job = jobs.submit(askAfter=5, runSeconds=0).reaches("handover")
    kubelet.evict(job.pods("placeholder")[0])

    job.says("Replacing a lost placeholder")
    assert job.wait() == 0
    jobs.assert_nothing_left()


@pytest.mark.parametrize(("executors", "cores", "lost"), [(3, 1, "h2"), (1, 3, "h1")])
def test_a_placeholder_that_is_deleted_in_the_queue_is_replaced(
    jobs, namespace, add_node, executors, cores, lost
):
    conf = {"spark.executor.instances": executors, "spark.executor.cores": cores}
    job = jobs.submit(conf, runSeconds=0).reaches("queued")
    namespace.delete("pods", f"{job.name}-{lost}")

    job.says("Replacing a lost placeholder")
    add_node(cpu=cores)
    assert job.wait() == 0


def test_placeholders_that_expire_let_later_executors_in(jobs):
    job = jobs.submit({"spark.volcano.handover.timeout": "2s"}, askAfter=4, runSeconds=0)

    assert job.wait() == 0
    assert "their room is freed" in job.stderr
    jobs.assert_nothing_left()


def test_kept_executors_outlast_the_job_and_a_later_attach(jobs, kubelet):
    job = jobs.submit({"spark.kubernetes.executor.deleteOnTermination": "false"}).reaches("running")
    executors = job.pods("executor")
    jobs.namespace.wait_for_phase(executors[-1]["metadata"]["name"], "Running")
    jobs.namespace.wait_for_phase(executors[0]["metadata"]["name"], "Running")
    kubelet.end(job.driver())

    assert (job.wait(), jobs.run("attach", job.name).wait()) == (0, 0)
    assert len(job.pods("executor")) == 2


def test_executors_that_fit_no_node_are_explained_beyond_the_gang(jobs):
    job = jobs.submit({"spark.volcano.minExecutors": 0, "spark.executor.cores": 64})

    job.says("running: .* no node fits a pod of 64 CPU")


def test_executors_that_wait_for_a_secret_are_not_called_up(jobs, namespace):
    job = jobs.submit({"spark.kubernetes.executor.secrets.absent": "/secret"}).reaches("running")

    assert jobs.run("explain", job.name, "--json").json()["cause"] == "starting"
    assert "executors up" not in job.stderr
    namespace.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "absent"}})
    job.says("running with 2 executors up")


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ({"spark.executor.memory": "64g"}, "The executors ask for .* memory each, and the gang"),
        ({"spark.executor.instances": 3}, "Spark asks for more than the 2 executors"),
    ],
)
def test_keys_set_in_the_jobs_code_are_named_as_the_cause(jobs, code, said):
    job = jobs.submit(code=code)

    job.says(said)
    assert "Another queue" not in job.stderr
