"""Brackets that prose uses are not the answer's JSON."""

import pytest

from pytest_genesis_eval._checks.extraction import NoJson, extract_json

PROSE = [
    *("[2]", "[1, 4]", "[1][2]", "[1], [2]", "[[3]]", "[1-3]", "[2, p. 4]", "[^1]", "[2024-01-31]"),
    *("[1](https://example.com)", '["A title"](https://example.com)', "[[a page]]", "{{name}}"),
    *("rows[0]", 'row["id"][-1]', "[0, 1)", "(0, 1]", "a{2,3}", "Sources: [2]", "(see [2])"),
]


@pytest.mark.parametrize("prose", PROSE)
def test_they_are_no_value_and_hide_none(prose):
    assert extract_json(f'Going by {prose} we have {{"n": 7}}') == {"n": 7}
    assert extract_json(f'["a"]\n\nTaken from {prose}.') == ["a"]
    assert extract_json(f"[5, 6]\n\nTaken from {prose}.") == [5, 6]
    with pytest.raises(NoJson, match="holds no JSON"):
        extract_json(f"I cannot help, under {prose}.")


@pytest.mark.parametrize(
    "reply",
    [
        "No. [2]",
        "No.\n\n**Sources:**\n[2]",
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
        "The ids are [2].",
        "Ids: [2]",
        "As follows [2].",
        "Here you go\n[2]\nBye",
        "Use `[2]`",
        "答案是[2]",
    ],
)
def test_a_list_of_numbers_that_is_given_as_the_answer(reply):
    assert extract_json(reply) == [2]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("It is [1] or [2]", "several"),
        ("[1, 2]\nThat is wrong. Use [3, 4] instead.", "several"),
        ('["a"]\nSorry, I meant [5].', "several"),
        ('The answer is [1], not {"n": 7}', "several"),
        ("Sure [1, 2,]", "broken"),
        ("Sure ['a']", "broken"),
        ("Here: [1, two]", "broken"),
        ('{{"n": 7}}', "broken"),
    ],
)
def test_a_hedge_or_broken_json_is_still_refused(reply, cause):
    with pytest.raises(NoJson, match=cause):
        extract_json(reply)


def test_a_citation_fits_no_schema(project):
    checks = [{"type": "contains-json", "value": {"type": "array"}}]
    checks.append({"type": "length", "path": "$", "unit": "items", "min": 1})
    record = project.answer("I cannot list them, see [2].", **{"assert": checks})
    assert [result.passed for result in record.assertions] == [False, False]
