"""`controller --pack`, with the real scheduler."""

import pytest

EXECUTORS, CORES = "spark.executor.instances", "spark.executor.cores"


@pytest.fixture(autouse=True)
def packing(add_controller):
    add_controller("-A", "--pack").start()


def nominated(job):
    return [pod for pod in job.pods() if pod["status"].get("nominatedNodeName")]


def test_a_gang_passes_an_overdue_one_on_the_node_that_is_not_kept(jobs, add_node, kubelet):
    fuller = add_node(cpu=7)
    first = jobs.submit({EXECUTORS: 3}).reaches("running")
    add_node(cpu=4)
    large = jobs.submit({EXECUTORS: 2, CORES: 4, "spark.volcano.starvationTimeout": "1s"})
    large.says("it is overdue")

    small = jobs.submit({EXECUTORS: 1}).reaches("running")

    assert {pod["spec"]["nodeName"] for pod in small.bound_pods()} == {fuller}
    kubelet.end(first.driver())
    large.reaches("running")


def test_a_short_gang_passes_an_older_one(jobs, add_node, kubelet, namespace, scheduler):
    add_node(cpu=3)
    first = jobs.submit().reaches("running")
    older = jobs.submit().reaches("queued")
    namespace.holds(lambda: not older.bound_pods(), "it ages: creation times are in seconds", 1)
    short = jobs.submit({"spark.volcano.maxRuntime": "10m"}).reaches("queued")

    scheduler.stop()  # A cycle that comes before the controller's step goes by age.
    kubelet.end(first.driver())
    namespace.wait(lambda: older.group()["spec"]["queue"] != "default", "the older to be hidden")
    scheduler.start()

    short.reaches("running")
    assert not older.bound_pods()
    kubelet.end(short.driver())
    older.reaches("running")


@pytest.mark.slow
def test_a_gang_that_loses_its_nominated_room_still_preempts(
    jobs, full_cluster, add_node, namespace, scheduler
):
    jobs.submit({EXECUTORS: 20, "spark.volcano.priorityClassName": "spark-low"}).reaches("queued")
    scheduler.stop()
    spare = add_node(cpu=3)
    urgent = jobs.submit({"spark.volcano.priorityClassName": "spark-urgent"})
    namespace.wait(lambda: len(nominated(urgent)) == 3, "its pods to be nominated")

    container = {"name": "c", "image": "c", "resources": {"requests": {"cpu": "3"}}}
    spec = {"nodeName": spare, "containers": [container]}
    namespace.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "c"}, "spec": spec})
    scheduler.start()

    urgent.reaches("running")
