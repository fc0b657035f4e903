"""Runs `spark-volcano gang` in this process, on documents or on files."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from spark_volcano._cli.gang import gang_command
from spark_volcano._errors import InputError
from tests.workloads.manifests import load


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def group(self):
        return json.loads(self.out)["podGroup"]

    @property
    def spec(self):
        return self.group["spec"]

    @property
    def size(self):
        return self.spec["minMember"], self.spec.get("minResources")

    @property
    def objects(self):
        return json.loads(self.out)["objects"]

    @property
    def kinds(self):
        return [each["kind"] for each in self.objects]

    def only(self, kind):
        [found] = [each for each in self.objects if each["kind"] == kind]
        return found


class Gang:
    """Each argument is a flag, a path or a document."""

    def __init__(self, directory, capsys):
        self._file, self._capsys = directory / "in.yaml", capsys

    def raw(self, *arguments):
        files = [str(each) for each in arguments if isinstance(each, Path)]
        if documents := [each for each in arguments if isinstance(each, dict)]:
            dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
            self._file.write_text(yaml.dump_all(documents, Dumper=dumper, sort_keys=False))
            files.append(str(self._file))
        flags = [each for each in arguments if isinstance(each, str)]
        self._capsys.readouterr()
        status = gang_command([*flags, *(["-f", *files] if files else [])])
        return Result(status, *self._capsys.readouterr())

    def __call__(self, *arguments):
        """The JSON report. Every result must also be a fixed point, without the flags too."""
        result = self.raw("--json", *arguments)
        assert result.status == 0
        again = self.raw(*result.objects)
        assert load(again.out) == result.objects
        return result

    def refuses(self, *arguments):
        with pytest.raises(InputError) as caught:
            self.raw(*arguments)
        assert caught.value.exit_code == 2
        assert self._capsys.readouterr().out == ""
        return str(caught.value)

    def problems(self, *arguments):
        result = self.raw("--check", "--json", *arguments)
        problems = json.loads(result.out)["problems"]
        assert result.status == bool(problems)
        return "\n".join(problems)
