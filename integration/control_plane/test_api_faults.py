"""The API server, the network and the scheduler fail in passing. The true result still arrives."""

import collections
import json
import os
import sys

import pytest
import yaml

from integration.cluster.proxy import DROP, EXPIRE, LOSE_ANSWER


@pytest.mark.parametrize("fault", [429, 500, 503, DROP, LOSE_ANSWER])
def test_each_request_fails_once(fault, jobs, proxy, add_node, namespace):
    add_node(cpu=3)
    tries = collections.Counter()

    def rule(request):
        tries[request] += 1
        return fault if tries[request] == 1 else None

    proxy.rule = rule
    job = jobs.submit(runSeconds=0.5, exitCode=3)

    assert job.wait() == 3
    assert job.stdout == "finished with 3\n"
    assert {r.method for r, _ in proxy.injected if r.is_write} == {"POST", "PATCH", "DELETE"}
    jobs.assert_nothing_left()
    scheduled = [e for e in namespace.list("events") if e["reason"] == "Scheduled"]
    pods = {e["involvedObject"]["uid"] for e in scheduled if e["involvedObject"]["kind"] == "Pod"}
    assert 3 <= len(pods) <= 5, "a driver, two placeholders, and any executor that Volcano bound"


@pytest.mark.parametrize("fault", [EXPIRE, 410])
def test_a_job_that_ends_while_its_watch_is_expired(fault, jobs, proxy, add_node, kubelet):
    add_node(cpu=3)
    job = jobs.submit().reaches("running")
    proxy.rule = lambda request: fault if request.is_watch else None
    proxy.cut_streams()
    jobs.namespace.wait(lambda: proxy.injected, "a watch to expire")
    kubelet.end(job.driver(), 9)

    assert job.wait() == 9
    jobs.assert_nothing_left()


def test_the_log_loses_and_repeats_nothing_across_cuts(jobs, proxy, add_node, kubelet, namespace):
    add_node(cpu=3)
    job = jobs.submit().reaches("running")
    driver, lines = job.driver(), [f"line {number}\n" for number in range(9)]
    for start in range(0, 9, 3):
        kubelet.write_log(driver, "".join(lines[start : start + 2]))
        namespace.wait(lambda start=start: lines[start + 1] in job.stdout, "the lines")
        proxy.cut_streams()
        kubelet.write_log(driver, lines[start + 2])
    kubelet.end(driver)

    assert job.wait() == 0
    assert job.stdout == "".join(lines)


@pytest.mark.parametrize("source", ["kubeconfig", "exec plugin", "oauthTokenFile"])
def test_an_expired_token_is_renewed(source, jobs, proxy, add_node, namespace, kubelet, tmp_path):
    add_node(cpu=3)
    old, new = namespace.token(), namespace.token()
    token_file, kubeconfig = tmp_path / "token", tmp_path / "kubeconfig"
    config = yaml.safe_load(namespace.kubeconfig.read_text())
    conf = {"spark.kubernetes.authenticate.submission.oauthTokenFile": token_file}

    def issue(token):
        user = {"token": token if source == "kubeconfig" else "unused"}
        if source == "exec plugin":
            version = "client.authentication.k8s.io/v1"
            script = f"print(open({str(token_file)!r}).read())"
            user = {"exec": {"apiVersion": version, "command": sys.executable}}
            user["exec"]["args"] = ["-c", script]
            answer = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}}
            token = json.dumps(answer)
        token_file.write_text(token)
        config["users"][0]["user"] = user
        kubeconfig.write_text(yaml.safe_dump(config))

    issue(old)
    env = {"KUBECONFIG": os.fspath(kubeconfig)}
    job = jobs.submit(conf if source == "oauthTokenFile" else {}, env=env).reaches("running")
    proxy.rule = lambda request: 401 if request.token == old else None
    proxy.cut_streams()
    namespace.wait(lambda: proxy.injected, "the old token to be refused")
    issue(new)
    kubelet.end(job.driver(), 4)

    assert job.wait() == 4
    assert old not in job.stderr
    jobs.assert_nothing_left()


def test_the_scheduler_restarts_in_the_queue_and_in_the_handover(jobs, add_node, scheduler):
    job = jobs.submit(askAfter=3, runSeconds=0, exitCode=6).reaches("queued")
    scheduler.stop()
    add_node(cpu=3)
    scheduler.start()
    job.reaches("handover")
    scheduler.restart()

    assert job.wait() == 6
    jobs.assert_nothing_left()


def test_the_api_server_restarts_under_a_running_job(jobs, add_node, control_plane, kubelet):
    add_node(cpu=3)
    job = jobs.submit().reaches("running")
    control_plane.api_server.restart()
    kubelet.end(job.driver(), 8)

    assert job.wait() == 8
    jobs.assert_nothing_left()


def test_a_starting_server_that_refuses_reads_for_a_while(jobs, proxy, add_node, kubelet):
    add_node(cpu=3)
    job = jobs.submit().reaches("running")
    proxy.rule = lambda _: 403 if len(proxy.injected) < 10 else None
    proxy.cut_streams()
    jobs.namespace.wait(lambda: len(proxy.injected) >= 10, "ten refusals")
    kubelet.end(job.driver(), 9)

    assert job.wait() == 9


def test_a_refused_clean_up_does_not_hide_the_result(jobs, proxy, add_node):
    add_node(cpu=3)
    proxy.rule = lambda r: 403 if r.method == "DELETE" and "/podgroups/" in r.path else None
    job = jobs.submit(runSeconds=0)

    assert job.wait() == 0
    assert "could not be cleared up" in job.stderr
