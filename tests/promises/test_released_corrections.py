"""A correction that the first release recorded replays, though its reason has other words now."""

import sys

import pytest

from ..support.server import in_turn

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
SETTINGS = 'schema = "a.schema.json"\n[prompt]\ncorrection = "again.md"'
FEEDBACK = {"type": "equals", "path": "$.n", "value": 7, "feedback": True}
SEVERAL = "the reply holds several different JSON values; it must hold exactly one"
BROKEN = "the JSON is broken: check its brackets, quotes and commas"
TOO_LONG = "the JSON is not acceptable: a number is too long"
# Each report is the one that the release gives for the reply, under the schema and the check.
REPORTS = {
    "I cannot [1][2].": f"- $: {SEVERAL}\n- $: must pass equals: {SEVERAL}",
    "I cannot [1-3].": f"- $: {BROKEN}\n- $: must pass equals: {BROKEN}",
    'By [2], {"n": "x"}': f"- $: {SEVERAL}\n- $: must pass equals: {SEVERAL}",
    '[THINK]{"n": 1}[/THINK]{"n": 2}': f"- $: {SEVERAL}\n- $: must pass equals: {SEVERAL}",
    '{"digits": 1, "digits": 2}': f"- $: {TOO_LONG}\n- $: must pass equals: {TOO_LONG}",
    "I cannot [2].": "- $: must be of type object; found [2]\n"
    "- $: must pass equals: $.n selects nothing",
}


@pytest.fixture(autouse=True)
def suite(project):
    project.write("cases/a.schema.json", SCHEMA)
    project.suite({"id": "a", "prompt": "a", "assert": [FEEDBACK]}, SETTINGS)


def run(project, correction, mode):
    project.write("cases/again.md", correction)
    [record] = project.records(mode=mode)
    assert record.error is None, record.error
    return record.self_correction.history


@pytest.mark.parametrize(("reply", "report"), REPORTS.items())
@pytest.mark.parametrize("mode", ["replay", "auto"])
def test_it_replays_and_the_record_has_the_true_reason(project, server, reply, report, mode):
    server.reply = in_turn(reply, {"n": 7})
    run(project, report, "auto")
    first, second = run(project, "{{ report }}", mode)
    assert (second.replayed, second.success, second.correction_prompt) == (True, True, report)
    assert first.validation_result.report != report
    assert len(server.requests) == 2


def test_a_live_correction_gives_the_true_reason(project, server):
    server.reply = in_turn("I cannot [1][2].", {"n": 7})
    run(project, "{{ report }}", "auto")
    assert "holds no JSON" in server.requests[1].said[-1]
    assert run(project, "{{ report }}", "replay")[1].replayed


def test_a_recording_in_the_present_words_comes_first(project, server):
    reply, report = next(iter(REPORTS.items()))
    server.reply = in_turn(reply, {"n": 7, "by": "present"}, {"n": 7, "by": "release"})
    run(project, "{{ report }}", "auto")
    run(project, report, "auto")
    assert run(project, "{{ report }}", "replay")[1].generated_config["by"] == "present"


def test_the_old_parser_is_not_loaded_for_a_correction_that_is_recorded(
    project, server, monkeypatch
):
    server.reply = in_turn("I cannot [1][2].", {"n": 7})
    run(project, "{{ report }}", "auto")
    monkeypatch.setitem(sys.modules, "pytest_genesis_eval._released.answers", None)
    assert run(project, "{{ report }}", "replay")[1].replayed
