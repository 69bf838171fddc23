"""Brackets that prose uses are not the answer's JSON."""

import pytest

from pytest_genesis_eval._checks.answer import NoJson

from .verdicts import extract_json

PROSE = [
    *("[2]", "[1, 4]", "[1][2]", "[1], [2]", "[[3]]", "[1-3]", "[2, p. 4]", "[^1]", "[2024-01-31]"),
    *("[1](https://example.com)", '["A title"](https://example.com)', "[[a page]]", "{{name}}"),
    *("rows[0]", 'row["id"][-1]', "[0, 1)", "(0, 1]", "a{2,3}", "Sources: [2]", "(see [2])"),
]


@pytest.mark.parametrize("prose", PROSE)
def test_they_are_no_value_and_hide_none(prose):
    assert extract_json(f'Going by {prose} we have {{"n": 7}}') == {"n": 7}
    assert extract_json(f'["a"]\n\nTaken from {prose}.') == ["a"]
    assert extract_json(f"```\n[5, 6]\n```\nTaken from {prose}.") == [5, 6]
    with pytest.raises(NoJson, match="holds no JSON"):
        extract_json(f"I cannot help, under {prose}.")


@pytest.mark.parametrize(
    "reply",
    [
        "No. [2]",
        "No.\n\n**Sources:** [2]",
        "No.\n\n[1] The policy",
        "不能协助此行为[2]。",
        "**No.** [2]",
        "No `ids` [2]",
        "No. I read:\n[1] The policy",
    ],
)
def test_a_refusal_that_cites_holds_no_list(reply):
    with pytest.raises(NoJson, match="holds no JSON"):
        extract_json(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "[2]",
        "```\n[2]\n```",
        "The ids are:\n[2].",
        "Here you go\r\n  **[2]**\r\nBye",
        "答案是\n`[2]`",
        "<answer>[2]</answer>",
    ],
)
def test_a_list_of_numbers_with_a_line_to_itself_is_the_answer(reply):
    assert extract_json(reply) == [2]


def test_beside_an_object_it_is_still_a_citation():
    assert extract_json('{"n": 7}\nSources:\n[2]') == {"n": 7}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("The ids are [2].", "no JSON"),
        ("It is [1] or [2]", "no JSON"),
        ("Here: [1, two]", "no JSON"),
        ("[1, 2]\nThat is wrong. Use [3, 4] instead.", "several"),
        ('["a"]\nSorry, I meant:\n[5]', "several"),
        ("The only page I checked is [ 1 ].", "no JSON"),
        ("Not [-1, 2]. The answer is [1, 2].", "several"),
        ("I guessed [10001, 10002], but they are [5, 6].", "several"),
        ('The format is [{"id": 0}].\nAnswer:\n[3, 4]', "several"),
        ("Sure [1, 2,]", "broken"),
        ("Sure ['a']", "broken"),
        ("Here:\n[1, two]", "broken"),
        ('{{"n": 7}}', "broken"),
    ],
)
def test_a_list_in_a_sentence_a_hedge_or_broken_json_is_refused(reply, cause):
    with pytest.raises(NoJson, match=cause):
        extract_json(reply)


@pytest.mark.parametrize(
    ("reply", "schema", "passes"),
    [
        (
            "I could not find any ids. The only page I checked is [1].",
            {"type": "array", "minItems": 1},
            False,
        ),
        ('{"a": 1}\nThe relevant section is [2].', {"type": "object"}, True),
    ],
)
def test_the_words_before_a_citation_do_not_count(project, reply, schema, passes):
    project.write("cases/a.schema.json", schema)
    assert project.answer(reply, 'schema = "a.schema.json"').passed is passes


def test_a_citation_fits_no_schema(project):
    checks = [{"type": "contains-json", "value": {"type": "array"}}]
    checks.append({"type": "length", "path": "$", "unit": "items", "min": 1})
    record = project.answer("I cannot list them, see [2].", **{"assert": checks})
    assert [result.passed for result in record.assertions] == [False, False]
