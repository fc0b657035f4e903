"""Of several replicas, one acts."""

from spark_volcano._core.marks import EXECUTOR
from spark_volcano._kube.lease import DURATION, RETRY_PERIOD


def actors(cluster, since):
    return {each.process for each in cluster.writes(since)}


def test_the_second_replica_waits_and_goes_on_when_the_first_dies(cluster):
    job = cluster.submit().abandon()
    mark = cluster.mark()
    first, second = cluster.replica(), cluster.replica()
    job.bind_gang()
    cluster.run(20)
    assert actors(cluster, mark) == {first}

    first.dead = True
    job.ask()
    cluster.run(DURATION + 2 * RETRY_PERIOD + 1)

    assert second.replica.leader
    assert job.nodes(EXECUTOR) == ["a", "b"]


def test_a_leader_that_cannot_renew_stops_before_another_begins(cluster):
    first, second = cluster.replica(), cluster.replica()
    cluster.api.refuse(lambda each: each.process is first and each.resource == "leases")

    leading = []
    for _ in range(25):
        leading.append(tuple(bool(each.replica.leader) for each in (first, second)))
        cluster.run(1)

    assert list(dict.fromkeys(leading)) == [(True, False), (False, False), (False, True)]


def test_it_starts_afresh_after_its_watches_have_failed(cluster):
    job = cluster.submit().abandon()
    cluster.replica()
    allow = cluster.api.refuse(lambda each: each.verb == "list" and each.resource == "pods")
    cluster.api.expire_watches()
    cluster.run(80)

    allow()
    job.run()
    cluster.run(5)

    assert job.nodes(EXECUTOR) == ["a", "b"]
