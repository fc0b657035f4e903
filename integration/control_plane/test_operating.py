"""`status`, `explain`, `attach`, `cancel` and `gc`, and what they keep secret."""

import json
import re

import pytest

from integration.cluster.admin import read_objects
from integration.install import CHECKOUT


def foreign_group(name, **spec):
    kind = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup"}
    return kind | {"metadata": {"name": name}, "spec": {"minMember": 1, **spec}}


def test_status_and_explain_give_the_figures(jobs, add_node, add_queue, namespace, admin):
    add_node(cpu=32)
    jobs.conf["spark.volcano.queue"] = queue = add_queue(capability={"cpu": "7"})
    running = jobs.submit().reaches("running")
    namespace.create(foreign_group("stale", queue=queue, minResources={"cpu": "2"}))
    namespace.wait(
        lambda: namespace.get("podgroups", "stale").get("status", {}).get("phase") == "Inqueue",
        "the empty group to be admitted",
    )
    # Its node comes late, since a gang that fits may be bound while still parked.
    waiting = jobs.submit({"spark.kubernetes.node.selector.pool": "late"}).reaches("queued")
    add_node(cpu=4, labels={"pool": "late"})
    reason = (
        f"queue {queue} has 2 CPU free of 7 CPU, this gang needs 3 CPU; held by "
        f"{namespace.name}/stale (2 CPU, no pods), {namespace.name}/{running.name} (3 CPU)"
    )
    waiting.says(re.escape(reason))

    by_driver = jobs.run("explain", waiting.driver()["metadata"]["name"])
    table, report = jobs.run("status"), jobs.run("status", "--json").json()
    assert (by_driver.wait(), by_driver.stdout) == (0, f"{waiting.name}: {reason}\n")
    assert [(j["name"], j["queue"], j["phase"], j["podsBound"]) for j in report["jobs"]] == [
        (running.name, queue, "running", 3),
        (waiting.name, queue, "queued", 0),
    ]
    assert report["jobs"][1]["waitedSeconds"] > 2
    (use,) = (each for each in report["queues"] if each["name"] == queue)
    assert (use["allocated"]["cpu"], use["capability"]) == ("3", {"cpu": "7"})
    assert table.wait() == 0
    assert re.search(
        rf"{waiting.name} +{queue} +queued +1\+2 \(3 CPU, \S+ memory\) +0", table.stdout
    )
    assert jobs.run("explain", "stale", "--json").json()["cause"] == "no-pods"


def test_explain_tells_the_causes_apart(jobs, add_node):
    add_node(cpu=4, labels={"pool": "small"})
    add_node(cpu=16, labels={"pool": "gpu"}, taints=["gpu=yes:NoSchedule"])
    pool = "spark.kubernetes.node.selector.pool"
    cases = [
        ({pool: "gpu"}, "no-node", "untolerated taint gpu=yes:NoSchedule"),
        ({pool: "none"}, "no-node", "pool=none"),
        ({"spark.executor.cores": 5}, "no-node", "too small (4 CPU)"),
        ({"spark.kubernetes.container.image": "missing"}, "image", "ImagePullBackOff"),
    ]
    started = [jobs.submit(conf) for conf, _, _ in cases]

    for job, (_, cause, detail) in zip(started, cases, strict=True):
        job.says(rf"\[\w+\] .*{re.escape(detail)}")
        found = jobs.run("explain", job.name, "--json").json()
        assert (found["cause"], detail in found["message"]) == (cause, True)


@pytest.mark.parametrize("stage", ["submitting", "queued", "running"])
def test_cancel_ends_the_job_and_its_submitter(jobs, add_node, namespace, stage):
    add_node(cpu=3 if stage == "running" else 1)
    job = jobs.submit(startSeconds=60 if stage == "submitting" else 0).reaches(stage)

    assert f"podgroup/{job.name}" in jobs.run("cancel", job.name, "--json").json()["removed"]
    assert job.wait() == 70
    assert not namespace.pods()
    assert not namespace.list("podgroups")


def test_what_is_not_ours_is_never_touched(jobs, namespace):
    group = foreign_group("theirs")
    group["metadata"]["labels"] = {"spark-volcano/group": "theirs"}
    namespace.create(group)

    for verb in ("cancel", "attach"):
        command = jobs.run(verb, "theirs")
        assert (command.wait(), "did not submit theirs" in command.stderr) == (2, True)
    assert jobs.run("gc", "--json").json()["jobs"] == []
    assert namespace.get("podgroups", "theirs")
    typo = jobs.run("cancel", "their")
    assert (typo.wait(), "Did you mean theirs?" in typo.stderr) == (2, True)


def test_gc_removes_only_what_is_abandoned(jobs, add_node, kubelet, namespace):
    add_node(cpu=6)
    running, ended = (jobs.submit().reaches("running") for _ in range(2))
    too_large = {"spark.executor.cores": 8, "spark.volcano.queueTimeout": "1h"}
    waiting = jobs.submit(too_large).reaches("queued")
    submitting = jobs.submit(startSeconds=60).reaches("submitting")
    for job in (running, ended, waiting):
        job.kill()
        job.silence()
    long_ago = {"spark-volcano/since": "2020-01-01T00:00:00.000Z"}  # past its queueTimeout
    namespace.patch("podgroups", waiting.name, {"metadata": {"annotations": long_ago}})
    kubelet.end(ended.driver())

    def removals(*flags):
        chores = jobs.run("gc", "--json", *flags).json()["jobs"]
        return [each["name"] for each in chores if each["action"] == "remove"]

    assert removals("--dry-run") == [ended.name]
    assert ended.group()
    assert removals() == [ended.name]
    left = {group["metadata"]["name"] for group in namespace.list("podgroups")}
    assert left == {running.name, waiting.name, submitting.name}
    assert len(running.bound_pods()) == 3
    submitting.process.terminate()
    assert submitting.wait() == 143


def test_the_cron_job_is_valid_and_its_account_can_collect(jobs, namespace, add_node, kubelet):
    add_node(cpu=3)
    objects = read_objects(CHECKOUT / "conf" / "gc-cronjob.yaml")
    for each in objects:
        namespace.create(each)
    pod = objects[-1]["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    job = jobs.submit().reaches("running")
    job.kill()
    kubelet.end(job.driver())

    env = {"KUBECONFIG": str(namespace.kubeconfig_for(pod["serviceAccountName"]))}
    assert jobs.run(*pod["containers"][0]["command"][1:], env=env).wait() == 0
    jobs.assert_nothing_left()


def test_secrets_reach_spark_and_nothing_else(jobs, add_node, kubelet, namespace, tmp_path):
    add_node(cpu=3)
    secrets = ["hunter2 'quoted'", 'tok"en-123456', "pa55w0rd-arg", "by-own-rule"]
    conf = {
        "spark.hadoop.fs.s3a.secret.key": secrets[0],
        "spark.executorEnv.API_TOKEN": secrets[1],
        "spark.redaction.regex": "(?i)secret|password|token|pin",
        "spark.bank.pin": secrets[3],
        "spark.app.name": f"load password={secrets[2]}",
    }
    arguments, record = ["--db-password", secrets[2]], tmp_path / "arguments"
    failing = jobs.submit(conf, application_arguments=arguments, failWith=1)
    job = jobs.submit(
        conf, application_arguments=arguments, env={"STANDIN_ARGUMENTS": str(record)}, askAfter=2
    )
    stored = json.dumps([job.reaches("handover").group(), job.pods("placeholder")])
    status = jobs.run("status", "--json")
    kubelet.write_log(job.driver(), "".join(f"using {secret}\n" for secret in secrets))
    job.reaches("running")
    kubelet.end(job.driver())

    assert (job.wait(), failing.wait(), status.wait()) == (0, 1, 0)
    assert job.stdout == "using *********(redacted)\n" * 4
    shown = stored + job.stderr + failing.stderr + status.stdout
    given = " ".join(json.loads(record.read_text())["words"])
    for secret in secrets:
        assert secret in given
        assert not re.search(re.escape(secret[-6:]), shown)


def test_gc_goes_on_past_a_job_that_it_may_not_remove(jobs, proxy, add_node, kubelet):
    add_node(cpu=6)
    refused, other = (jobs.submit().reaches("running") for _ in range(2))
    for job in (refused, other):
        job.kill()
        kubelet.end(job.driver())
    proxy.rule = lambda request: 403 if request.is_write and refused.name in request.path else None
    command = jobs.run("gc", "-n", jobs.namespace.name, "--master", jobs.conf["spark.master"])

    assert command.wait() == 74
    assert f"Could not remove {jobs.namespace.name}/{refused.name}" in command.stdout
    assert (bool(refused.group()), other.group()) == (True, None)
