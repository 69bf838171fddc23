import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_genesis_eval._checks.answer import NoJson

from ..support.strategies import containers, json_values
from .verdicts import extract_json


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("[]", []),
        (" null\n", None),
        ('"text"', "text"),
        ("```json\n[]\n```", []),
        ('Sure [1]:\n```\n{"a": 1}\n```\nDone :]', {"a": 1}),
        ('```json {"a": 1} ```', {"a": 1}),
        ('```json\n{"a": "x ``` y"}\n```', {"a": "x ``` y"}),
        ('Here: {"a": "```json [1] ```"}', {"a": "```json [1] ```"}),
        ('```python\nx = [1]\n```\nso {"a": 1}', {"a": 1}),
        ('<think>maybe [1] or {"a"</think>[2]', [2]),
        ("maybe [1]\n</think>\n[2]", [2]),
        ('{"a": "</think>"}', {"a": "</think>"}),
        ('From [] to {"a": 1} [see above], {name}', {"a": 1}),
        ('{"a": 1} and again {"a": 1.0}', {"a": 1}),
    ],
)
def test_finds_the_one_value(reply, value):
    assert extract_json(reply) == value


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("The page is [] now", "no JSON"),
        ("<think>[1]", "no JSON"),
        ('{"a": 1} or {"a": true}', "several"),
        ("```json\n[1]\n```\n```json\n[2]\n```", "several"),
        ('{"a": 1, "a": 1}', "repeated"),
        ("[NaN]", "NaN"),
        ("so [1e999]", "broken"),
        ('["\\ud800"]', "surrogate"),
        ('[{"a": 1},]', "broken"),
        ('{id: 1, data: {"a": 1}}', "broken"),
        ("[{'a': [1]}]", "broken"),
        ('[ // all\n{"a": 1}]', "broken"),
        ('{"a": 1}, "b": 2}', "broken"),
        ('{"doc": "see\n```json\n{"a": 1}\n```"}', "broken"),
        ('```json\n{"a": 1}, {"b": 2}\n```', "broken"),
        ("[" * 101 + "]" * 101, "100 levels"),
    ],
)
def test_refuses_what_is_not_one_whole_value(reply, cause):
    with pytest.raises(NoJson, match=cause):
        extract_json(reply)


@pytest.mark.parametrize("unit", ["[", "{", "]", "[x", "[a] ", "{x ", '["', "```", "[[]"])
def test_a_megabyte_of_brackets_is_refused(unit):
    with pytest.raises(NoJson):
        extract_json(unit * (1_000_000 // len(unit)))


@given(
    containers, st.sampled_from(["{}", "Here:\n{}\nok", "```json\n{}\n```", "<think>[</think>{}"])
)
def test_any_value_comes_back_from_any_wrapping(value, wrapping):
    assert extract_json(wrapping.format(json.dumps(value))) == value


@given(containers, st.data())
def test_no_fragment_of_a_cut_off_value_is_taken(value, data):
    text = json.dumps(value)
    with pytest.raises(NoJson):
        extract_json(text[: data.draw(st.integers(0, len(text) - 1))])


@given(st.lists(st.sampled_from([*'[]{}",:\\ \n', "```", "a"]) | json_values.map(json.dumps)))
def test_whatever_is_found_is_plain_json(pieces):
    try:
        value = extract_json("".join(pieces))
    except NoJson:
        return
    assert json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode()) == value
