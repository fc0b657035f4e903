"""The controller's line, and what priority does, with the real scheduler."""

import pytest

OVERRAN = 124
EXECUTORS = "spark.executor.instances"
LIMIT = "spark.volcano.maxRuntime"
CLASS = "spark.volcano.priorityClassName"


def line_of(jobs, job):
    return next(
        each for each in jobs.run("status", "--json").json()["jobs"] if each["name"] == job.name
    )


def test_only_a_job_that_ends_in_time_passes_an_overdue_gang(
    controller, jobs, add_node, add_queue, kubelet, namespace
):
    add_node(cpu=8)
    first = jobs.submit({EXECUTORS: 3, LIMIT: "1h"}).reaches("running")
    conf = {"spark.volcano.queue": add_queue(), "spark.volcano.starvationTimeout": "1s"}
    large = jobs.submit(conf | {EXECUTORS: 6})
    large.says("it is overdue, so younger gangs no longer pass it; by declared limits it starts in")

    late, short = jobs.submit({LIMIT: "2h"}), jobs.submit({LIMIT: "10m"}, runSeconds=0)

    assert short.wait() == 0
    late.says(f"room is kept for {namespace.name}/{large.name}, which is overdue")
    assert not late.bound_pods()
    shown = line_of(jobs, late)
    assert (shown["queue"], shown["line"]["behind"]) == (
        "default",
        f"{namespace.name}/{large.name}",
    )
    kubelet.end(first.driver())
    large.reaches("running")
    assert not late.bound_pods()
    kubelet.end(large.driver())
    late.reaches("running")


def test_a_gang_that_volcano_would_put_in_kept_room_waits_though_there_is_room_to_spare(
    controller, jobs, add_node, kubelet
):
    add_node(cpu=7)
    first = jobs.submit({EXECUTORS: 3}).reaches("running")
    add_node(cpu=4)
    conf = {EXECUTORS: 2, "spark.executor.cores": 4, "spark.volcano.starvationTimeout": "1s"}
    large = jobs.submit(conf)
    large.says("it is overdue")

    small = jobs.submit({EXECUTORS: 1})

    small.says("room is kept")
    kubelet.end(first.driver())
    large.reaches("running")
    small.reaches("running")


def test_an_older_gang_does_not_take_the_room_of_an_overdue_one_as_it_comes_free(
    controller, jobs, add_node, kubelet, namespace, scheduler
):
    add_node(cpu=6)
    add_node(cpu=4)
    first = jobs.submit({EXECUTORS: 9}).reaches("running")
    small = jobs.submit({EXECUTORS: 1}).reaches("queued")
    conf = {EXECUTORS: 1, "spark.executor.cores": 6, "spark.volcano.starvationTimeout": "1s"}
    large = jobs.submit(conf)
    small.says("room is kept")

    scheduler.stop()  # So that its next cycle sees all the room at once.
    kubelet.end(first.driver())
    namespace.wait(lambda: not first.pods("executor"), "the room to be free")
    scheduler.start()

    large.reaches("running")
    small.reaches("running")


def test_a_job_that_declares_too_little_is_ended(jobs, add_node):
    add_node(cpu=3)
    job = jobs.submit({LIMIT: "1s"})

    assert job.wait() == OVERRAN
    assert "(spark.volcano.maxRuntime)" in job.stderr
    jobs.assert_nothing_left()


@pytest.mark.slow
@pytest.mark.parametrize("then", ["the controller stays", "gc"])
def test_jobs_deep_in_line_wait_without_placeholders_and_start_all_the_same(
    then, controller, jobs, add_node, namespace
):
    conf = {EXECUTORS: 22}
    waiting = [jobs.submit(conf, flags=["--detach"], runSeconds=0) for _ in range(5)]
    assert [job.wait() for job in waiting] == [0] * 5

    namespace.wait(lambda: len(namespace.pods()) == 5 + 3 * 22, "two jobs to be bare", 60)
    bare = [job for job in waiting if not job.pods("placeholder")]
    assert jobs.run("explain", bare[0].name, "--json").json()["cause"] == "line"

    if then == "gc":
        controller.remove()
        assert jobs.run("gc").wait() == 0
        assert {job.group()["spec"]["queue"] for job in waiting} == {"default"}
        add_node(cpu=5 * 23, memory="1Ti")
        namespace.wait(lambda: len(namespace.bound_pods("spark-role=driver")) == 5, "all to start")
    else:
        add_node(cpu=23)
        jobs.assert_nothing_left(120)
        assert {
            job["exitCode"] for job in jobs.run("status", "--all", "--json").json()["jobs"]
        } == {0}


@pytest.mark.slow
def test_a_queue_closes_once_its_hidden_job_is_cancelled(
    controller, jobs, add_node, add_queue, admin, namespace
):
    add_node(cpu=8)
    queue = add_queue()
    jobs.submit({EXECUTORS: 3}).reaches("running")
    jobs.submit(
        {EXECUTORS: 6, "spark.volcano.queue": add_queue(), "spark.volcano.starvationTimeout": "1s"}
    ).says("it is overdue")
    job = jobs.submit({"spark.volcano.queue": queue})
    job.says("room is kept")
    target = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "name": queue}
    target["uid"] = admin.get("queues", queue)["metadata"]["uid"]
    command = {"apiVersion": "bus.volcano.sh/v1alpha1", "kind": "Command", "action": "CloseQueue"}
    namespace.create(command | {"metadata": {"name": "close"}, "target": target})

    def state():
        return admin.get("queues", queue)["status"]["state"]

    namespace.wait(lambda: state() == "Closing", "the queue to be closing")
    assert jobs.run("cancel", job.name).wait() == 0
    namespace.wait(lambda: state() == "Closed", "the queue to close")


@pytest.mark.slow
def test_only_the_class_that_preempts_evicts(jobs, full_cluster, namespace):
    high = jobs.submit({CLASS: "spark-high"})
    high.says("it evicts nothing, since its priority class spark-high has preemptionPolicy Never")
    assert f"held by {namespace.name}/{full_cluster.name} (8 CPU)" in high.stderr
    assert len(full_cluster.bound_pods()) == 8
    assert jobs.run("cancel", high.name).wait() == 0

    jobs.submit({CLASS: "spark-urgent"}).reaches("running")
    assert len(full_cluster.bound_pods("executor")) == 4


@pytest.mark.slow
def test_a_gangs_own_executors_are_not_evicted(jobs, full_cluster, namespace):
    urgent = jobs.submit({CLASS: "spark-urgent", EXECUTORS: 4})

    urgent.says("only executors above a job's spark.volcano.minExecutors")
    namespace.holds(lambda: len(full_cluster.bound_pods()) == 8, "nothing is evicted", 3)
