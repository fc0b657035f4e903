"""`status -A` and `gc -A`, under the roles that conf/ ships."""

import json

import pytest

from spark_volcano._cli import gc, status

ELSEWHERE = "spark.kubernetes.namespace=other"


@pytest.fixture
def run(cluster, monkeypatch, capsys):
    def run(command, process):
        for module in (gc, status):
            monkeypatch.setattr(module, "locate", lambda *_: (process.client, "ns"))
        assert command(["-A", "--json"]) == 0
        out, err = capsys.readouterr()
        return {job["name"]: job for job in json.loads(out)["jobs"]}, err

    for name, options in (("mine", ""), ("theirs", ELSEWHERE)):
        cluster.submit(options, name=name).run().abandon().exit(0)
    return run


def test_status_shows_all_groups_and_says_whose_pods_it_cannot_see(cluster, run):
    jobs, err = run(status.status_command, cluster.user(namespaces=["ns"]))

    assert (jobs["mine"]["podsBound"], jobs["theirs"]["podsBound"]) == (2, None)
    assert err == "You may not read the pods of: other.\n"


def test_gc_collects_where_it_may(cluster, run):
    jobs, err = run(gc.gc_command, cluster.user(namespaces=["ns"]))

    assert (list(jobs), "other" in err) == (["mine"], True)
    assert [each["metadata"]["name"] for each in cluster.api.list("podgroups")] == ["theirs"]


@pytest.mark.parametrize("command", [status.status_command, gc.gc_command])
def test_without_the_cluster_role_it_is_one_namespace(cluster, run, command):
    jobs, err = run(command, cluster.user(namespaces=["ns"], reader=False))

    assert list(jobs) == ["mine"]
    assert err.startswith("Only namespace ns")


@pytest.mark.parametrize("command", [status.status_command, gc.gc_command])
def test_with_rights_everywhere_it_is_all_of_them(cluster, run, command):
    jobs, err = run(command, cluster.user(namespaces=[None]))

    assert (list(jobs), err) == (["mine", "theirs"], "")
