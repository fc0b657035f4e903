import re
from pathlib import Path

import pytest

from spark_volcano._cli.files import files_command
from spark_volcano._errors import InputError

ROOT = Path(__file__).parents[2]
SHIPPED = [*ROOT.glob("conf/*.*"), *ROOT.glob("podtemplates/*"), ROOT / "docs" / "keys.md"]
SHIPPED += ROOT.glob("conf/chart/files/alerts.yaml")


def test_each_file_is_listed_and_printed_as_it_is(capsysbinary):
    files_command([])
    listed = dict(line.split(None, 1) for line in capsysbinary.readouterr().out.splitlines())
    assert sorted(listed) == sorted(path.name.encode() for path in SHIPPED)
    for path in SHIPPED:
        # A summary is a whole sentence, not one that the end of its line cut short.
        summary = re.escape(listed[path.name.encode()])
        assert re.match(rb"# %b([.:]|\n\n)" % summary, path.read_bytes())
        for name in (path.name, str(path.relative_to(ROOT))):
            files_command([name])
            assert capsysbinary.readouterr().out == path.read_bytes()


@pytest.mark.parametrize("name", ["rbac", "../pyproject.toml", ""])
def test_another_name_is_refused_with_the_list(name):
    with pytest.raises(InputError, match=r"invalid choice.*rbac\.yaml"):
        files_command([name])


def test_messages_name_only_files_that_the_command_has():
    sources = "".join(path.read_text() for path in ROOT.glob("spark_volcano/**/*.py"))
    named = set(re.findall(r"`spark-volcano files ([\w.-]+)`", sources))
    assert named
    assert named <= {path.name for path in SHIPPED}
