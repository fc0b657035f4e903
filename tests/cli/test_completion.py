"""What is offered. integration/installation presses Tab in the real shells."""

import pytest

from spark_volcano._cli.commands import COMMANDS
from spark_volcano._cli.completion import completion_command
from spark_volcano._planner.inputs import keys


@pytest.fixture
def offered(capsys):
    def complete(line, *more):
        assert completion_command(["bash", f"--line=spark-volcano{line}", *more]) == 0
        return capsys.readouterr().out.split()

    return complete


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (" s", "shell sql status submit"),
        (" --v", "--version"),
        (" help g", "gang gc"),
        (" gc --d", "--dry-run"),
        (" gang -f a.yaml --writer ", "operator spark-volcano"),
        (" gang --topology-mode=h", "--topology-mode=hard"),
        (" files rb", "rbac-cluster.yaml rbac.yaml"),
        (" completion ", "bash zsh"),
        (" completion bash --", "--help"),
        (" plan --j", "--jars --json"),
        (" render --out 'a b' --num", "--num-executors"),
        ("-submit --deploy-mode c", "client cluster"),
        (" submit -c spark.volcano.q", "spark.volcano.queue= spark.volcano.queueTimeout="),
        (" doctor --conf=spark.executor.i", "--conf=spark.executor.instances="),
        (" submit --conf spark.volcano.gang=r", "spark.volcano.gang=reserve"),
        (" plan -c spark.volcano.driver.preemptable=t", "spark.volcano.driver.preemptable=true"),
        # Nothing, so that the shell offers files.
        (" submit ", ""),
        (" submit --properties-file ", ""),
        (" submit job.py --", ""),
        (" files rbac.yaml ", ""),
        (" submit --name 'half", ""),
        (" nonsense --", ""),
    ],
)
def test_candidates(offered, line, words):
    assert offered(line) == words.split()


def test_every_command_and_key_is_offered(offered):
    assert offered(" ") == sorted(COMMANDS)
    ours = {f"{key.name}=" for key in keys.KEYS} | set(keys.PREFIXES)
    assert set(offered(f" submit --conf {keys.PREFIX}")) == ours


def test_bash_gets_only_the_part_that_it_replaces(offered):
    assert offered(" plan -c spark.volcano.gang=a", "--replaces=a") == ["admit"]
    assert offered(" plan -c spark.volcano.gang=", "--replaces=") == ["admit", "reserve"]
