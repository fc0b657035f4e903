"""A job from a stranger's keys reads nothing of this machine's."""

import copy

import pytest

from spark_volcano._errors import InputError
from spark_volcano._planner.build import plan_job
from spark_volcano._planner.inputs.job import job_from_conf
from spark_volcano._remote import with_remote_templates
from tests.planner.jobs import DRIVER_FILE, EXECUTOR_FILE, GROUP_FILE, requests, write

CONF = {"spark.submit.deployMode": "cluster"}
SIDECAR = {"name": "b", "args": [1, True], "resources": {"requests": {"cpu": 0.5}}}
POD = {"kind": "Pod", "spec": {"containers": [{"name": "a"}, SIDECAR]}}


def test_given_templates_stand_in_for_the_files(spark_home):
    write(spark_home / "conf" / "spark-defaults.conf", "spark.executor.cores 9")
    conf = CONF | {
        EXECUTOR_FILE: write("t.yaml", "not a template"),
        "spark.kubernetes.resource.type": "python",
        "spark.mine": "1g",
        "spark.executor.memoryOverhead": "${spark.mine}",
    }
    templates = {"driver": POD, "executor": POD, "group": {"spec": {"queue": "etl"}}}
    before = copy.deepcopy(templates)
    planned = plan_job(job_from_conf(conf, templates=templates), name="mine")
    assert requests(planned.driver_pod) == {"cpu": "1500m", "memory": "1433Mi"}
    assert requests(planned.executor_pod) == {"cpu": "1500m", "memory": "2048Mi"}
    assert planned.executor_template["spec"]["containers"][1]["args"] == ["1", "true"]
    assert planned.pod_group["spec"]["queue"] == "etl"
    assert templates == before


@pytest.mark.parametrize("key", [DRIVER_FILE, EXECUTOR_FILE, GROUP_FILE])
@pytest.mark.parametrize("uri", ["t.yaml", "http://127.0.0.1:1/t.yaml"])
def test_a_template_that_is_not_given_is_refused_unread(key, uri):
    write("t.yaml", {"spec": {}})
    with pytest.raises(InputError, match="was not given"):
        plan_job(with_remote_templates(job_from_conf(CONF | {key: uri})))


@pytest.mark.parametrize("reference", ["${env:MINE}", "${system:user.name}"])
def test_no_variable_is_read(monkeypatch, reference):
    monkeypatch.setenv("MINE", "etl")
    with pytest.raises(InputError, match="Write it out"):
        plan_job(job_from_conf(CONF | {"spark.volcano.queue": reference}))
