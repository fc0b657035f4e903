import pytest

from spark_volcano._cli import dispatch, shells
from spark_volcano._errors import InputError
from spark_volcano._planner.inputs.job import read_job


@pytest.mark.parametrize(
    ("command", "resource"),
    [("pyspark", "pyspark-shell-main"), ("shell", "spark-shell"), ("sql", "spark-internal")],
)
def test_a_shell_is_in_client_mode_whatever_the_defaults(command, resource, monkeypatch, tmp_path):
    (defaults := tmp_path / "defaults.conf").write_text("spark.submit.deployMode cluster\n")
    jobs = []
    monkeypatch.setattr(shells, "submit_command", lambda args: jobs.append(read_job(args, {})) or 7)

    assert dispatch.run(command, [f"--properties-file={defaults}", "--num-executors", "3"]) == 7

    [job] = jobs
    assert (job.resource, job.cluster_mode) == (resource, False)
    assert job.conf["spark.executor.instances"] == "3"
    with pytest.raises(InputError, match="Remove the deploy mode"):
        dispatch.run(command, ["--deploy-mode", "cluster"])
