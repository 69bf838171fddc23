"""An artifact in the compact form opens in every later release. Never edit `v2/`."""

import json
from pathlib import Path

import jsonschema

from pytest_genesis_eval._results.artifact_file import read_artifact
from tools.generate import artifact_schema

REPORT = Path(__file__).with_name("v2") / "report.json"


def test_a_compact_artifact():
    text = REPORT.read_text("utf-8")
    manual = "A long manual. " * 70
    assert text.count(manual) == 1
    jsonschema.validate(json.loads(text), artifact_schema())

    cases = read_artifact(REPORT).suites[0].cases
    read = [(case.id, sample.vars) for case in cases for sample in case.samples]
    assert len(read) > 1
    assert read == [(case_id, {"case": case_id, "manual": manual}) for case_id, _ in read]
