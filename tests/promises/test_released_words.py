"""What a release stored only as words gets its typed value as it is read."""

import json

import pytest

from pytest_genesis_eval._production.evolution.decisions import is_due
from pytest_genesis_eval._production.store.kept_record import KeptRecord
from pytest_genesis_eval._production.store.ledger import Proposal
from pytest_genesis_eval._results.artifact_file import read_artifact

from .test_stored_v2 import V2


@pytest.mark.parametrize(
    ("reason", "score", "error", "skipped"),
    [
        ("not measured: It broke.", None, "It broke.", False),
        ("not run, since another check gave an error", None, None, True),
        ("not run, since an earlier command failed", 0, None, True),
        ("not measured: the answer gives no size", 0, None, False),
        ("not run: the answer only walks", 0, None, False),
    ],
)
def test_a_check_without_a_verdict(tmp_path, reason, score, error, skipped):
    run = json.loads((V2 / "run.json").read_bytes())
    sample = run["suites"][0]["cases"][0]["samples"][0]
    sample["assertions"] = [{"type": "python", "passed": False, "reason": reason, "score": score}]
    (tmp_path / "run.json").write_text(json.dumps(run), "utf-8")
    in_a_run = read_artifact(tmp_path / "run.json").suites[0].cases[0].samples[0]
    for record in (in_a_run, KeptRecord.model_validate_json(json.dumps(sample))):
        [result] = record.assertions
        assert (result.reason, result.error, result.skipped) == (reason, error, skipped)


@pytest.mark.parametrize(
    ("stored", "due"),
    [
        ({}, True),
        ({"gate": "There is no suite to test it on."}, True),
        ({"gate": "Any other words.", "lacksSuite": True}, True),
        ({"gate": "It objects."}, False),
        ({"gate": "It objects.", "gatePassed": False}, False),
        ({"gate": "It passes.", "gatePassed": True}, True),
    ],
)
def test_a_proposal_is_held_back_only_by_a_gate_that_was_asked(stored, due):
    row = {"proposalType": "memory_patch", "summary": "", "payload": {}, "evidence": {}}
    assert is_due(Proposal.model_validate_json(json.dumps(row | stored))) is due
