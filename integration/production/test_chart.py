"""What the chart renders, with no cluster."""

import json

import pytest
import yaml

from integration.cluster.admin import read_objects
from integration.install import CHECKOUT
from integration.production.helm import CHART, HelmError, helm, render

IMAGE = {"image": {"repository": "spark-volcano"}}
PLAIN = ("controller", "controller-deployment", "on-call", "priority-classes", "rbac-cluster")
GROUP = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Group", "name": "true: #1"}
ON_CALL = GROUP | {"name": "on-call"}


def by_name(objects):
    return {
        (each["kind"], each["metadata"].get("namespace"), each["metadata"]["name"]): each
        for each in objects
    }


def test_it_is_the_same_as_the_plain_manifests():
    rendered = render(IMAGE | {"namespaces": ["123", "team"]}, "--no-hooks")
    kept = [each["kind"] for each in rendered if each["metadata"].pop("annotations", None)]
    plain = [each for name in PLAIN for each in read_objects(CHECKOUT / "conf" / f"{name}.yaml")]
    for namespace in ("123", "team"):
        for each in read_objects(CHECKOUT / "conf" / "rbac.yaml"):
            plain.append(each | {"metadata": each["metadata"] | {"namespace": namespace}})

    assert by_name(rendered) == by_name(each for each in plain if each["kind"] != "Namespace")
    assert (kept.count("PriorityClass"), kept.count("Role"), kept.count("Deployment")) == (5, 4, 0)


def test_no_right_is_a_wildcard_or_reaches_a_secret():
    rules = [
        rule for each in render(IMAGE | {"namespaces": ["a"]}) for rule in each.get("rules", ())
    ]

    assert len(rules) > 30
    assert not {"*", "secrets"} & {
        word for rule in rules for each in rule.values() for word in each
    }


def test_every_value_is_honoured():
    controller = {
        "replicas": 3,
        "starvationTimeout": "10m",
        "minStarvationTimeout": "1m",
        "pack": True,
        "priorityClassName": "high",
        "nodeSelector": {"pool": "system"},
        "tolerations": [{"operator": "Exists"}],
        "podLabels": {"team": "1"},
        "podAnnotations": {"a": "b: c"},
    }
    values = {
        "image": {"repository": "r/s", "tag": "7", "pullPolicy": "Always", "pullSecrets": ["key"]},
        "controller": controller,
        "namespaces": ["team"],
        "submitters": [GROUP],
        "onCall": [ON_CALL],
        "priorityClasses": False,
        **{
            name: {"enabled": True, "labels": {"release": name}}
            for name in ("serviceMonitor", "alerts", "dashboard")
        },
    }
    found = {(kind, name): each for (kind, _, name), each in by_name(render(values)).items()}

    deployment = found["Deployment", "spark-volcano-controller"]["spec"]
    for pod in (
        deployment["template"],
        found["Job", "spark-volcano-uninstall"]["spec"]["template"],
    ):
        spec, [container] = pod["spec"], pod["spec"]["containers"]
        assert (container["image"], container["imagePullPolicy"]) == ("r/s:7", "Always")
        assert spec["imagePullSecrets"] == [{"name": "key"}]
        assert all(
            spec[k] == controller[k] for k in ("priorityClassName", "nodeSelector", "tolerations")
        )
    pod = deployment["template"]
    flags = ["--starvation-timeout=10m", "--min-starvation-timeout=1m", "--pack"]
    assert (deployment["replicas"], pod["spec"]["containers"][0]["command"][-3:]) == (3, flags)
    assert (pod["metadata"]["labels"]["team"], pod["metadata"]["annotations"]) == (
        "1",
        {"a": "b: c"},
    )
    for name in ("spark-submitter", "spark-driver"):
        assert GROUP in found["RoleBinding", name]["subjects"]
    assert found["ClusterRoleBinding", "spark-volcano-reader"]["subjects"][1:] == [GROUP, ON_CALL]
    assert found["RoleBinding", "spark-volcano-on-call"]["subjects"] == [ON_CALL]
    assert ("ClusterRoleBinding", "spark-volcano-on-call") not in found
    assert "PriorityClass" not in {kind for kind, _ in found}
    monitor, service = (
        found["ServiceMonitor", "spark-volcano"],
        found["Service", "spark-volcano-controller"],
    )
    assert monitor["metadata"]["labels"] == {"release": "serviceMonitor"}
    assert monitor["spec"]["selector"]["matchLabels"] == service["metadata"]["labels"]
    assert monitor["spec"]["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    rules = yaml.safe_load((CHART / "files" / "alerts.yaml").read_text())
    assert found["PrometheusRule", "spark-volcano"]["spec"] == rules
    [dashboard] = found["ConfigMap", "spark-volcano-dashboard"]["data"].values()
    assert json.loads(dashboard)["panels"]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({}, "Build the Containerfile"),
        (IMAGE | {"namespace": ["team"]}, "namespace"),
        (IMAGE | {"namespaces": "team"}, "array"),
        (IMAGE | {"controller": {"starvationTimeout": "soon"}}, "starvationTimeout"),
    ],
)
def test_a_wrong_value_is_refused(values, words):
    with pytest.raises(HelmError, match=words):
        render(values)


def test_helm_finds_no_fault():
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=IMAGE)
