"""The manual names only files, sections, messages and causes that exist."""

import ast
import re
from pathlib import Path

import pytest

import spark_volcano
from spark_volcano._core import marks

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "DEVELOPERS.md", *sorted(ROOT.glob("docs/**/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def first_column(text):
    cells = re.findall(r"^\| (`.*?`) \|", text, re.MULTILINE)
    return [word for cell in cells for word in re.findall("`(.*?)`", cell)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)(.*?)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_troubleshooting_quotes_real_messages():
    trees = [ast.parse(path.read_text()) for path in ROOT.glob("spark_volcano/**/*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    texts = "\n".join(node.value for node in nodes if isinstance(node.value, str))
    quoted = first_column((ROOT / "docs" / "troubleshooting.md").read_text())

    assert len(quoted) > 30
    assert [part for each in quoted for part in each.split(" … ") if part not in texts] == []


def test_operating_lists_every_cause():
    sources = "".join(path.read_text() for path in ROOT.glob("spark_volcano/**/*.py"))
    causes = set(re.findall(r'Explanation\(\s*"([a-z-]+)"', sources))
    section = (ROOT / "docs" / "operating.md").read_text().partition("| `cause` |")[2]

    assert causes == set(first_column(section.partition("\n## ")[0]))


def test_the_reference_lists_every_public_name():
    section = (ROOT / "docs" / "python.md").read_text().partition("\n## ")[0]

    assert {each.partition("(")[0] for each in first_column(section)} == set(spark_volcano.__all__)


def test_architecture_lists_every_stored_key():
    texts = [each for each in vars(marks).values() if isinstance(each, str)]
    keys = {each.partition("/")[2] for each in texts if each.startswith("spark-volcano/")}
    section = (ROOT / "docs" / "architecture.md").read_text().partition("## What is stored")[2]
    cells = re.findall(r"^\|.*?\|(.*?)\|", section, re.MULTILINE)[1:]

    assert set(re.findall("`(.*?)`", "".join(cells))) == keys


def test_testing_says_what_make_test_runs():
    targets = re.search(r"^test: (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]
    row = re.search(r"\| `make test` \|(.*?)\|", (ROOT / "docs" / "testing.md").read_text())[1]

    assert re.findall("`(.*?)`", row) == targets.split()
