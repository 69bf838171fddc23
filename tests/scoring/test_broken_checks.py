"""A check that breaks makes its sample an error, and hides nothing that the others found."""

import pytest

from pytest_genesis_eval._engine.engine import sample_error
from pytest_genesis_eval._models.recorder import NotCalled
from pytest_genesis_eval._util.errors import NoMeasurement

from ..support.project import case

FAILS = {"type": "contains", "value": "Paris"}
HOLDS = {"type": "not-contains", "value": "Paris"}
RAISES = {"type": "python", "value": "broken:first"}
RUBRIC = {"type": "llm-rubric", "value": "Is polite"}


@pytest.fixture(autouse=True)
def broken(project):
    project.write("broken.py", "def first(_): return 1 / 0\ndef second(_): return {}['key']")


@pytest.mark.parametrize("feedback", [False, True])
def test_the_results_before_and_after_it_are_kept(project, server, feedback):
    checks = [FAILS, RAISES | {"feedback": feedback}, HOLDS, FAILS | {"value": "Rome"}]
    record = project.answer("Lyon", **{"assert": checks})
    assert (record.passed, "ZeroDivisionError" in record.error.message) == (None, True)
    assert [result.passed for result in record.assertions] == [False, False, True, False]
    assert record.assertions[1].reason == f"not measured: {record.error.message}"
    assert record.assertions[1].score is None
    assert [one.error for one in record.assertions] == [None, record.error.message, None, None]
    assert record.failures == [record.assertions[0].reason, record.assertions[3].reason]
    assert len(server.requests) == 1


@pytest.mark.parametrize("kind", ["python", "not-python"])
def test_it_is_never_a_pass_or_a_failure(project, kind):
    record = project.answer("Lyon", **{"assert": [HOLDS, RAISES | {"type": kind}]})
    assert (record.passed, record.failures, record.error is None) == (None, [], False)


def test_no_judge_is_paid_after_it(project, judge):
    project.suite(case("a", **{"assert": [RAISES, RUBRIC, FAILS]}), judge({"pass": True}))
    [record] = project.records()
    assert (record.judge_calls, len(record.failures)) == ([], 1)
    assert record.assertions[1].reason == "not run, since another check gave an error"


def test_an_unclear_judge_of_intent_hides_nothing(project, judge):
    project.suite(case("a", **{"assert": [FAILS]}), judge("Hm.") + '[scoring]\nintent = "llm"')
    [record] = project.records()
    assert (record.passed, record.failures) == (None, [record.assertions[0].reason])
    assert record.auto_eval.intent_match is None


def test_a_missing_program_stops_only_the_commands(project):
    missing = {"type": "command", "command": "no-such-program"}
    record = project.answer("Lyon", **{"assert": [missing, missing, FAILS]})
    assert record.assertions[1].reason == "not run, since another check gave an error"
    assert [result.skipped for result in record.assertions] == [False, True, False]
    assert (record.passed, record.failures) == (None, [record.assertions[2].reason])


def test_in_a_conversation_it_blames_no_turn(project, server):
    server.reply = "Lyon"
    turns = [
        {"prompt": "one", "assert": [FAILS]},
        {"prompt": "two", "assert": [RAISES | {"feedback": True}]},
        {"prompt": "three", "assert": [FAILS]},
    ]
    project.suite({"id": "a", "turns": turns})
    [record] = project.records()
    assert (record.passed, len(server.requests)) == (None, 2)
    assert record.failures == [f"turn 1: {record.assertions[0].reason}"]


def test_the_failure_text_shows_all_of_it(project, server):
    server.reply = "Lyon"
    checks = [FAILS, RAISES, RAISES | {"value": "broken:second"}]
    project.suite(case("a", **{"assert": checks}))
    written = f"def test_b(genesis): genesis.check('Lyon', *{checks!r})"
    project.write("cases/test_function.py", written)
    result = project.run()
    assert (result.code, result.suite["counts"]["errored"]) == (78, 2)
    for text in ("was not measured", "ZeroDivisionError", 'not contain "Paris"', "KeyError"):
        assert text in result.out
    for one in result.suite["cases"]:
        [sample] = one["samples"]
        assert (len(sample["assertions"]), len(sample["failures"])) == (3, 1)


def test_a_call_that_a_dry_run_does_not_make_is_told_from_an_error_by_its_type(project):
    project.suite(case("a", **{"assert": [FAILS]}))
    assert "could not be followed" not in project.run("--genesis-dry-run").out
    assert sample_error(NotCalled("Any words.")).not_called
    assert not sample_error(NoMeasurement("This call would be live.")).not_called
