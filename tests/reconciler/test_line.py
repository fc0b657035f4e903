"""The controller keeps the line, and the jobs' own processes say where they stand."""

import pytest

from spark_volcano._core.marks import DRIVER, PLACEHOLDER, RECORD_ANNOTATION
from spark_volcano._job.handle import Until
from spark_volcano._job.status import read_status
from spark_volcano._protocol.line import LINGER, NOWHERE
from spark_volcano._protocol.order import ROTATION
from spark_volcano._reconciler.ending import cancel_job
from tests.fake.cluster import role_in

LARGE = "spark.executor.instances=23"
"""All of the cluster."""
TOO_LARGE = "spark.executor.instances=33"
OVERDUE = f"{LARGE} spark.volcano.starvationTimeout=1m"


def is_shown(job):
    return job.stored["spec"]["queue"] != NOWHERE


def waiting(cluster, options, name, **how):
    cluster.run(1)
    return cluster.submit(options, name=name, **how).admit().leave_waiting("0/3 nodes")


def other_pod(cluster, restart):
    container = {"name": "c", "resources": {"requests": {"cpu": "1"}}}
    spec = {"nodeName": "a", "restartPolicy": restart, "containers": [container]}
    cluster.add("pods", "other", "neighbour", spec=spec)


def test_a_younger_gang_is_hidden_from_its_submission_until_the_overdue_one_starts(
    cluster,
):
    cluster.leader()
    first = cluster.submit(name="first").run()
    large = waiting(cluster, OVERDUE, "large")
    cluster.run(65)

    small = cluster.submit(name="small", hangs=True)
    cluster.run(90)
    assert (is_shown(large), is_shown(small), small.stage) == (True, False, "submitting")

    first.exit(0)
    large.bind_gang("a" * 8 + "b" * 8 + "c" * 7)
    assert is_shown(small)


@pytest.mark.parametrize(
    ("terms", "options", "after"),
    [({}, LARGE, 1800), ({"timeout": 100}, LARGE, 100), ({"least_timeout": 200}, OVERDUE, 200)],
)
def test_the_controller_sets_the_default_and_the_least_timeout(cluster, terms, options, after):
    cluster.leader(**terms)
    cluster.submit(name="first").run()
    waiting(cluster, options, "large", until=Until.SUBMITTED)
    small = waiting(cluster, "", "small", until=Until.SUBMITTED)

    cluster.run(after - 5)
    assert is_shown(small)
    cluster.run(10)
    assert not is_shown(small)


@pytest.mark.parametrize(("restart", "passes"), [("Always", True), ("Never", False)])
def test_an_overdue_gang_waits_for_other_pods_only_if_they_will_end(cluster, restart, passes):
    other_pod(cluster, restart)
    cluster.leader()
    waiting(cluster, OVERDUE, "large")
    small = waiting(cluster, "", "small")

    cluster.run(65)
    assert is_shown(small) is passes


def test_status_explain_and_submit_give_the_place(cluster):
    cluster.leader()
    cluster.submit("spark.volcano.maxRuntime=1h", name="first").run()
    large = waiting(cluster, OVERDUE, "large")
    small = waiting(cluster, "spark.kubernetes.namespace=other", "small")
    cluster.run(130)

    report, _ = read_status(cluster.user().client, ["other"], [], ended=False)
    assert [job["queue"] for job in report["jobs"]] == ["default"]
    assert report["jobs"][0]["line"] == {
        "position": 2,
        "length": 2,
        "behind": "ns/large",
        "hidden": "overdue",
        "overdue": False,
        "expectedStart": None,
    }
    assert small.explain().cause == "line"
    assert small.said.has("room is kept for ns/large")
    assert "1 of 2 in line in queue default" in large.explain().message
    assert "by declared limits it starts in 57m" in large.explain().message


def test_an_older_gang_that_gives_way_stands_behind_the_overdue_one(cluster):
    cluster.leader()
    cluster.submit(name="first").run()
    small = waiting(cluster, "", "small")
    large = waiting(cluster, OVERDUE, "large")
    cluster.run(65)

    assert not is_shown(small)
    assert "1 of 2 in line" in large.explain().message
    assert "2 of 2 in line" in small.explain().message


def test_so_do_the_bare_gangs_between_them(cluster):
    cluster.leader()
    cluster.submit(name="first").run()
    cluster.submit("spark.executor.instances=19").admit().bind_gang("a" * 5 + "b" * 7 + "c" * 7)
    for n in range(8):
        waiting(cluster, "spark.executor.instances=10", f"small-{n}", until=Until.SUBMITTED)
    large = waiting(cluster, OVERDUE, "large", until=Until.SUBMITTED)
    cluster.run(65)

    assert "1 of 9 in line" in large.explain().message


def test_an_overdue_gangs_number_does_not_depend_on_which_bare_gang_is_shown(cluster):
    cluster.leader()
    cluster.submit(name="first").run()
    cluster.submit("spark.executor.instances=19").admit().bind_gang("a" * 5 + "b" * 7 + "c" * 7)
    for n, size in enumerate([20] * 4 + [10] * 4):
        waiting(cluster, f"spark.executor.instances={size}", f"older-{n}", until=Until.SUBMITTED)
    large = waiting(cluster, OVERDUE, "large", until=Until.SUBMITTED)

    for seconds in (65, ROTATION, ROTATION):
        cluster.run(seconds)
        assert "5 of 9 in line" in large.explain().message


@pytest.mark.parametrize(
    ("options", "passes"),
    [
        ("spark.executor.instances=1", True),
        ("spark.executor.instances=9 spark.volcano.minExecutors=1", False),
        ("spark.executor.instances=1 spark.dynamicAllocation.enabled=true", False),
    ],
)
def test_spare_room_goes_only_to_a_job_that_will_not_outgrow_it(cluster, options, passes):
    cluster.leader()
    cluster.submit(name="first").run()
    waiting(cluster, "spark.executor.instances=21 spark.volcano.starvationTimeout=1m", "large")
    small = waiting(cluster, options, "small")
    cluster.run(65)

    assert is_shown(small) is passes


def test_without_a_controller_the_timeout_is_said_to_need_one(cluster):
    job = waiting(cluster, OVERDUE, "large")
    cluster.run(3)

    assert job.said.has("starvationTimeout needs the controller")


@pytest.fixture
def deep(cluster):
    """A controller, and four jobs of which one is bare. Its submitter has left."""
    leader = cluster.leader()
    jobs = [waiting(cluster, TOO_LARGE, f"job-{n}", until=Until.SUBMITTED) for n in range(4)]
    (bare,) = (job for job in jobs if not is_shown(job))
    assert bare.pods(PLACEHOLDER)  # A cycle that began before it was hidden may yet bind it.
    cluster.run(LINGER)
    assert [pod.role for pod in bare.pods()] == [DRIVER]
    return leader, jobs, bare


def test_a_bare_job_gets_its_placeholders_as_it_nears_the_front(cluster, deep):
    _, jobs, bare = deep

    cancel_job(cluster.user().client, jobs[0].key)
    cluster.settle()

    assert (is_shown(bare), len(bare.pods(PLACEHOLDER))) == (True, 33)


def test_the_placeholders_of_a_bare_job_are_called_lost_only_once_it_has_had_them(
    cluster, deep, caplog
):
    caplog.set_level("INFO")
    _, jobs, bare = deep
    cancel_job(cluster.user().client, jobs[0].key)
    cluster.settle()
    assert "lost placeholder" not in caplog.text

    bare.lose(PLACEHOLDER)

    assert f"{bare.name}: Replacing a lost placeholder" in caplog.text


def test_nor_does_a_new_leader_call_lost_those_that_the_last_had_yet_to_create(
    cluster, deep, caplog
):
    caplog.set_level("INFO")
    leader, jobs, bare = deep
    cluster.api.refuse(lambda each: each.process is leader and role_in(each) == PLACEHOLDER)
    cancel_job(cluster.user().client, jobs[0].key)
    cluster.settle()
    assert (is_shown(bare), bare.pods(PLACEHOLDER)) == (True, [])
    leader.dead = True

    cluster.leader()

    assert len(bare.pods(PLACEHOLDER)) == 33
    assert "lost placeholder" not in caplog.text


def test_a_job_that_joins_a_deep_line_creates_no_placeholder(cluster, deep):
    mark = cluster.mark()
    job = cluster.submit(TOO_LARGE, name="last")
    made = [each for each in cluster.writes(mark) if role_in(each) == PLACEHOLDER]

    assert job.stage == "queued"
    assert [each for each in made if each.process is job.process] == []


@pytest.mark.parametrize("rescue", ["gc", "attach"])
def test_a_bare_job_is_brought_back_once_the_controller_is_gone(cluster, deep, rescue):
    leader, _, bare = deep
    leader.dead = True

    cluster.gc() if rescue == "gc" else cluster.attach(bare)
    cluster.run(15)

    assert (is_shown(bare), len(bare.pods(PLACEHOLDER))) == (True, 33)


def test_a_job_of_the_first_release_is_never_left_bare(cluster, deep):
    _, _, bare = deep
    record = bare.group.annotations[RECORD_ANNOTATION].replace('"priority":0,', "")

    bare.patch({"metadata": {"annotations": {RECORD_ANNOTATION: record}}})

    assert (is_shown(bare), len(bare.pods(PLACEHOLDER))) == (True, 33)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"cluster_mode":true', '"cluster_mode":"true"'),
        ('"max_runtime":null', '"max_runtime":1e12'),
        ('"spec":{', '"spec":{"nodeSelector":["x"],'),
    ],
)
@pytest.mark.parametrize("stage", ["queued", "running"])
def test_one_edited_record_stops_no_other_job(cluster, stage, old, new):
    edited = cluster.submit(name="edited")
    (edited.run() if stage == "running" else edited).abandon()
    for pod in edited.pods(PLACEHOLDER):
        cluster.api.delete("pods", "ns", pod.name)
    record = edited.group.annotations[RECORD_ANNOTATION]
    assert old in record
    edited.patch({"metadata": {"annotations": {RECORD_ANNOTATION: record.replace(old, new)}}})

    leader = cluster.leader()
    job = waiting(cluster, LARGE, "job")
    cluster.run(10)

    assert job.key in leader.leader.cache.line
    assert job.said.has("this gang needs 24 CPU")
    assert not job.task.done


def test_a_submitter_that_cannot_read_the_lease_does_not_show_what_the_controller_hides(cluster):
    cluster.leader()
    cluster.submit(name="first").run()
    waiting(cluster, OVERDUE, "large", until=Until.SUBMITTED)
    cluster.run(65)
    small = waiting(cluster, "", "small", by=cluster.user(without=["leases"]))
    mark = cluster.mark()

    cluster.run(130)

    assert [each for each in cluster.writes(mark) if each.process is small.process]
    assert [each for each in cluster.writes(mark) if each.body.get("spec")] == []


def test_a_hidden_group_is_put_back_in_its_queue_before_it_goes(cluster, deep):
    mark = cluster.mark()

    cancel_job(cluster.user().client, deep[2].key)

    specs = [each.body.get("spec") for each in cluster.writes(mark) if each.verb == "patch"]
    assert {"queue": "default", "minMember": 2} in specs
