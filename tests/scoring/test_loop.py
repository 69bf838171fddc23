import pytest

from ..support.project import floor
from ..support.server import Raw, completion, in_turn

PAGE = 'preset = "page"'
GOOD = [floor("a", 1, content="Hi")]
BAD = [floor("a", 1, content="Hi", color="red", align=3)]


def test_a_correction_holds_the_request_the_answer_and_every_error(project, server):
    expected = {"properties": {"content": "Secret"}}
    record = project.answer(in_turn(BAD, GOOD), PAGE, expectedResult=expected)

    request, previous, correction = server.requests[1].body["messages"]
    assert request == {"role": "user", "content": "do it"}
    assert '"red"' in previous["content"]
    # These words are in users' recording keys.
    assert correction["content"] == (
        "That answer is not valid:\n"
        '- $[0].data.align: must be one of ["left","center","right"]; found 3\n'
        '- $[0].data.color: must match "^#[0-9a-fA-F]{6}$" (a colour as #RRGGBB); found "red"\n'
        "Answer the same request again, in full, with these errors corrected and nothing else."
    )
    loop = record.self_correction
    assert (loop.attempts, loop.final_success, loop.total_tokens) == (2, True, 30)
    assert not record.passed, "a missed expectation fails, and is not corrected"


def test_the_last_attempt_stands_and_all_usage_counts(project):
    record = project.answer(BAD, f"{PAGE}\n[correction]\nmax_attempts = 4")
    correctness = record.auto_eval.correctness
    assert (record.self_correction.attempts, record.self_correction.total_tokens) == (4, 60)
    assert (record.passed, correctness.score, correctness.auto_fixable) == (False, 80, True)
    assert correctness.error_types.model_dump(exclude_defaults=True) == {
        "enumMismatch": 1,
        "formatError": 1,
    }


def test_correction_can_be_turned_off(project):
    record = project.answer(BAD, f"{PAGE}\n[correction]\nenabled = false")
    assert record.self_correction.attempts == 1


def test_a_correction_template_gets_the_report(project, server):
    project.write("cases/fix.md", "Try {{ attempt }}: {{ errors[0].path }} for {{ prompt }}")
    project.answer(in_turn(BAD, GOOD), f'{PAGE}\n[prompt]\ncorrection = "fix.md"')
    assert server.requests[1].body["messages"][-1]["content"] == "Try 2: $[0].data.align for do it"


def test_a_cut_off_reply_fails_at_once_and_names_the_limit(project, server):
    project.suite({"prompt": "x"}, PAGE)
    server.reply = completion("[]", finish="length")
    [record] = project.records("model.params.max_tokens=7")
    assert record.failures == ["the reply was cut off by the token limit (max_tokens = 7)"]
    assert (record.self_correction.attempts, record.auto_eval.correctness.score) == (1, 0)


@pytest.mark.parametrize("reply", [" ", completion(None), completion(None, refusal="No.")])
def test_no_answer_passes_no_negative_check(project, reply):
    record = project.answer(reply, **{"assert": [{"type": "not-contains", "value": "x"}]})
    assert record.passed is False


def test_only_feedback_assertions_are_corrected(project, server):
    check = {"type": "contains", "value": "please"}
    assert not project.answer(in_turn("no", "please"), **{"assert": [check]}).passed
    assert project.answer(
        in_turn("no", "please"), **{"assert": [check | {"feedback": True}]}
    ).passed
    assert 'does not contain "please"' in server.requests[-1].body["messages"][-1]["content"]


def test_an_outage_during_correction_is_no_score(project):
    record = project.answer(in_turn(BAD, Raw("down", 503)), PAGE)
    assert (record.passed, record.auto_eval.correctness) == (None, None)
    assert record.error.retryable
    assert record.self_correction.total_tokens == 15


def test_plain_text_has_no_scores_and_unreported_usage_is_null(project):
    reply = Raw({"choices": [{"message": {"content": "[1] ok"}}]})
    record = project.answer(reply, **{"assert": [{"type": "contains", "value": "ok"}]})
    assert record.passed
    assert set(record.auto_eval.scores().values()) == {None}
    assert (record.generated_config, record.self_correction.total_tokens) == (None, None)


def test_a_case_overrides_only_the_thresholds_that_it_names(project):
    settings = f"{PAGE}\n[thresholds]\nquality = 100"
    reply = [floor("a", 2, src="https://example.com/a.png", height=0)]
    record = project.answer(reply, settings, thresholds={"intent": 0})
    assert record.failures == ["quality 97 is below 100"]


def test_a_union_reports_only_the_alternative_that_was_meant(project):
    def shape(tag, key):
        return {"type": "object", "properties": {"kind": {"const": tag}}, "required": [key]}

    schema = {"oneOf": [shape("cat", "lives"), shape("dog", "tricks"), {"type": "null"}]}
    record = project.answer({"kind": "dog"}, schema=schema)
    assert record.failures == ["$.tricks: is required, but missing"]
