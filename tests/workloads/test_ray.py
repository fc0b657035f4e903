import pytest

from tests.workloads import manifests as m

OPERATOR = "--writer=operator"


def size(members, cpu, memory):
    return members, {"cpu": cpu, "memory": f"{memory}Mi"}


@pytest.mark.parametrize(
    ("group", "workers"),
    [
        ({"replicas": 3, "minReplicas": 1}, 3),
        ({"replicas": 1, "minReplicas": 2}, 2),
        ({"replicas": 9, "maxReplicas": 4}, 4),
        ({"minReplicas": 2}, 2),
        ({"replicas": 2, "numOfHosts": 4}, 8),
        ({"replicas": 3, "minReplicas": 3, "suspend": True}, 0),
    ],
)
def test_members_without_autoscaling(gang, group, workers):
    result = gang(m.ray_cluster(m.workers(**group)))
    assert result.size == size(1 + workers, str(2 + workers), 2048 + 1024 * workers)


def test_autoscaling_counts_the_minimum_and_the_autoscaler(gang):
    group = m.workers(replicas=5, minReplicas=1, numOfHosts=2)
    result = gang(m.ray_cluster(group, enableInTreeAutoscaling=True))
    assert result.size == size(3, "4500m", 4608)
    assert result.spec["minTaskMember"] == {"headgroup": 1, "small": 2}


def test_the_autoscalers_resources_replace_the_default(gang):
    options = {"resources": {"limits": {"cpu": "1"}}}
    cluster = m.ray_cluster(enableInTreeAutoscaling=True, autoscalerOptions=options)
    assert gang(cluster).size == size(1, "3", 2048)


def test_a_small_worker_takes_what_the_injected_init_container_asks(gang):
    cluster = m.ray_cluster(m.workers(template=m.pod("100m"), replicas=2))
    assert gang(cluster).size == size(3, "2400m", 2560)


def test_the_history_collector_is_on_every_pod(gang):
    options = {"collectorOptions": {"image": "collector"}}
    cluster = m.ray_cluster(m.workers(replicas=1), historyServerOptions=options)
    assert gang(cluster).size == size(2, "3100m", 3200)


@pytest.mark.parametrize(
    ("spec", "cpu", "memory"),
    [
        ({}, "3500m", 3272),
        ({"submitterPodTemplate": m.pod("1")}, "4", 3072),
        ({"submissionMode": "SidecarMode"}, "3500m", 3272),
        ({"submissionMode": "HTTPMode"}, "3", 3072),
        ({"submissionMode": "InteractiveMode"}, "3", 3072),
    ],
)
def test_the_submitter_is_resources_but_no_member(gang, spec, cpu, memory):
    assert gang(m.ray_job(m.workers(replicas=1), **spec)).size == size(2, cpu, memory)


def test_every_template_joins_the_group(gang):
    result = gang(m.ray_job(m.workers(replicas=1), m.workers("idle", replicas=0)))
    spec = result.only("RayJob")["spec"]
    cluster = spec["rayClusterSpec"]
    templates = [
        *(each["template"] for each in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])),
        spec["submitterPodTemplate"],
    ]
    assert [m.marks(each) for each in templates] == [("volcano", "ray-r-pg")] * 4
    assert templates[-1]["spec"]["containers"][0]["image"] == "busybox"
    assert "pass --writer operator" in result.err


def test_labels_give_the_defaults_and_flags_win(gang):
    cluster = m.ray_cluster()
    cluster["metadata"]["labels"] = {
        "volcano.sh/queue-name": "etl",
        "ray.io/priority-class-name": "high",
        "volcano.sh/network-topology-mode": "soft",
    }
    spec = gang(cluster, "--queue=adhoc", "--topology-tier=2").spec
    assert (spec["queue"], spec["priorityClassName"]) == ("adhoc", "high")
    assert spec["networkTopology"] == {"mode": "soft", "highestTierAllowed": 2}


def test_a_lower_minimum_still_needs_the_head(gang):
    result = gang(m.ray_cluster(m.workers(replicas=4)), "--min-member=3")
    assert result.size == size(3, "4", 4096)
    spec = result.only("RayCluster")["spec"]
    groups = spec["headGroupSpec"], *spec["workerGroupSpecs"]
    marks = [each["template"]["metadata"]["annotations"] for each in groups]
    assert ["volcano.sh/task-priority" in each for each in marks] == [True, False]
    assert result.spec["minTaskMember"] == {"headgroup": 1, "small": 2}


def test_a_suspended_cluster_reserves_nothing(gang):
    assert gang(m.ray_cluster(m.workers(replicas=2), suspend=True)).size == (3, None)


def test_where_kuberay_writes_the_group_only_its_labels_are_set(gang):
    job = m.ray_job(m.workers(replicas=2))
    result = gang(job, OPERATOR, "--queue=etl", "--priority-class=high", "--topology-tier=1")
    assert result.kinds == ["RayJob"]
    assert result.objects[0]["spec"] == job["spec"]
    assert result.objects[0]["metadata"]["labels"] == {
        "volcano.sh/queue-name": "etl",
        "ray.io/priority-class-name": "high",
        "volcano.sh/network-topology-mode": "hard",
        "volcano.sh/network-topology-highest-tier-allowed": "1",
    }
    assert result.size == size(3, "4500m", 4296)


def test_handing_the_group_to_kuberay_drops_ours(gang):
    ours = gang(m.ray_cluster(), "--queue=etl").objects
    result = gang(*ours, OPERATOR)
    assert (result.kinds, result.spec["queue"]) == (["RayCluster"], "etl")


def test_kuberays_short_sum_is_told(gang):
    result = gang(m.ray_cluster(enableInTreeAutoscaling=True), OPERATOR)
    assert "will write 2 CPU, 2048Mi memory for pods that take 2.5 CPU, 2560Mi" in result.err


@pytest.mark.parametrize(("options", "told"), [({}, True), ({"backend": "rocksdb"}, False)])
def test_the_redis_cleanup_pod_is_told_of(gang, options, told):
    cluster = m.ray_cluster(m.workers(replicas=1), gcsFaultToleranceOptions=options)
    assert ("Redis cleanup" in gang(cluster).err) is told


def test_a_job_on_an_existing_cluster_passes_through_beside_it(gang):
    guest = m.document("ray.io/v1", "RayJob", "g", spec={"clusterSelector": {"a": "r"}})
    assert gang(m.ray_cluster(), guest).only("RayJob") == guest
    assert "Run gang on that RayCluster" in gang.refuses(guest)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([m.ray_cluster(m.workers(minReplicas=3, maxReplicas=2))], "3 is above maxReplicas"),
        ([m.ray_cluster(m.workers(), m.workers())], "another group is named small"),
        ([m.ray_cluster(m.workers(replica=2))], "Write replicas"),
        ([m.ray_cluster(enableInTreeAutoscaling="true")], "without quotes"),
        ([m.ray_job(submissionMode="Http")], "Write one of K8sJobMode"),
        ([m.ray_cluster(m.workers(replicas=2)), OPERATOR, "--min-member=2"], "waits for 3 pods"),
        ([m.ray_cluster(), m.pod_group("ray-r-pg"), OPERATOR], "Remove this one"),
    ],
)
def test_refusals(gang, arguments, message):
    assert message in gang.refuses(*arguments)


def test_a_service_joins_one_group_unless_kuberay_writes_them(gang):
    service = m.ray_service(m.workers(replicas=2))
    ours, theirs = gang(service), gang(service, "--writer=operator", "--queue=etl")
    assert ours.size == theirs.size == (3, {"cpu": "4", "memory": "4096Mi"})

    config = ours.only("RayService")["spec"]["rayClusterConfig"]
    for group in (config["headGroupSpec"], *config["workerGroupSpecs"]):
        assert m.marks(group["template"]) == ("volcano", ours.only("PodGroup")["metadata"]["name"])
    assert "an upgrade's new cluster" in ours.err

    [written] = theirs.objects
    assert written["spec"] == service["spec"]
    assert written["metadata"]["labels"] == {"volcano.sh/queue-name": "etl"}
    assert "Each cluster's PodGroup" in theirs.err


@pytest.mark.parametrize(
    ("bounds", "starts"), [({"minReplicas": 2}, 2), ({"replicas": 9, "maxReplicas": 3}, 3)]
)
def test_kuberay_is_told_the_replicas_that_it_will_start(gang, bounds, starts):
    result = gang(m.ray_cluster(m.workers(**bounds)), "--writer=operator")
    assert result.objects[0]["spec"]["workerGroupSpecs"][0]["replicas"] == starts


def test_no_hosts_become_one_in_a_cluster_that_kuberay_makes(gang):
    assert gang(m.ray_service(m.workers(replicas=2, numOfHosts=0))).spec["minMember"] == 3
