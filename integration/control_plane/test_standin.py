"""The stand-in for Spark, and the fixtures around it: what the other tests take for granted."""

import json

from integration.standin.spark_submit import driver_pod

BATCH = "spark.kubernetes.allocation.batch"


def start_driver(jobs, node, conf):
    """With no spark-volcano, and no scheduler for its executors."""
    pod = driver_pod(jobs.conf | {"spark.kubernetes.scheduler.name": "none"} | conf)
    pod["spec"]["nodeName"] = node
    return jobs.namespace.create(pod)


def settles_at(namespace, count):
    def executors():
        return namespace.pods("spark-role=executor")

    namespace.wait(lambda: len(executors()) == count, f"{count} executors")
    namespace.holds(lambda: len(executors()) == count, f"there are {count} executors", 0.5)
    return executors()


def test_executors_come_in_batches(jobs, add_node):
    conf = {"spark.executor.instances": "5", f"{BATCH}.size": "2", f"{BATCH}.delay": "600s"}
    start_driver(jobs, add_node(), conf)
    settles_at(jobs.namespace, 2)


def test_pending_executors_are_capped_and_more_can_be_asked_for(jobs, add_node, drivers):
    namespace, node = jobs.namespace, add_node()
    conf = {"spark.executor.instances": "1", "spark.kubernetes.allocation.maxPendingPods": "2"}
    driver = start_driver(jobs, node, conf | {f"{BATCH}.delay": "100ms"})
    (first,) = settles_at(namespace, 1)
    drivers.ask_for(driver, 5)
    settles_at(namespace, 2)
    namespace.bind(first, node)
    settles_at(namespace, 3)


def test_what_is_set_in_code_reaches_the_executors_alone(jobs, add_node):
    conf = {
        "spark.kubernetes.driver.label.app": "{{APP_ID}}",
        "spark.standin.code.spark.kubernetes.executor.annotation.of": "{{APP_ID}}",
        "spark.standin.code.spark.executor.instances": "1",
        "spark.standin.code.spark.executor.memory": "2g",
    }
    labels = start_driver(jobs, add_node(), conf)["metadata"]["labels"]
    (executor,) = settles_at(jobs.namespace, 1)

    assert executor["metadata"]["annotations"]["of"] == labels["app"]
    assert labels["app"] == labels["spark-app-selector"]
    assert executor["spec"]["containers"][0]["resources"]["limits"] == {"memory": "2432Mi"}


def test_the_first_release_runs_under_its_own_role(
    jobs_in, first_release, first_release_namespace, add_node
):
    add_node(cpu=3)
    jobs = jobs_in(first_release_namespace, first_release)
    job = jobs.submit(runSeconds=0, exitCode=3, env={"PYTHONVERBOSE": "1"})

    assert job.wait() == 3
    assert str(first_release / "spark_volcano" / "_supervisor") in job.stderr
    assert "pods/binding" not in json.dumps(jobs.namespace.list("roles"))


def test_kube_scheduler_runs_on_request(namespace, add_node, kube_scheduler):
    add_node()
    spec = {"containers": [{"name": "main", "image": "other"}]}
    namespace.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec})
    namespace.wait_for_phase("a", "Running")
