"""Files as people really write them give the same result as clean ones."""

import json
import re
from pathlib import Path

import pytest
import yaml

from spark_volcano._cli import dispatch
from spark_volcano._errors import InputError

ROOT = Path(__file__).parents[2]
TEMPLATE = ["plan", "--json", "--conf=spark.kubernetes.executor.podTemplateFile=in", "a.py"]
MANIFEST = ["gang", "--json", "-f", "in"]
FILES = {
    ROOT / "podtemplates/sidecar.yaml": TEMPLATE,
    **dict.fromkeys(sorted(ROOT.glob("examples/gang/*.yaml")), MANIFEST),
}


def objects(text):
    return list(yaml.load_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def as_list(text):
    return {"apiVersion": "v1", "kind": "List", "items": objects(text)}


def with_anchors(text):
    """Each kind comes through a merge, and each apiVersion has an anchor."""
    text = re.sub(r"(?m)^kind: (\w+)", r"<<: &base {kind: \1}", text)
    return re.sub(r"(?m)^apiVersion: ", "apiVersion: &version ", text)


MESSES = {
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "comments and trailing blanks": lambda text: re.sub(r"(?m)^(\w+:.*)", "\\1 \t # é 😀 ", text),
    "a tab after the colon": lambda text: re.sub(r"(?m)^(\w+): ", "\\1:\t", text),
    "empty documents": lambda text: f"---\n# none\n---\n{text}\n---\n...\n",
    "anchors": with_anchors,
    "a List": lambda text: yaml.safe_dump(as_list(text), sort_keys=False),
    "JSON": lambda text: json.dumps(as_list(text), indent="\t"),
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARK_HOME", str(tmp_path))
    monkeypatch.setattr("os.urandom", bytes)  # The same names in each run.

    def run(words, content):
        Path("in").write_bytes(content.encode() if isinstance(content, str) else content)
        assert dispatch.run(words[0], words[1:]) == 0
        out, run.stderr = capsys.readouterr()
        return json.loads(out)

    return run


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_yaml(run, path):
    text = path.read_text()
    clean = run(FILES[path], text)
    for name, mess in MESSES.items():
        assert run(FILES[path], mess(text)) == clean, name


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_repeated_key_is_named_with_both_lines(run, path):
    lines = path.read_text().splitlines()
    at = next(n for n, line in enumerate(lines, 1) if line.startswith("kind:"))
    repeated = "\n".join([*lines[: at - 1], "kind: Other", *lines[at - 1 :]])
    message = f"in:{at + 1}: the key 'kind' is also on line {at}."
    if FILES[path] is TEMPLATE:  # Spark refuses it, where kubectl takes the last.
        with pytest.raises(InputError, match=message):
            run(TEMPLATE, repeated)
    else:
        assert run(MANIFEST, path.read_text()) == run(MANIFEST, repeated)
        assert message in run.stderr


@pytest.mark.parametrize("name", ["sidecar.yaml", "rayjob.yaml", "volcano-job.yaml"])
def test_numbers_for_quantities(run, name):
    (path,) = (each for each in FILES if each.name == name)

    def total(cpu):
        text = re.sub(r'cpu: "?\w+"?', f"cpu: {cpu}", path.read_text())
        return run(FILES[path], text)["podGroup"]["spec"]["minResources"]

    assert total("0.25") == total("250m") == total("25e-2") != total("2") == total('"2"')


def test_labels_of_a_manifest_stay_text(run):
    text = (ROOT / "examples/gang/rayjob.yaml").read_text()
    text = text.replace("\nmetadata:\n", "\nmetadata:\n  labels: {a: no, b: 007, c: 1e3}\n")
    (job,) = (each for each in run(MANIFEST, text)["objects"] if each["kind"] == "RayJob")
    assert job["metadata"]["labels"].items() >= {"a": "no", "b": "007", "c": "1e3"}.items()


def test_too_many_objects(run, monkeypatch):
    monkeypatch.setattr("spark_volcano._workloads.convert.MAX_DOCUMENTS", 2)
    with pytest.raises(InputError, match="more than 2 objects"):
        run(MANIFEST, "{kind: A}\n---\n" * 3)


def test_properties(run):
    words = ["plan", "--json", "--properties-file=in", "a.py"]
    clean = "spark.executor.memory 3g\nspark.volcano.podGroup.annotation.a é x\n"
    expected = run(words, clean)["podGroup"]
    for messy in (
        "\ufeff" + clean.replace("\n", "\r\n"),
        "! é\n\tspark.executor.memory\t=\t3g \t\n\nspark.volcano.podGroup.annotation.a:\\u00e9 x",
        "spark.executor.\\\n  memory : 3\\\r\n g\n# a \\\n"
        "spark.volcano.podGroup.annotation.a=é \\\n x",
    ):
        assert run(words, messy)["podGroup"] == expected
