"""The submitter is killed, or asked to stop, at each step of the protocol."""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading

import pytest

from integration.cluster.proxy import DROP

# Each step is the request that the submitter is about to make.
BEFORE_THE_DRIVER = {
    "first placeholder": lambda r: r.method == "POST" and '-h1"' in r.body,
    "last placeholder": lambda r: r.method == "POST" and '-h2"' in r.body,
}
WITH_A_DRIVER = {
    "queueing": lambda r: '/stage": "queued"' in r.body,
    "handover": lambda r: '/stage": "handover"' in r.body,
    "fence": lambda r: r.method == "POST" and '/role": "fence"' in r.body,
    "binding": lambda r: r.path.endswith("/binding"),
    "running": lambda r: '/stage": "running"' in r.body,
}
CLEAN_UP = {"clean-up": lambda r: r.method == "DELETE" and "/podgroups/" in r.path}
CREATION = {"group": lambda r: r.method == "POST" and "/podgroups" in r.path}
STEPS = CREATION | BEFORE_THE_DRIVER | WITH_A_DRIVER | CLEAN_UP


def signal_at(step, number, proxy, submit):
    """Submits, and signals the submitter at that step. A killed one's request is lost."""
    started, sent = [], threading.Event()

    def rule(request):
        if request.is_write and STEPS[step](request) and not sent.is_set():
            started[0].process.send_signal(number)
            sent.set()
            return DROP if number == signal.SIGKILL else None
        return None

    proxy.rule = rule
    started.append(submit())
    assert sent.wait(60), started[0].stderr
    return started[0]


@pytest.fixture
def one_gang(jobs, add_node, add_queue):
    """A node and a queue with room for one gang. Gives a check that all of it is free."""
    add_node(cpu=3)
    jobs.conf["spark.volcano.queue"] = add_queue(capability={"cpu": "3"})

    def assert_free():
        other = jobs.submit({"spark.volcano.queueTimeout": "20s"}, runSeconds=0)
        assert other.wait() == 0, other.stderr

    return assert_free


@pytest.mark.parametrize("step", BEFORE_THE_DRIVER)
def test_killed_before_the_driver_it_reserves_nothing_and_gc_clears_it(step, jobs, proxy, one_gang):
    job = signal_at(step, signal.SIGKILL, proxy, jobs.submit)

    one_gang()
    assert jobs.run("gc", "--json").json()["jobs"] == []
    job.silence()
    assert [each["name"] for each in jobs.run("gc", "--json").json()["jobs"]] == [job.name]
    assert not jobs.leftovers()


@pytest.mark.parametrize("step", WITH_A_DRIVER | CLEAN_UP)
def test_killed_with_a_driver_the_job_completes_alone(step, jobs, proxy, one_gang, namespace):
    conf = {"spark.volcano.handover.timeout": "4s"}
    # A job that ends at once may never be marked as running.
    script = {"runSeconds": 3 if step == "running" else 0, "exitCode": 7}
    job = signal_at(step, signal.SIGKILL, proxy, lambda: jobs.submit(conf, **script))

    namespace.wait_for_phase(job.driver()["metadata"]["name"], "Failed")
    assert job.group()
    one_gang()
    attach = jobs.run("attach", job.name)
    assert attach.wait() == 7
    assert attach.stdout == "finished with 7\n"
    jobs.assert_nothing_left()


@pytest.mark.parametrize("helper", ["attach", "gc"])
def test_attach_or_gc_finishes_the_handover_at_once(helper, jobs, proxy, one_gang, namespace):
    job = signal_at("queueing", signal.SIGKILL, proxy, jobs.submit)
    namespace.wait(lambda: len(job.pods("executor")) == 2, "the driver to ask for executors")
    assert jobs.run("explain", job.name, "--json").json()["cause"] == "handover"

    command = jobs.run(helper, *([job.name] if helper == "attach" else []))
    job.reaches("running", 20)
    assert len(job.bound_pods("executor")) == 2
    command.process.send_signal(signal.SIGINT)
    command.wait()
    assert len(job.bound_pods()) == 3


@pytest.mark.parametrize(
    ("step", "number"), list(zip(STEPS, [signal.SIGINT, signal.SIGTERM] * 5, strict=False))
)
def test_a_signal_removes_everything(step, number, jobs, proxy, add_node):
    add_node(cpu=3)
    ending = {"runSeconds": 0} if step in CLEAN_UP else {}
    job = signal_at(step, number, proxy, lambda: jobs.submit(**ending))

    assert job.wait() == 128 + number
    jobs.assert_nothing_left(3)
    assert not list(jobs.temporary.iterdir())


@pytest.mark.parametrize("on_signal", ["cancel", "detach"])
def test_a_signal_while_spark_submit_starts_lets_no_pod_turn_up(
    on_signal, jobs, add_node, namespace, tmp_path
):
    add_node(cpu=3)
    record = tmp_path / "arguments"
    job = jobs.submit(
        {"spark.volcano.onSignal": on_signal},
        env={"STANDIN_ARGUMENTS": str(record)},
        startSeconds=3,
    )
    started = json.loads(namespace.wait(lambda: record.exists() and record.read_text(), "a start"))
    assert len(list(jobs.temporary.glob("*/*.yaml"))) == 2
    assert {path.stat().st_mode & 0o77 for path in jobs.temporary.rglob("*")} == {0}
    job.process.terminate()

    assert job.wait() == 143
    with pytest.raises(ProcessLookupError):
        os.kill(started["pid"], 0)
    assert not namespace.pods()
    assert not namespace.list("podgroups")
    assert not list(jobs.temporary.iterdir())


@pytest.mark.parametrize(
    ("step", "number", "conf"),
    [
        ("queueing", signal.SIGINT, {"spark.volcano.onSignal": "detach"}),
        ("binding", signal.SIGTERM, {"spark.volcano.onSignal": "detach"}),
        ("running", signal.SIGHUP, {}),
    ],
)
def test_a_detached_job_runs_on_and_the_printed_command_attaches(
    step, number, conf, jobs, proxy, add_node
):
    add_node(cpu=3)
    job = signal_at(
        step, number, proxy, lambda: jobs.submit(conf, runSeconds=1, exitCode=5, lingerSeconds=1)
    )
    assert job.wait() == 128 + number

    command = shlex.split(job.says("To follow it: (.*)")[1])
    assert jobs.run(*command[1:]).wait() == 5
    jobs.assert_nothing_left()


def test_ctrl_c_on_attach_leaves_the_gang_its_room(jobs, add_node):
    add_node(cpu=3)
    job = jobs.submit(askAfter="never").reaches("handover")
    attach = jobs.run("attach", job.name)
    attach.says("gang bound")
    attach.process.send_signal(signal.SIGINT)

    assert attach.wait() == 130
    assert (job.stage(), len(job.bound_pods("placeholder"))) == ("handover", 2)


def test_a_signal_cancels_though_nobody_reads_the_log(jobs, add_node, kubelet, namespace):
    add_node(cpu=3)
    command = [sys.executable, "-m", "spark_volcano", "submit", *jobs.arguments()]
    with subprocess.Popen(command, env=jobs.env, stdout=subprocess.PIPE) as job:
        (driver,) = namespace.wait(lambda: namespace.bound_pods("spark-role=driver"), "a driver")
        kubelet.write_log(driver, f"{'.' * 1000}\n" * 300)
        job.stdout.read(1)
        namespace.wait(lambda: len(namespace.bound_pods("spark-role=executor")) == 2, "executors")
        job.terminate()
        assert job.wait(30) == 143
    assert not jobs.leftovers()
