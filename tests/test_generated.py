import json

import jsonschema

from tools.generate import case_schema, generated

from .support.project import REPOSITORY


def test_generated_files_are_current():
    stale = [p.name for p, text in generated().items() if p.read_text(encoding="utf-8") != text]
    assert stale == [], "run: uv run python -m tools.generate"


def test_the_editor_schema_takes_the_shipped_cases_and_flags_a_typo():
    validator = jsonschema.Draft202012Validator(case_schema())
    assert validator.is_valid(json.loads((REPOSITORY / "cases/edge.json").read_bytes()))
    assert not validator.is_valid({"prompt": "x", "assert": [{"type": "equal"}]})
    assert not validator.is_valid([{"promt": "x"}])
