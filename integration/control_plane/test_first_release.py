"""Jobs that the first release left, under its Roles, are carried on."""

import threading

import pytest

from integration.cluster.proxy import DROP, Proxy
from integration.cluster.rivals import add_quota

LEAVES = {"submitting": "queued", "queued": "handover", "handover": "starting"}
LEAVES |= {"starting": "running", "running": None}
"""The submitter dies as it is about to enter the next stage."""


@pytest.fixture
def old(jobs_in, first_release_namespace, first_release):
    return jobs_in(first_release_namespace, first_release)


@pytest.fixture
def new(jobs_in, first_release_namespace):
    return jobs_in(first_release_namespace)


def left_at(stage, old, tier):
    with Proxy(tier[0]).running() as proxy:
        reached = threading.Event()

        def rule(request):
            if f'/stage": "{LEAVES[stage]}"' in request.body:
                reached.set()
            return DROP if reached.is_set() else None

        proxy.rule = rule
        conf = {"spark.master": f"k8s://{proxy.url}", "spark.kubernetes.node.selector.pool": stage}
        job = old.submit(conf)
        assert job.reaches(stage) if stage == "running" else reached.wait(60), job.stderr
        job.kill()
    assert job.stage() == stage
    return job


@pytest.mark.parametrize("helper", ["controller", "attach"])
def test_a_job_left_at_each_stage_ends_well(helper, old, new, tier, add_node, kubelet, request):
    for stage in LEAVES:
        add_node(cpu=3, labels={"pool": stage})
    left = [left_at(stage, old, tier) for stage in LEAVES]
    if helper == "controller":
        request.getfixturevalue("controller")
    attached = [new.run("attach", job.name) for job in left if helper == "attach"]

    for job in left:
        assert len(job.reaches("running").bound_pods("executor")) == 2
        kubelet.end(job.driver(), 3)
    assert [each.wait() for each in attached] == [3] * len(attached)
    new.assert_nothing_left()


def test_a_job_left_waiting_for_quota_is_removed(old, new, add_node, add_controller):
    """It has no driver yet, and only its submitter had Spark."""
    add_node(cpu=6)
    add_quota(old.namespace, {"requests.cpu": "3"})
    running = old.submit(askAfter=1.5).reaches("running")
    waiting = old.submit()
    waiting.says("namespace quota")
    waiting.kill()
    waiting.silence()
    add_controller().start()

    old.namespace.wait(lambda: not waiting.group(), "the abandoned job to go")
    assert len(running.bound_pods()) == 3


def test_a_live_old_submitter_and_the_controller_agree(old, add_node, controller):
    add_node(cpu=3)
    job = old.submit(runSeconds=0.5, exitCode=3)

    assert (job.wait(), job.stdout) == (3, "finished with 3\n")
    old.assert_nothing_left()


def test_the_first_release_follows_a_new_job(old, new, add_node):
    job = new.submit(runSeconds=0, exitCode=3).reaches("queued")
    job.kill()
    add_node(cpu=3)

    assert old.run("attach", job.name).wait() == 3
