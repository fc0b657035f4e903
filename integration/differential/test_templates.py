"""A template means to the planner what it means to Spark's own reader."""

import json

import pytest
from py4j.protocol import Py4JJavaError

from integration.differential.generate import K8S, REQUIRED
from spark_volcano._errors import InputError
from spark_volcano._planner.inputs.job import read_job
from spark_volcano._planner.inputs.sources import read_pod_template

HOOK = "spec: {containers: [{lifecycle: {preStop: {exec: {command: [%s]}}}}]}"
TEMPLATES = [
    *(
        f"{header}\nmetadata: {{labels: {{a: b}}}}\nspec: {{hostPID: true}}"
        for header in ("Kind: Pod", "KIND: Job", "kind:", "ApiVersion: v1", "apiVersion: core/v1")
    ),
    "Metadata: {labels: {a: b}}\nspec: {}",
    "spec: {}\nstatus: {phase: Running}\nmine: 1",
    "kind: Pod\nSpec: {}",
    "spec:",
    "spec: {}\n---\n",
    "spec: {}\n---\nspec: {}",
    "spec: {hostPID: true, hostPID: false}",
    '{"spec": {"hostPID": true, "hostPID": false}}',
    "spec: {containers: [{args: a}]}",
    "spec: {nodeSelector: []}",
    "spec: {imagePullSecrets: [a, {name: b}], schedulingGates: [c]}",
    "spec: {readinessGates: [d], os: linux}",
    "spec: {imagePullSecrets: a}",
    HOOK % "chmod, 0755, 0o17, 0x1F, 08, 1_000, +1, 644, .5, yes, True, true, 1:30, 2026-01-02",
    *(f"spec: {{hostPID: {text}}}" for text in ('"true"', "'False'", "TRUE", "1", "0", "maybe")),
    *(
        f"spec: {{securityContext: {{runAsUser: {text}, supplementalGroups: [{text}]}}}}"
        for text in ('"185"', "0100", '"0100"', "08", "+5", "5.0", "1e3", "me", "true")
    ),
    *(
        f"spec: {{volumes: [{{secret: {{defaultMode: {text}, items: [{{mode: {text}}}]}}}}]}}"
        for text in ("0644", '"0644"', "420", '"420"', "0648")
    ),
    *(
        f"spec: {{containers: [{{livenessProbe: {{httpGet: {{port: {text}}}}}}}]}}"
        for text in ("80", '"80"', "0100", "http")
    ),
    "spec: {containers: [{env: [{name: A, value: 1}, {name: B, value: no}, {name: C, value: }]}]}",
]
# Quoted numbers and booleans, and text that kubectl would take for a number.
_SPELLINGS = {"Integer": '"7"', "Long": '"7"', "Boolean": '"true"', "String": "0755"}


def ours(path, env):
    args = [*REQUIRED, "-c", f"{K8S}.executor.podTemplateFile={path}", "a.py"]
    template = read_pod_template(read_job(args, env), "executor", [])
    return template["metadata"], template["spec"]


@pytest.mark.parametrize("text", TEMPLATES)
def test_a_spelling_is_read_or_refused_as_by_spark(spark, env, tmp_path, text):
    (path := tmp_path / "pod.yaml").write_text(text)
    try:
        theirs = spark.read_template(path)
    except Py4JJavaError:
        with pytest.raises(InputError):
            ours(path, env)
    else:
        # As JSON, since to Python 1 equals True.
        assert as_json(ours(path, env)) == as_json((theirs.get("metadata", {}), theirs["spec"]))


def test_every_field_that_spark_knows_gets_its_type(spark, env, tmp_path):
    def every_field(kind):
        if isinstance(kind, list):
            return f"[{every_field(kind[0])}]"
        if isinstance(kind, str):
            return _SPELLINGS.get(kind, "null")
        # These take only certain words.
        fields = (name for name in kind if name not in ("restartPolicy", "effect"))
        return "{" + ", ".join(f"{name}: {every_field(kind[name])}" for name in fields) + "}"

    (path := tmp_path / "pod.yaml").write_text(f"spec: {every_field(spark.fields('PodSpec'))}")
    theirs = spark.read_template(path)["spec"]
    assert theirs["volumes"][0]["secret"]["defaultMode"] == 7
    assert as_json(ours(path, env)[1]) == as_json(theirs)


def as_json(value):
    def without_empty(pairs):
        return {key: each for key, each in sorted(pairs) if each not in (None, [])}

    return json.dumps(json.loads(json.dumps(value), object_pairs_hook=without_empty), indent=1)
