"""Every page's blocks are run by a test, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from ..support.project import REPOSITORY
from .blocks import PAGES, anchors_in, blocks_in, prose_of
from .elsewhere import TABLE


def text_of(page):
    return (REPOSITORY / page).read_text("utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_in(text_of(page), page)])
def test_a_page_with_blocks_is_followed_by_a_test(page):
    name = Path(page).stem.lower().replace("-", "_")
    test = Path(__file__).with_name(f"test_{name}.py")
    assert test.exists(), f"write {test.name}, as the docstring of runner.py says"
    assert f'with reading(project, "{page}")' in test.read_text("utf-8")


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(text_of(page))):
        file, _, anchor = link.partition("#")
        target = (REPOSITORY / page).parent / file if file else REPOSITORY / page
        if not target.exists() or (anchor and anchor not in anchors_in(text_of(target))):
            broken.append(link)
    assert broken == []


@pytest.mark.parametrize("row", [row for row in TABLE if row.script], ids=lambda row: row.evidence)
def test_what_is_said_to_run_elsewhere_is_in_that_script(row):
    assert row.evidence
    assert row.evidence in text_of(row.script)


def test_a_newcomer_reads_at_most_3000_words():
    pages = ["README.md", "docs/tutorial.md", "docs/gate.md", "docs/glossary.md"]
    assert sum(len(text_of(page).split()) for page in pages) <= 3000


def test_the_glossary_has_ten_terms_and_the_tutorial_teaches_them():
    terms = re.findall(r"(?m)^\| \*\*(.+?)\*\*", text_of("docs/glossary.md"))
    taught = re.findall(r"\*\*(.+?)s?\*\*", text_of("docs/tutorial.md").lower())
    assert (len(terms), set(taught)) == (10, set(terms))


def test_the_rest_beside_the_reference_has_at_most_30000_words():
    others = {"tutorial.md", "gate.md", "glossary.md", "reference.md"}
    pages = [path for path in (REPOSITORY / "docs").glob("*.md") if path.name not in others]
    assert 0 < sum(len(text_of(page).split()) for page in pages) <= 30_000
