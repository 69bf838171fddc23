import json
import re

import jsonschema
import pytest

from tools.generate import case_schema, generated
from tools.reference import reference

from .support.project import REPOSITORY


def test_generated_files_are_current():
    stale = [p.name for p, text in generated().items() if p.read_text(encoding="utf-8") != text]
    assert stale == [], "run: uv run python -m tools.generate"


def test_the_editor_schema_takes_the_shipped_cases_and_flags_a_typo():
    validator = jsonschema.Draft202012Validator(case_schema())
    assert validator.is_valid(json.loads((REPOSITORY / "cases/edge.json").read_bytes()))
    assert not validator.is_valid({"prompt": "x", "assert": [{"type": "equal"}]})
    assert not validator.is_valid([{"promt": "x"}])


def is_sentence(text):
    """Says whether text starts with a capital or code, ends in a full stop, and is no fragment."""
    has_both_ends = re.fullmatch(r"[A-Z`].*\.", text, re.DOTALL) is not None
    has_a_label = re.search(r"(^|\. )(\w+|`[^`]*`): ", text) is not None
    return has_both_ends and not has_a_label and len(text.split()) >= 4


def rows_of(page):
    lines = [line for line in page.splitlines() if line.startswith("| `")]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


@pytest.mark.parametrize(
    "fragment",
    ["", "Never both.", "Keys: as `thresholds`.", "`zh`: the errors in Chinese.", "It has no stop"],
)
def test_a_fragment_is_no_sentence(fragment):
    assert not is_sentence(fragment)


def test_every_row_of_the_reference_is_filled_and_has_a_sentence():
    rows = rows_of(reference())
    assert len(rows) > 200
    assert [row for row in rows if "" in row or not is_sentence(row[-1])] == []


def test_every_section_of_the_reference_opens_with_a_sentence():
    openings = re.findall(r"^### (.*)\n\n(.*)", reference(), re.MULTILINE)
    assert '`provider = "echo"`' in dict(openings)
    assert [heading for heading, text in openings if not is_sentence(text)] == []
