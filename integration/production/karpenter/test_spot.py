"""Executors on spot nodes, one to a node, and the driver on a node that stays."""

import pytest

SPOT = {
    "spark.executor.cores": 3,
    "spark.kubernetes.executor.node.selector.karpenter.sh/capacity-type": "spot",
    "spark.kubernetes.driver.node.selector.pool": "stays",
}


@pytest.fixture
def cloud(karpenter, add_node):
    add_node(cpu=1, labels={"pool": "stays"})
    karpenter.add_pool(cpu=4, delay=1)
    return karpenter


def nodes_of(pods):
    return {pod["spec"]["nodeName"] for pod in pods}


def assert_it_ends_well(job, lost, jobs, kubelet):
    def is_whole():
        nodes = nodes_of(job.bound_pods("executor"))
        return len(nodes) == 2 and lost not in nodes

    jobs.namespace.wait(is_whole, "two executors on nodes that exist", 120)
    kubelet.end(job.driver())
    assert job.wait() == 0
    jobs.assert_nothing_left()


def test_a_node_that_goes_during_the_handover_is_replaced(cloud, jobs, kubelet):
    job = jobs.submit(SPOT | {"spark.kubernetes.driver.container.image": "held"})
    job.reaches("handover", 120)

    cloud.lose(lost := nodes_of(job.bound_pods("placeholder")).pop())

    job.says("Replacing a lost placeholder")
    kubelet.release(job.driver())
    assert_it_ends_well(job, lost, jobs, kubelet)


def test_a_node_that_goes_under_a_running_job_is_replaced(cloud, jobs, kubelet):
    job = jobs.submit(SPOT).reaches("running", 120)

    cloud.lose(lost := nodes_of(job.bound_pods("executor")).pop())

    assert_it_ends_well(job, lost, jobs, kubelet)
