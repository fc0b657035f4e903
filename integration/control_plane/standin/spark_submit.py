"""Creates a driver pod from the registered templates, as spark-submit does in cluster mode.

It shares no code with the project. It reads `--conf` pairs only, and these of its own:

| key, under `spark.standin.` | meaning | default |
| --- | --- | --- |
| `startSeconds` | before the driver pod is created | 0 |
| `lingerSeconds` | between that and the end of this program | 0 |
| `failWith` | print the arguments and exit with this code, creating nothing | |
| `askAfter` | seconds from the driver's start to its asking for executors, or `never` | 0.3 |
| `runSeconds` | of work, once all executors run | until the test ends the driver |
| `exitCode` | of the driver | 0 |
"""

import itertools
import json
import os
import secrets
import ssl
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import yaml

SCRIPT = "standin/script"
"""On a driver pod: what the simulated driver is to do."""


def make_pod(conf, role, app_id):
    pod = yaml.safe_load(Path(conf[f"spark.kubernetes.{role}.podTemplateFile"]).read_text())
    spec = pod["spec"]
    wanted = conf.get(f"spark.kubernetes.{role}.podTemplateContainerName")
    containers = spec.get("containers") or [{"name": f"spark-kubernetes-{role}"}]
    own = next((each for each in containers if each.get("name") == wanted), containers[0])
    spec["containers"] = [*(each for each in containers if each is not own), own]
    own["image"] = conf.get(
        f"spark.kubernetes.{role}.container.image", conf["spark.kubernetes.container.image"]
    )
    heap = conf.get(f"spark.{role}.memory", "1g")
    mebibytes = int(heap[:-1]) * {"m": 1, "g": 1024}[heap[-1]]
    memory = {"memory": f"{mebibytes + max(384, mebibytes // 10)}Mi"}
    cores = conf.get(f"spark.kubernetes.{role}.request.cores", conf.get(f"spark.{role}.cores", "1"))
    resources = own.setdefault("resources", {})
    resources["requests"] = resources.get("requests", {}) | memory | {"cpu": cores}
    resources["limits"] = resources.get("limits", {}) | memory
    spec["restartPolicy"] = "Never"
    spec["serviceAccountName"] = conf["spark.kubernetes.authenticate.driver.serviceAccountName"]
    spec["schedulerName"] = conf[f"spark.kubernetes.{role}.scheduler.name"]
    selector = "spark.kubernetes.node.selector."
    spec["nodeSelector"] = spec.get("nodeSelector", {}) | under(conf, selector)
    pod["metadata"]["labels"] |= under(conf, f"spark.kubernetes.{role}.label.")
    pod["metadata"]["labels"] |= {"spark-role": role, "spark-app-selector": app_id}
    return pod


def under(conf, prefix):
    return {key.removeprefix(prefix): conf[key] for key in conf if key.startswith(prefix)}


def create(pod, namespace):
    access = json.loads(os.environ["STANDIN_ACCESS"])
    request = urllib.request.Request(
        f"{access['server']}/api/v1/namespaces/{namespace}/pods",
        json.dumps(pod).encode(),
        {"Authorization": f"Bearer {access['token']}", "Content-Type": "application/json"},
    )
    context = ssl.create_default_context(cadata=access["ca"])
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    )
    for _ in range(120):
        try:
            opener.open(request, timeout=30).close()
            return
        except urllib.error.HTTPError as error:
            status = json.load(error)
            if status.get("reason") == "AlreadyExists":
                return
            if error.code < 500 and error.code not in (409, 429):
                sys.exit(f"KubernetesClientException: {status['message']}")
        except OSError:
            pass
        time.sleep(0.5)
    sys.exit("KubernetesClientException: the API server does not answer")


def main():
    words = sys.argv[1:]
    pairs = [word[7:] for word in words if word.startswith("--conf=")]
    pairs += [word for before, word in itertools.pairwise(words) if before == "--conf"]
    conf = dict(pair.split("=", 1) for pair in pairs)
    if "--num-executors" in words:
        conf["spark.executor.instances"] = words[words.index("--num-executors") + 1]
    own = under(conf, "spark.standin.")
    if record := os.environ.get("STANDIN_ARGUMENTS"):
        Path(record).write_text(json.dumps({"pid": os.getpid(), "words": words}))
    if "failWith" in own:
        print("Exception in thread main, given:", *words, file=sys.stderr)
        sys.exit(int(own["failWith"]))

    app_id = f"spark-{secrets.token_hex(16)}"
    driver, executor = (make_pod(conf, role, app_id) for role in ("driver", "executor"))
    name = conf.get("spark.kubernetes.driver.pod.name", f"job-{secrets.token_hex(8)}-driver")
    executors = int(conf.get("spark.executor.instances", 2))
    if conf.get("spark.dynamicAllocation.enabled") == "true":
        executors = int(conf.get("spark.dynamicAllocation.minExecutors", 0))
    driver["metadata"]["name"] = name
    script = own | {"executor": executor, "executors": executors}
    driver["metadata"]["annotations"][SCRIPT] = json.dumps(script)
    time.sleep(float(own.get("startSeconds", 0)))
    create(driver, conf["spark.kubernetes.namespace"])
    time.sleep(float(own.get("lingerSeconds", 0)))


if __name__ == "__main__":
    main()
