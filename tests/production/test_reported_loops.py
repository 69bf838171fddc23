"""What an application reports of its own loop reaches the stats whole."""

import pytest

from pytest_genesis_eval import EvalSDK, InputError
from pytest_genesis_eval._production.store.transfer import import_paths

USAGE = {"tokens": 150, "duration": 4000}
FAILED = {"errors": ["no title"], "generatedConfig": {}} | USAGE
PASSED = {"success": True, "generatedConfig": []} | USAGE
SPELT_OUT = [
    {"attemptNumber": 1, "success": False, "validationResult": {"success": False}} | USAGE,
    {"attempt_number": 2, "success": True, "validation_result": {"success": True}} | USAGE,
]


@pytest.fixture
def store(database_url):
    with EvalSDK(database_url=database_url) as sdk:
        yield sdk


def report(sdk, *answer, **result):
    return sdk.record_eval_result(sdk.record_eval_start("x"), *answer, **result)


def totals(record):
    loop = record["selfCorrection"]
    return [loop[name] for name in ("attempts", "finalSuccess", "totalTokens", "totalTime")]


def test_totals_come_from_the_history_unless_they_are_given(sdk, store):
    for one in (sdk, store):
        assert totals(report(one, [], self_correction={"history": SPELT_OUT})) == [
            2,
            True,
            300,
            8000,
        ]
        record = report(one, correction_history=[FAILED, PASSED])
        assert (totals(record), record["generatedConfig"]) == ([2, True, 300, 8000], [])
    stats = store.get_stats()
    assert (stats["performance"]["p90"], stats["performance"]["totalTokens"]) == (8000, 1200)
    assert (stats["validRate"], stats["firstShotCorrectness"]) == (1, 0)

    record = report(store, correction_history=[FAILED], self_correction={"totalTime": 5})
    assert totals(record) == [1, False, 150, 5]
    record = store.record_eval_result(record["id"], correction_history=[FAILED, PASSED])
    assert totals(record) == [2, True, 300, 5]
    assert record["autoEval"]["correctness"]["schemaValid"]

    # The suite's schema overrules the application's verdict.
    claimed = report(sdk, correction_history=[PASSED | {"generatedConfig": {}}])
    assert totals(claimed) == [1, False, 150, 4000]
    assert totals(report(store, correction_history=[FAILED, {"success": True}]))[2] is None


def test_a_failed_or_untimed_loop_flatters_no_figure(sdk):
    report(sdk, correction_history=[PASSED])
    assert report(sdk, correction_history=[{"errors": ["bad"]}] * 3)["passed"] is False
    report(sdk, {}, correction_history=[{"success": True}])
    report(sdk, {}, correction_history=[{"success": True}])
    stats = sdk.get_stats()
    assert (stats["validRate"], stats["firstShotCorrectness"]) == (0.25, 0.25)
    assert stats["performance"]["p50"] == 4000


def test_a_history_that_cannot_be_read_is_refused(tmp_path):
    with EvalSDK(database_url=f"sqlite:///{tmp_path}/a.db") as sdk:
        for result, cause in (
            ({"correction_history": [USAGE]}, r"history\[0\].*success"),
            ({"correction_history": [PASSED | {"duration": -1}]}, "negative"),
            ({"correction_history": "twice"}, "history"),
            ({"correction_history": [], "self_correction": {"history": []}}, "only one"),
        ):
            with pytest.raises(InputError, match=cause):
                report(sdk, **result)


def test_the_stats_say_when_answers_became_valid_and_each_errors_share(store):
    assert store.get_stats()["selfCorrection"]["neverValid"] is None
    report(store, ["Nothing validates this answer."])
    loop = store.get_stats()["selfCorrection"]
    assert (loop["validAtAttempt"], loop["neverValid"]) == ({}, None)
    other = {"errors": ["too long"]}
    for history in ([PASSED], [FAILED, other, PASSED], [FAILED] * 3, [{"success": False}]):
        report(store, correction_history=history)
    stats = store.get_stats()
    loop = stats["selfCorrection"]
    assert loop["attempts"] == {"1": 3, "3": 2}
    assert (loop["validAtAttempt"], loop["neverValid"]) == ({"1": 0.25, "3": 0.25}, 0.5)
    assert stats["errorAnalysis"]["topErrors"] == [
        {"error": "no title", "count": 4, "share": 0.8},
        {"error": "too long", "count": 1, "share": 0.2},
    ]


def test_an_imported_record_keeps_its_error_types_and_gets_its_totals(store, project):
    correctness = {"schemaValid": False, "score": 90, "errorTypes": {"formatError": 1}}
    bare = {"timestamp": 1, "prompt": "x", "autoEval": {"correctness": correctness}}
    listed = {"correctness": correctness | {"validationErrors": ["no title"]}}
    project.write("in/a.json", bare | {"id": "a"})
    project.write("in/b.json", bare | {"id": "b", "autoEval": listed})
    project.write("in/c.json", bare | {"id": "c", "selfCorrection": {"history": [FAILED] * 2}})
    assert import_paths(store._service.records, [project.root / "in"]).problems == []
    types = store.get_stats()["errorAnalysis"]["errorTypes"]
    assert (types["formatError"], types["other"]) == (4, 0)
    assert totals(store.get_record("c")) == [2, False, 300, 8000]


def test_a_later_history_does_not_replace_the_answer_that_was_given(store):
    given = report(store, ["tidied"])["id"]
    derived = report(store, correction_history=[FAILED])["id"]
    for record_id, answer in ((given, ["tidied"]), (derived, [])):
        record = store.record_eval_result(record_id, correction_history=[FAILED, PASSED])
        assert record["generatedConfig"] == answer
