import asyncio
import json

import pytest

from pytest_genesis_eval._base.errors import NoMeasurement
from pytest_genesis_eval._formats.case import Assertion
from pytest_genesis_eval._scoring.answer import Answer
from pytest_genesis_eval._scoring.assertions import Check


def verdict(reply, **spec):
    answer = Answer(reply if isinstance(reply, str) else json.dumps(reply))
    return asyncio.run(Check(Assertion.model_validate(spec)).run(answer))


@pytest.mark.parametrize(
    ("reply", "type", "more", "holds"),
    [
        ("ok", "equals", {"value": "ok"}, True),
        ("ok ", "equals", {"value": "ok"}, False),
        ('so {"a": 1.0}', "equals", {"value": {"a": 1}}, True),
        ({"a": True}, "equals", {"value": 1, "path": "$.a"}, False),
        ({"a": None}, "equals", {"value": None, "path": "$.a"}, True),
        ("Paris", "contains", {"value": "par"}, False),
        ("in 1998", "contains", {"value": 1998}, True),
        ({"a": ["category"]}, "contains", {"value": "cat", "path": "$.a"}, False),
        ({"a": ["cat"]}, "contains", {"value": "cat", "path": "$.a"}, True),
        ("x\nABC", "regex", {"value": "(?im)^abc$"}, True),
        ("abc", "regex", {"value": r"\d"}, False),
    ],
)
def test_each_kind_and_its_negation(reply, type, more, holds):
    plain, negated = (verdict(reply, type=prefix + type, **more) for prefix in ("", "not-"))
    assert (plain.passed, negated.passed) == (holds, not holds)
    assert plain.reason
    assert negated.reason


@pytest.mark.parametrize("type", ["equals", "not-equals"])
@pytest.mark.parametrize("reply", [[1, 2], [], "no JSON here"])
def test_every_selected_value_must_hold_and_there_must_be_one(type, reply):
    assert not verdict(reply, type=type, path="$[*]", value=1).passed


def test_a_runaway_regex_is_an_error_under_not_too():
    with pytest.raises(NoMeasurement, match="took over"):
        verdict("a" * 60 + "!", type="not-regex", value="^(a|aa)+$")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"type": "contians", "value": "x"}, "Did you mean 'contains'"),
        ({"type": "contains", "value": ""}, "some text"),
        ({"type": "not-equals"}, "value is required"),
        ({"type": "regex", "value": "("}, "not a regular expression"),
        ({"type": "equals", "value": 1, "path": "a.b"}, "not a JSONPath"),
    ],
)
def test_an_unsound_assertion_is_refused(spec, cause):
    with pytest.raises(ValueError, match=cause):
        Check(Assertion.model_validate(spec))
