"""A real job from each installed package, in a namespace set up from that package's own files."""

import shutil
import subprocess
from pathlib import Path

from integration.installation.environments import WHEEL


def test_a_real_job(installed, env, namespace, spark_env):
    rbac = subprocess.check_output(["spark-volcano", "files", "rbac.yaml"], env=env)
    kubectl = [shutil.which("kubectl"), f"--kubeconfig={namespace.admin_kubeconfig}"]
    kubectl += ["-n", namespace.name]
    # The accounts stay, since the submitter's token is of one of them.
    subprocess.run([*kubectl, "delete", "roles,rolebindings", "--all"], check=True)
    subprocess.run([*kubectl, "apply", "-f", "-"], input=rbac, check=True)
    env |= {name: spark_env[name] for name in spark_env if name.startswith(("SPARK_", "KUBE"))}
    env["JAVA_HOME"] = str(Path(shutil.which("java")).resolve().parents[1])
    if installed == WHEEL:
        del env["SPARK_HOME"]  # It finds the Spark that its extra brought.

    job = ["spark-volcano", "submit", "--deploy-mode=cluster", "local:///opt/jobs/sum_squares.py"]
    done = subprocess.run(job, env=env, capture_output=True, text=True, timeout=240)

    assert done.returncode == 0, done.stderr + done.stdout[-3000:]
    assert "sum of squares: 338350" in done.stdout
    assert not namespace.list("podgroups")
