"""What a job does under either scheduler. `make test-yunikorn` runs these under YuniKorn."""

import shlex
import signal

import pytest
import yaml

from integration.cluster.injector import injecting_sidecars
from integration.cluster.namespace import GROUPS
from integration.cluster.rivals import add_quota

slow = pytest.mark.slow


def cause(jobs, job):
    return jobs.run("explain", job.name, "--json").json()["cause"]


def nodes(job, role):
    return sorted(pod["spec"]["nodeName"] for pod in job.bound_pods(role))


def template(tmp_path, role, **spec):
    path = tmp_path / f"{role}.yaml"
    path.write_text(yaml.safe_dump({"apiVersion": "v1", "kind": "Pod", "spec": spec}))
    return {f"spark.kubernetes.{role}.podTemplateFile": path}


def test_the_driver_waits_for_the_whole_gang_and_its_status_comes_back(jobs, add_node, namespace):
    add_node(cpu=2)
    job = jobs.submit(runSeconds=0.2, exitCode=3).reaches("queued")
    namespace.holds(lambda: not job.bound_pods("driver"), "the driver waits", 1)
    assert cause(jobs, job) == "no-node"
    add_node(cpu=1)

    assert job.wait() == 3
    assert job.stdout == "finished with 3\n"
    jobs.assert_nothing_left()
    (ended,) = jobs.run("status", "--all", "--json").json()["jobs"]
    assert (ended["name"], ended["exitCode"]) == (job.name, 3)


@slow
def test_room_is_held_for_executors_against_a_later_job(jobs, add_node, drivers, namespace):
    add_node(cpu=3)
    first = jobs.submit(askAfter="never")
    first.says("gang bound")
    second = jobs.submit(runSeconds=0).reaches("queued")
    assert cause(jobs, first) == "handover"
    assert cause(jobs, second) in ("queue-full", "cluster-full", "no-room")
    listed = {job["name"]: job for job in jobs.run("status", "--json").json()["jobs"]}
    assert listed[first.name]["placeholdersBound"] == 2
    assert (listed[second.name]["phase"], listed[second.name]["podsBound"]) == ("queued", 0)

    drivers.ask_for(first.driver(), 2)
    first.says("running with 2 executors up")
    assert (cause(jobs, first), second.bound_pods()) == ("running", [])
    assert jobs.run("cancel", first.driver()["metadata"]["name"]).wait() == 0
    assert (first.wait(), second.wait()) == (70, 0)
    jobs.assert_nothing_left()


@slow
def test_executors_beyond_the_gang_start_when_there_is_room(jobs, add_node, namespace):
    add_node(cpu=3)
    job = jobs.submit({"spark.executor.instances": 4, "spark.volcano.minExecutors": 2})
    job.reaches("running")
    namespace.wait(lambda: len(job.pods("executor")) == 4, "all four to exist")
    assert (len(job.bound_pods("executor")), cause(jobs, job)) == (2, "extra-pods")

    add_node(cpu=2)
    namespace.wait(lambda: len(job.bound_pods("executor")) == 4, "all four to be bound")


@slow
def test_a_gang_of_the_driver_alone(jobs, add_node):
    add_node(cpu=3)
    assert jobs.submit({"spark.volcano.minExecutors": 0}, runSeconds=0).wait() == 0
    jobs.assert_nothing_left()


@slow
def test_each_role_goes_where_its_rules_say(jobs, add_node, scratch, drivers, namespace, tmp_path):
    plain, pool = add_node(cpu=8), {"pool": "gpu"}
    gpus = [
        add_node(8, labels=pool, taints=["pool=gpu:NoSchedule"], resources={"example.com/gpu": 2})
        for _ in range(2)
    ]
    urgent = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": 7}
    scratch.create(urgent | {"metadata": {"name": namespace.name}})
    others = {"matchLabels": {"spark-role": "executor"}}
    apart = [{"labelSelector": others, "topologyKey": "kubernetes.io/hostname"}]
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}
    conf = template(tmp_path, "executor", nodeSelector=pool, affinity=affinity) | {
        "spark.executor.resource.gpu.amount": 1,
        "spark.executor.resource.gpu.vendor": "example.com",
        "spark.volcano.executor.tolerations": "pool=gpu:NoSchedule",
        "spark.volcano.priorityClassName": namespace.name,
    }
    job = jobs.submit(conf, askAfter="never")
    job.says("gang bound")
    assert (nodes(job, "driver"), nodes(job, "placeholder")) == ([plain], sorted(gpus))
    assert {pod["spec"]["priority"] for pod in job.pods()} == {7}

    drivers.ask_for(job.driver(), 2)
    job.reaches("running")
    assert nodes(job, "executor") == sorted(gpus)


@slow
def test_what_admission_adds_is_reserved(jobs, add_node, scratch, namespace, drivers, tmp_path):
    add_node(cpu=4)
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "runc"}
    overhead = {"overhead": {"podFixed": {"cpu": "250m"}}}
    scratch.create(runtime | overhead | {"metadata": {"name": namespace.name}})
    limits = [{"type": "Container", "defaultRequest": {"cpu": "250m"}}]
    limit_range = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults"}}
    namespace.create(limit_range | {"spec": {"limits": limits}})
    containers = [{"name": "spark"}, {"name": "logs", "image": "logs"}]
    conf = template(tmp_path, "executor", runtimeClassName=namespace.name, containers=containers)
    first = jobs.submit(conf, askAfter="never")
    first.says("gang bound")
    # The node is full only if each placeholder holds all of 1500m.
    small = {"spark.volcano.minExecutors": 0, "spark.kubernetes.driver.request.cores": "100m"}
    second = jobs.submit(small).reaches("queued")
    namespace.holds(lambda: not second.bound_pods(), "no room is left", 2)

    drivers.ask_for(first.driver(), 2)
    first.says("running with 2 executors up")
    assert not second.bound_pods()


@slow
def test_an_injected_sidecar_is_reserved(jobs, add_node, control_plane, namespace):
    add_node(cpu=4)
    with injecting_sidecars(control_plane, namespace):
        job = jobs.submit()
        job.says("so the gang is 3.3 CPU")
        job.says("running with 2 executors up")
    assert "may have to wait" not in job.stderr


@slow
def test_the_room_of_executors_that_never_come_is_freed(jobs, add_node, drivers, namespace):
    add_node(cpu=3)
    job = jobs.submit({"spark.volcano.handover.timeout": "3s"}, askAfter="never")
    job.reaches("running")
    namespace.wait(lambda: not job.pods("placeholder"), "the placeholders to go")

    drivers.ask_for(job.driver(), 2)
    job.says("running with 2 executors up")


@slow
def test_the_two_time_limits(jobs, add_node):
    add_node(cpu=3)
    endless = jobs.submit({"spark.volcano.maxRuntime": "2s"})
    assert endless.wait() == 124
    large = jobs.submit({"spark.volcano.queueTimeout": "2s", "spark.executor.instances": 5})

    assert large.wait() == 75
    assert "Last reason: the nodes that it can use" in large.stderr
    jobs.assert_nothing_left()
    assert jobs.run("attach", large.name).wait() == 75


@slow
@pytest.mark.parametrize(("cpu", "stage"), [(2, "queued"), (3, "running")])
def test_a_signal_removes_the_job_and_frees_its_room(jobs, add_node, cpu, stage):
    add_node(cpu=cpu)
    job = jobs.submit().reaches(stage)
    job.process.terminate()

    assert job.wait() == 143
    jobs.assert_nothing_left()
    assert jobs.submit({"spark.executor.instances": cpu - 1}, runSeconds=0).wait() == 0


@slow
def test_a_detached_job_runs_on_and_attach_gives_its_end(jobs, add_node, kubelet):
    add_node(cpu=3)
    job = jobs.submit({"spark.volcano.onSignal": "detach"}).reaches("running")
    job.process.send_signal(signal.SIGINT)
    assert job.wait() == 130

    attach = jobs.run(*shlex.split(job.says("To follow it: (.*)")[1])[1:])
    kubelet.write_log(job.driver(), "last words\n")
    attach.says("running")
    kubelet.end(job.driver(), 5)
    assert (attach.wait(), attach.stdout) == (5, "last words\n")
    jobs.assert_nothing_left()
    assert jobs.run("attach", job.name).wait() == 5


@slow
def test_gc_removes_what_a_killed_submitter_left_and_no_more(jobs, add_node, kubelet, namespace):
    add_node(cpu=6)
    ended, live = (jobs.submit().reaches("running") for _ in range(2))
    silent = jobs.submit(startSeconds=60).reaches("submitting")
    for job in (ended, live, silent):
        job.kill()
    kubelet.end(ended.driver(), 4)
    silent.silence()

    chores = jobs.run("gc", "--json").json()["jobs"]
    assert {each["name"] for each in chores if each["action"] == "remove"} == {
        ended.name,
        silent.name,
    }
    assert [group["metadata"]["name"] for group in namespace.groups()] == [live.name]
    assert len(live.bound_pods()) == 3
    namespace.delete(GROUPS, live.name)
    assert jobs.run("cancel", live.name).wait() == 0
    jobs.assert_nothing_left()


@slow
def test_jobs_take_turns_under_a_quota(jobs, add_node, kubelet, namespace):
    add_node(cpu=16)
    add_quota(namespace, {"requests.cpu": "6"})
    conf = {"spark.executor.instances": 2}
    first = jobs.submit(conf).reaches("running")
    filler = {"name": "filler", "image": "filler", "resources": {"requests": {"cpu": "3"}}}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "filler"}}
    namespace.wait(lambda: not first.pods("placeholder"), "its placeholders to go")
    used = lambda: namespace.get("resourcequotas", "cap")["status"]["used"]  # noqa: E731
    namespace.wait(lambda: used() == {"requests.cpu": "3"}, "the quota to count them out")
    namespace.create(pod | {"spec": {"schedulerName": "none", "containers": [filler]}})
    second = jobs.submit(conf, runSeconds=0).reaches("quota")
    assert cause(jobs, second) == "quota"

    namespace.delete("pods", "filler", grace=0)
    kubelet.end(first.driver(), 0)
    assert (first.wait(), second.wait()) == (0, 0)
    jobs.assert_nothing_left()


@slow
def test_doctor_tells_whether_the_scheduler_runs(jobs, add_node, scheduler):
    add_node(cpu=3)
    checks = jobs.run("doctor", "--json", *jobs.arguments()).json()["checks"]
    assert {each["check"]: each["level"] for each in checks}["scheduler"] == "ok"
    jobs.assert_nothing_left()

    scheduler.stop()
    doctor = jobs.run("doctor", *jobs.arguments())
    assert doctor.wait() == 69
    assert "is not scheduling" in doctor.stdout
    jobs.assert_nothing_left()
