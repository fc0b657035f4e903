"""Executors get their placeholders' room, while pods of both schedulers wait for it."""

import contextlib
import threading

import pytest
import yaml

from integration.cluster.admin import ApiError
from integration.cluster.proxy import DROP
from integration.cluster.rivals import add_quota, add_rivals

EXECUTORS = "spark.executor.instances"
STEPS = {
    "fence": lambda r: r.method == "POST" and '/role": "fence"' in r.body,
    "delete": lambda r: r.method == "DELETE" and "-h1" in r.path,
    "bind": lambda r: r.path.endswith("/binding"),
    "lift": lambda r: r.method == "DELETE" and "-f0" in r.path,
}


def nodes_of(pods):
    return sorted(pod["spec"]["nodeName"] for pod in pods)


@pytest.fixture
def contest(scratch, kube_scheduler, drivers, kubelet):
    """Adds rivals for a bound gang's room, and has its driver ask. Gives the check."""

    def begin(job, queue=""):
        held = nodes_of(job.reaches("handover").bound_pods("placeholder"))
        others = scratch.namespace()
        add_rivals(others, queue or scratch.queue())
        drivers.ask_for(job.driver(), len(held))

        def assert_placed():
            assert nodes_of(job.reaches("running").bound_pods("executor")) == held
            others.wait(lambda: not job.pods("fence"), "the fences to be lifted", 10)
            others.holds(lambda: not others.bound_pods(), "no rival has a node", 1)
            assert not kubelet.rejections(others.name, job.driver()["metadata"]["namespace"])

        return assert_placed

    return begin


@pytest.fixture
def add_policy(scratch, namespace):
    """Refuses the namespace's pods for which the expression is false, such as one with `labels`."""

    def add(expression, labels):
        head = {"apiVersion": "admissionregistration.k8s.io/v1"}
        head["metadata"] = {"name": namespace.name}
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
        match = {"resourceRules": [rule | {"operations": ["CREATE"]}]}
        match["namespaceSelector"] = {
            "matchLabels": {"kubernetes.io/metadata.name": namespace.name}
        }
        check = {"expression": expression, "message": "against our policy"}
        policy = {"matchConstraints": match, "validations": [check]}
        binding = {"policyName": namespace.name, "validationActions": ["Deny"]}
        scratch.create(head | {"kind": "ValidatingAdmissionPolicy", "spec": policy})
        scratch.create(head | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding})
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "labels": labels}}
        pod["spec"] = {"containers": [{"name": "c", "image": "c"}]}

        def is_enforced():
            with contextlib.suppress(ApiError):
                return not namespace.create(pod, dryRun="All")
            return True

        namespace.wait(is_enforced, "the policy to take effect")

    return add


def handover_of(jobs):
    checks = jobs.run("doctor", "--json", *jobs.arguments()).json()["checks"]
    return next((each["level"], each["message"]) for each in checks if each["check"] == "handover")


@pytest.mark.parametrize("owner", ["submitter", "controller"])
def test_each_executor_gets_its_room(owner, jobs, add_node, contest, request):
    if owner == "controller":
        request.getfixturevalue("controller")
    for _ in range(3):
        add_node(cpu=3)

    contest(jobs.submit({EXECUTORS: 8}, askAfter="never"))()


def test_executors_that_come_one_by_one_get_it_too(jobs, add_node, contest):
    add_node(cpu=4)
    keys = ("batch.size", 1), ("batch.delay", "300ms"), ("maxPendingPods", 1)
    conf = {f"spark.kubernetes.allocation.{key}": value for key, value in keys}

    contest(jobs.submit(conf | {EXECUTORS: 3}, askAfter="never"))()


def kill_at(step, proxy, job):
    killed = threading.Event()

    def rule(request):
        if request.is_write and STEPS[step](request) and not killed.is_set():
            job.kill()
            killed.set()
        return DROP if killed.is_set() else None

    proxy.rule = rule
    return killed


@pytest.mark.parametrize("step", STEPS)
def test_after_a_crash_the_next_process_keeps_the_room(step, jobs, proxy, add_node, contest):
    add_node(cpu=2)
    job = jobs.submit({EXECUTORS: 1}, askAfter="never")
    killed = kill_at(step, proxy, job)
    jobs.run("attach", job.reaches("handover").name).says("gang bound")

    contest(job)()
    assert killed.is_set()


def test_a_fence_that_nobody_lifts_ends_by_itself(jobs, proxy, add_node, namespace):
    add_node(cpu=2)
    job = jobs.submit({EXECUTORS: 1}, askAfter=1)
    assert kill_at("bind", proxy, job).wait(60)
    (fence,) = job.pods("fence")

    assert fence["spec"]["activeDeadlineSeconds"] < 10
    namespace.wait_for_phase(fence["metadata"]["name"], "Failed")
    namespace.wait(lambda: job.bound_pods("executor"), "Volcano to bind the executor")


@pytest.mark.parametrize("fate", ["cordoned", "drained", "deleted"])
def test_a_node_that_goes_gets_no_executor(fate, jobs, add_node, admin, namespace, drivers):
    add_node(cpu=1)
    add_node(cpu=1)
    job = jobs.submit({EXECUTORS: 1}, askAfter="never").reaches("handover")
    (held,) = job.pods("placeholder")
    spare = add_node(cpu=1)
    if fate == "deleted":
        admin.delete("nodes", held["spec"]["nodeName"])
    else:
        admin.patch("nodes", held["spec"]["nodeName"], {"spec": {"unschedulable": True}})
    if fate == "drained":
        namespace.delete("pods", held["metadata"]["name"])
    if fate != "deleted":  # The pods of a deleted node linger for a minute.
        moved = lambda: nodes_of(job.bound_pods("placeholder")) == [spare]  # noqa: E731
        namespace.wait(moved, "a new placeholder")
    drivers.ask_for(job.driver(), 1)

    assert nodes_of(job.reaches("running").bound_pods("executor")) == [spare]


def test_an_executor_that_needs_a_scheduler_is_fenced_in(jobs, add_node, contest, tmp_path):
    add_node(cpu=3)
    term = {"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": "kubernetes.io/os"}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    template = tmp_path / "executor.yaml"
    template.write_text(yaml.safe_dump({"kind": "Pod", "spec": {"affinity": apart}}))
    job = jobs.submit({"spark.kubernetes.executor.podTemplateFile": template}, askAfter="never")

    contest(job, "default")()  # Volcano binds it, so another queue's demand would cut its share.


def test_a_quota_of_one_gang_keeps_the_nodes_too(jobs, add_node, namespace, scratch, request):
    request.getfixturevalue("kube_scheduler")
    add_node(cpu=3)
    add_quota(namespace, {"requests.cpu": "3"})
    job = jobs.submit({"spark.kubernetes.driver.container.image": "held"}, askAfter=8)
    job.reaches("handover")
    others = scratch.namespace()
    add_rivals(others, scratch.queue())
    request.getfixturevalue("kubelet").release(job.driver())

    assert len(job.reaches("running").bound_pods("executor")) == 2
    assert not others.bound_pods()


def test_scoped_quotas_count_placeholders_and_executors_apart(jobs, add_node, namespace, contest):
    add_node(cpu=3)
    add_quota(namespace, {"requests.cpu": "3"}, "NotTerminating")
    add_quota(namespace, {"requests.cpu": "2"}, "Terminating")
    contest(jobs.submit(askAfter="never"))()

    larger = jobs.submit({"spark.kubernetes.driver.request.cores": "0.1", EXECUTORS: 3})
    assert (larger.wait(), "can never fit" in larger.stderr) == (69, True)


def test_users_labels_reach_placeholders_and_fences(jobs, add_node, add_policy, namespace, contest):
    add_node(cpu=3)
    add_policy("'team' in object.metadata.labels", {"other": "label"})
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "shuffle"}}
    namespace.create(service | {"spec": {"selector": {"app": "etl"}, "ports": [{"port": 80}]}})
    conf = {f"spark.kubernetes.{role}.label.team": "data" for role in ("driver", "executor")}
    conf["spark.kubernetes.executor.label.app"] = "etl"
    conf["spark.kubernetes.executor.annotation.example.com/cost-centre"] = "42"
    job = jobs.submit(conf, askAfter="never").reaches("handover")

    held = job.pods("placeholder")[0]["metadata"]
    assert not {"app", "spark-role", "spark-app-selector"} & held["labels"].keys()
    assert held["annotations"]["example.com/cost-centre"] == "42"
    contest(job)()


def test_placeholders_outlast_a_driver_that_is_slow_to_start(
    jobs, add_node, namespace, kubelet, scratch, kube_scheduler
):
    add_node(cpu=3)
    conf = {"spark.kubernetes.driver.container.image": "held"}
    job = jobs.submit(conf | {"spark.volcano.handover.timeout": "6s"}).reaches("handover")
    first = {pod["metadata"]["uid"] for pod in job.pods("placeholder")}
    others = scratch.namespace()
    add_rivals(others, scratch.queue())

    others.holds(lambda: not others.bound_pods(), "no rival has a node", 9)
    assert not first & {pod["metadata"]["uid"] for pod in job.pods("placeholder")}
    kubelet.release(job.driver())
    assert len(job.reaches("running").bound_pods("executor")) == 2
    assert not others.bound_pods()


def test_doctor_names_the_swap(jobs, add_node):
    add_node(cpu=3)
    level, message = handover_of(jobs)

    assert (level, message.split(":")[0]) == ("ok", "swap")


def test_the_first_releases_role_gets_the_release(jobs_in, first_release_namespace, add_node):
    add_node(cpu=3)
    jobs = jobs_in(first_release_namespace)
    level, message = handover_of(jobs)

    assert (level, message.split(":")[0], "pods/binding" in message) == ("warning", "release", True)
    assert jobs.submit(runSeconds=0, exitCode=4).wait() == 4
    jobs.assert_nothing_left()


def test_a_policy_against_fences_gets_the_release(jobs, add_node, add_policy):
    add_node(cpu=3)
    role = "spark-volcano/role"
    add_policy(f"object.metadata.labels['{role}'] != 'fence'", {role: "fence"})
    level, message = handover_of(jobs)

    assert (level, message.split(":")[0], "our policy" in message) == ("warning", "release", True)
    assert jobs.submit(runSeconds=0, exitCode=4).wait() == 4
    jobs.assert_nothing_left()


def test_a_handover_needs_no_scheduler_and_hides_no_job(
    jobs, add_node, add_queue, scheduler, drivers
):
    """The job holds 6 of 8 CPUs when the rival arrives, which shrinks its share to 5."""
    add_node(cpu=8)
    conf = {"spark.volcano.queue": add_queue(), EXECUTORS: 5}
    job = jobs.submit(conf, askAfter="never").reaches("handover")
    rival = jobs.submit({"spark.volcano.queue": (queue := add_queue())}).reaches("queued")
    scheduler.stop()
    drivers.ask_for(job.driver(), 5)

    assert len(job.reaches("running").bound_pods("executor")) == 5
    assert (rival.group()["spec"]["queue"], rival.bound_pods()) == (queue, [])
