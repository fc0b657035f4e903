"""What Spark's own Volcano step is tested for, here through `submit`, in both kinds of gang."""

import pytest

from integration.standin.jobs import GROUP_LABEL


@pytest.fixture(params=["reserve", "admit"])
def submit(request, jobs, add_node):
    add_node(cpu=32)

    def submit(queue, conf=None, **standin):
        keys = {"spark.volcano.gang": request.param, "spark.volcano.queue": queue}
        return jobs.submit(keys | {"spark.executor.instances": 1} | (conf or {}), **standin)

    return submit


def set_capability(admin, queue, **capability):
    admin.patch("queues", queue, {"spec": {"capability": capability}})


def bound_drivers(namespace):
    drivers = namespace.bound_pods("spark-role=driver")
    return {pod["metadata"]["labels"][GROUP_LABEL] for pod in drivers}


def test_pods_are_volcanos_and_the_driver_owns_their_group(submit, kubelet):
    job = submit("etl").reaches("running")

    group, driver = job.group(), job.driver()
    assert group["spec"]["queue"] == "etl"
    assert [each["uid"] for each in group["metadata"]["ownerReferences"]] == [
        driver["metadata"]["uid"]
    ]
    assert len(job.pods()) == 2
    for pod in job.pods():
        assert pod["spec"]["schedulerName"] == "volcano"
        assert pod["metadata"]["annotations"]["scheduling.k8s.io/group-name"] == job.name
    kubelet.end(driver)
    assert job.wait() == 0


@pytest.mark.parametrize("capability", [{"cpu": "2"}, {"memory": "2816Mi"}], ids=["cpu", "memory"])
def test_a_queue_with_room_for_one_job_runs_three_in_turn(
    submit, add_queue, namespace, kubelet, capability
):
    queue = add_queue(capability=capability)
    waiting = {job.name: job for job in [submit(queue) for _ in range(3)]}
    for job in waiting.values():
        job.driver()

    while waiting:
        (name,) = namespace.wait(lambda: bound_drivers(namespace), "a driver to be bound")
        job = waiting.pop(name).reaches("running")
        namespace.holds(lambda: len(bound_drivers(namespace)) == 1, "one job runs", 0.6)
        kubelet.end(job.driver())
        assert job.wait() == 0


def test_a_full_queue_holds_back_only_its_own_jobs(submit, add_queue, admin, namespace, scheduler):
    # Preflight refuses a gang above its queue's capability, so the queue shrinks afterwards.
    shut, free = add_queue(), add_queue()
    scheduler.stop()
    held, others = ([submit(queue, runSeconds=0) for _ in range(2)] for queue in (shut, free))
    for job in held:
        job.driver()
    set_capability(admin, shut, cpu="1m")
    scheduler.start()

    assert [job.wait() for job in others] == [0, 0]
    for job in held:
        job.says(f"queued in {shut}: queue {shut} has 0.001 CPU free")
    assert not namespace.bound_pods()

    set_capability(admin, shut, cpu="4")
    assert [job.wait() for job in held] == [0, 0]


def test_waiting_jobs_start_by_priority(submit, add_queue, namespace, kubelet):
    queue = add_queue(capability={"cpu": "2"})
    first = submit(queue).reaches("running")
    low, middle, high = (
        submit(queue, {"spark.volcano.priorityClassName": name} if name else {}).reaches("queued")
        for name in ("spark-low", "", "spark-high")
    )

    for ending, following in ((first, high), (high, middle), (middle, low)):
        kubelet.end(ending.driver())
        assert ending.wait() == 0
        assert namespace.wait(lambda: bound_drivers(namespace), "a driver") == {following.name}
        following.reaches("running")


@pytest.mark.parametrize(("followed", "phase"), [("true", "Pending"), ("false", "Inqueue")])
def test_only_a_group_with_min_resources_keeps_others_out_of_its_full_queue(
    jobs, add_node, add_queue, namespace, followed, phase
):
    """Why a followed job keeps the field: without it, Volcano takes the job's room for free."""
    add_node(cpu=32)
    queue = add_queue(capability={"cpu": "3"})
    conf = {"spark.volcano.queue": queue, "spark.kubernetes.submission.waitAppCompletion": followed}
    jobs.submit(conf).reaches("running")
    kind = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup"}
    spec = {"minMember": 1, "minResources": {"cpu": "3"}, "queue": queue}
    namespace.create(kind | {"metadata": {"name": "neighbour"}, "spec": spec})

    def has_that_phase():
        return namespace.get("podgroups", "neighbour").get("status", {}).get("phase") == phase

    namespace.wait(has_that_phase, f"the neighbour to be {phase}")
    namespace.holds(has_that_phase, f"the neighbour is {phase}", 1)
