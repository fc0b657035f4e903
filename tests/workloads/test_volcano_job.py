import pytest

from tests.workloads import manifests as m

MASTER = m.task("master", 1, m.pod("4"))


def env_of(result, task):
    [found] = [each for each in result.only("Job")["spec"]["tasks"] if each["name"] == task]
    return {each.pop("name"): each for each in found["template"]["spec"]["containers"][0]["env"]}


def test_the_defaults_are_written_out_and_no_group_is_made(gang):
    result = gang(m.volcano_job(MASTER, m.task(replicas=4, minAvailable=2)))
    assert result.kinds == ["Job"]
    spec = result.objects[0]["spec"]
    assert (spec["minAvailable"], spec["schedulerName"], spec["queue"]) == (3, "volcano", "default")
    assert result.size == (3, {"cpu": "6"})


def test_task_minimums_come_before_spare_replicas(gang):
    tasks = m.task(replicas=4, minAvailable=1), MASTER | {"minAvailable": 1}
    assert gang(m.volcano_job(*tasks, minAvailable=3)).size == (3, {"cpu": "6"})


def test_tasks_of_higher_priority_are_counted_first(gang):
    high = m.document("scheduling.k8s.io/v1", "PriorityClass", "high", value=10)
    master = m.task("master", 1, m.pod("4", priorityClassName="high"))
    job = m.volcano_job(m.task(replicas=4), master, minAvailable=2)
    assert gang(high, job).size == (2, {"cpu": "5"})
    assert "the value of high is unknown" in gang(job).err


def test_a_task_minimum_that_volcano_would_ignore_is_made_to_count(gang):
    job = m.volcano_job(m.task(replicas=4), MASTER | {"minAvailable": 1}, minAvailable=3)
    assert "Volcano ignores them all. Write 2." in gang.problems(job)
    result = gang(job)
    assert result.spec["minTaskMember"] == {"worker": 2, "master": 1}
    assert result.size == (3, {"cpu": "6"})


def test_task_minimums_above_the_jobs_are_a_problem(gang):
    job = m.volcano_job(m.task(replicas=4, minAvailable=4), minAvailable=2)
    assert "ignores every task's minimum while 2 is below their sum, 4" in gang.problems(job)


def test_a_task_that_waits_for_another_is_no_member(gang):
    job = m.volcano_job(m.task(), MASTER | {"dependsOn": {"name": ["worker"]}})
    assert gang(job).size == (2, {"cpu": "2"})
    assert "would never fill" in gang.problems(job)


def test_limits_are_repeated_as_requests_for_volcanos_sum(gang):
    job = m.volcano_job(m.task(template=m.pod(limits={m.GPU: 1})))
    [task] = gang(job).objects[0]["spec"]["tasks"]
    assert task["template"]["spec"]["containers"][0]["resources"]["requests"][m.GPU] == 1


def test_flags_set_the_jobs_own_fields(gang):
    flags = ["--queue=etl", "--priority-class=high", "--min-member=1", "--topology-mode=soft"]
    spec = gang(m.volcano_job(queue="other"), *flags).objects[0]["spec"]
    assert (spec["queue"], spec["priorityClassName"], spec["minAvailable"]) == ("etl", "high", 1)
    assert spec["networkTopology"] == {"mode": "soft"}


def test_a_sound_job_passes_the_check(gang):
    assert gang.problems(m.volcano_job(MASTER, m.task())) == ""


def test_dlrover_gets_its_plugins_and_variables(gang):
    [job] = m.example("volcano-job")
    job["spec"]["plugins"] = {"svc": ["--disable-network-policy"]}
    result = gang(job, "--dlrover")

    assert result.objects[0]["spec"]["plugins"] == {"svc": ["--disable-network-policy"], "env": []}
    env = env_of(result, "worker")
    assert "task-index" in env["NODE_RANK"]["valueFrom"]["fieldRef"]["fieldPath"]
    source = {"name": "elastic-svc", "key": "VC_WORKER_NUM"}
    assert env["NODE_NUM"] == env["WORLD_SIZE"] == {"valueFrom": {"configMapKeyRef": source}}
    assert env["DLROVER_MASTER_PORT"] == {"value": "50001"}
    assert "NODE_RANK" not in env_of(result, "master")
    assert gang(*result.objects, "--dlrover").objects == result.objects
    assert gang.problems(*result.objects, "--dlrover") == ""


def test_dlrover_keeps_the_users_variables_after_those_they_may_name(gang):
    own = [{"name": "DLROVER_MASTER_PORT", "value": "7"}, {"name": "OUT", "value": "$(NODE_RANK)"}]
    worker = m.task(template={"spec": {"containers": [m.container(env=own)]}})
    result = gang(m.volcano_job(MASTER, worker), "--dlrover")
    names = list(env_of(result, "worker"))
    assert names.index("NODE_RANK") < names.index("OUT")
    assert names.index("DLROVER_MASTER_PORT") < names.index("DLROVER_MASTER_ADDR")
    assert env_of(result, "master")["DLROVER_MASTER_PORT"] == {"value": "7"}


@pytest.mark.parametrize(("platform", "told"), [("volcano", True), ("local", False)])
def test_what_stock_dlrover_supports_is_told(gang, platform, told):
    args = ["--platform", platform, "--port=$(DLROVER_MASTER_PORT)"]
    master = m.task("master", 1, {"spec": {"containers": [m.container(args=args)]}})
    result = gang(m.volcano_job(master, m.task()), "--dlrover")
    assert ("has no Volcano platform" in result.err) is told


def test_dlrovers_master_is_always_a_member(gang):
    job = m.volcano_job(m.task(replicas=4), MASTER, minAvailable=3)
    assert gang(job, "--dlrover").spec["minTaskMember"] == {"worker": 2, "master": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([m.volcano_job(m.task(minAvailable=3))], "tasks[0].minAvailable: 3 is above the task's 2"),
        ([m.volcano_job(m.task(), m.task())], "another task is named worker"),
        ([m.volcano_job(m.task(replicas=0))], "no task has a pod"),
        ([m.volcano_job(m.task(dependsOn={"name": ["x"]}))], "no other task is named x"),
        ([m.volcano_job(), "--writer=spark-volcano"], "Volcano always writes"),
        ([m.volcano_job(), "--dlrover"], "Name them master and worker"),
        ([m.volcano_job(m.task("master"), m.task()), "--dlrover"], "has one master"),
    ],
)
def test_refusals(gang, arguments, message):
    assert message in gang.refuses(*arguments)


def test_a_lowered_minimum_does_not_lower_the_bar_for_success(gang):
    result = gang(m.volcano_job(MASTER, m.task(replicas=8, dependsOn={"name": ["master"]})))
    spec = result.objects[0]["spec"]
    assert (spec["minAvailable"], spec["minSuccess"]) == (1, 9)
    assert "start one by one" in result.err


def test_a_minimum_that_any_task_can_fill_is_pointed_out(gang):
    assert "any 3 pods start" in gang(m.volcano_job(MASTER, m.task(replicas=4), minAvailable=3)).err


def test_dlrover_with_a_gang_below_its_world_size_is_pointed_out(gang):
    job = m.volcano_job(MASTER, m.task(replicas=4), minAvailable=4)
    assert "smaller than NODE_NUM. Write 5" in gang("--dlrover", job).err


def test_check_compares_the_manifest_with_the_flags(gang):
    job = m.volcano_job(m.task(), queue="adhoc", minAvailable=2, schedulerName="volcano")
    assert gang.problems("--queue=adhoc", job) == ""
    assert "the flags ask for queue etl" in gang.problems("--queue=etl", job)
    too_many = m.volcano_job(m.task(), minAvailable=99)
    assert "99 is more than" in gang.refuses("--check", "--min-member=2", too_many)


def test_each_run_of_a_cron_job_is_the_job_that_its_template_would_be(gang):
    tasks = (
        m.task(template=m.pod(limits={m.GPU: 1})),
        m.task("b", 1, dependsOn={"name": ["worker"]}),
    )
    result = gang(m.volcano_cron_job(*tasks), m.volcano_job(*tasks), "--queue=etl")
    cron, job = result.objects
    assert cron["spec"] == {"schedule": "@daily", "jobTemplate": {"spec": job["spec"]}}
    assert (result.size, result.spec["queue"]) == ((2, {"cpu": "2", m.GPU: "2"}), "etl")


def test_a_cron_jobs_queue_annotation_reaches_its_runs(gang):
    cron = m.volcano_cron_job()
    cron["metadata"]["annotations"] = {m.QUEUE: "etl"}
    assert gang(cron).objects[0]["spec"]["jobTemplate"]["spec"]["queue"] == "etl"
