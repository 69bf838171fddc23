"""`retrieved`, `context-faithfulness`, `any-of`, and a judge that is the suite's own."""

import json

import pytest

from ..support.project import case
from .test_judge import NO, RUBRIC, YES

TARGET = 'provider = "python"\ntarget = "app:answer"'
DOCUMENTS = [{"id": "doc-12", "text": "Refunds take\n5 days.", "page": 7}, {"id": "faq.md"}]


def with_context(project, context, assertion, settings=""):
    reply = f"Reply('Five days.', context={context!r})"
    project.write("app.py", f"from pytest_genesis_eval import Reply\ndef answer(_): return {reply}")
    return project.record(TARGET, settings, **{"assert": [assertion]})


@pytest.mark.parametrize(
    ("assertion", "passed"),
    [
        ({"value": ["doc-12", "take 5 days", 7]}, True),
        ({"value": "doc-1"}, False),
        ({"value": "faq"}, False),
        ({"value": 5}, False),
        ({"value": ["doc-12", "doc-3"]}, False),
        ({"value": ["doc-12", "doc-3"], "threshold": 0.5}, True),
        ({"type": "not-retrieved", "value": ["doc-12", "doc-3"]}, False),
        ({"type": "not-retrieved", "value": "doc-3"}, True),
    ],
)
def test_retrieved(project, assertion, passed):
    assert with_context(project, DOCUMENTS, {"type": "retrieved"} | assertion).passed == passed


@pytest.mark.parametrize(
    "assertion", [{"type": "not-retrieved", "value": "a"}, {"type": "context-faithfulness"}]
)
def test_without_a_context_they_are_errors(project, judge, assertion):
    assert (
        "Reply(text, context=...)"
        in with_context(project, None, assertion, judge(YES)).error.message
    )


def test_faithfulness_shows_the_judge_the_context_and_gives_its_reason(project, server, judge):
    ruling = {"pass": False, "score": 0.5, "reason": "Nothing says that it is free."}
    record = with_context(project, DOCUMENTS, {"type": "context-faithfulness"}, judge(ruling))
    assert record.failures[0].endswith(
        "not supported by the context: Nothing says that it is free."
    )
    assert json.loads(server.requests[0].prompt)["context"] == DOCUMENTS
    half = {"type": "context-faithfulness", "threshold": 0.5}
    assert with_context(project, DOCUMENTS, half, judge(ruling)).passed


def test_the_judge_sees_the_picture_or_is_refused(project, server, judge):
    project.write("cases/cat.png", b"cat\0")
    settings = judge("unclear", YES)
    assert project.answer(server.reply, settings, attachments=["cat.png"], **RUBRIC).passed
    for seen in server.requests[1:]:
        assert seen.said[1][0]["image_url"]["url"].startswith("data:image/png")
    project.suite(case("a", attachments=["cat.png"], **RUBRIC), '[judge]\nprovider = "echo"')
    assert "the judge would never see cat.png" in project.errors()


def test_the_judge_rules_on_the_whole_conversation(project, server, judge):
    project.suite({"turns": [{"prompt": "one"}, {"prompt": "two"}], **RUBRIC}, judge(NO))
    project.records()
    instructions, document = server.requests[-1].said
    assert "the assistant's `messages`" in instructions
    assert [one["content"] for one in json.loads(document)["messages"]] == ["one", "Please.", "two"]


def test_the_judges_prompt_is_the_suites_own(project, server, judge):
    own = '标准：{{ rubric }}\n回答：{{ answer }}\n只输出 {"pass": true 或 false}'
    project.write("cases/judge.md", own)
    settings = judge(NO) + 'prompt = "judge.md"'
    assert project.answer(server.reply, settings, **RUBRIC).passed is False
    filled = own.replace("{{ rubric }}", "Is polite").replace("{{ answer }}", "Please.")
    assert server.requests[-1].said[0] == filled

    project.write("cases/judge.md", "Is it good?")
    assert "judge.prompt must show {{ rubric }}" in project.run().out


def any_of(*assertions, type="any-of"):
    return {"assert": [{"type": type, "assert": list(assertions)}]}


SAYS_YES = {"type": "contains", "value": "yes"}
HAS_N = {"type": "range", "path": "$.n", "min": 1}
UNKNOWN_COST = {"type": "cost", "threshold": 1}


@pytest.mark.parametrize(
    ("reply", "checks", "passed"),
    [
        ("yes", any_of(HAS_N, SAYS_YES), True),
        ('{"n": 0}', any_of(HAS_N, SAYS_YES), False),
        ('{"n": 0}', any_of(HAS_N, SAYS_YES, type="not-any-of"), True),
        ("no", any_of(HAS_N, SAYS_YES, type="not-any-of"), False),
        ("yes", any_of(UNKNOWN_COST, SAYS_YES), True),
        ("no", any_of(UNKNOWN_COST, SAYS_YES), None),
        ("", any_of({"type": "not-contains", "value": "x"}), False),
    ],
)
def test_any_of(project, reply, checks, passed):
    assert project.answer(reply, **checks).passed == passed


def test_any_of_in_the_suite_takes_templates_and_files(project):
    project.write("cases/word.txt", "maybe")
    inner = [
        f'{{ type = "equals", value = "{one}" }}' for one in ("{{ right }}", "file://word.txt")
    ]
    table = f'[[assert]]\ntype = "any-of"\nassert = [{", ".join(inner)}]'
    verdicts = [
        project.answer(one, table, vars={"right": "yes"}).passed for one in ("yes", "maybe", "no")
    ]
    assert verdicts == [True, True, False]
