"""The quick validator of plain schemas passes only what the full one passes."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_genesis_eval._checks.schemas.json_schema import JsonSchema
from pytest_genesis_eval._checks.schemas.plain import json_schema
from pytest_genesis_eval._util.errors import InputError

NUMBERS = st.sampled_from([0, 1, -1, 0.0, -0.0, 1.0, 0.5, 2**53, 2**53 + 1, 2.0**53, 2**70, 1e300])
TEXTS = st.sampled_from(["", "a", "é", "e\u0301", "😀", "1"])
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=3,
)
TYPES = st.sampled_from(["integer", "number", "string", "boolean", "null", "array", "object"])


def schemas(inner):
    keywords = {"type": TYPES, "const": VALUES, "enum": st.lists(VALUES, min_size=1, max_size=1)}
    keywords |= {"required": st.lists(TEXTS, unique=True, max_size=2)}
    keywords |= {"properties": st.dictionaries(TEXTS, inner, max_size=2)}
    keywords |= dict.fromkeys(["minimum", "exclusiveMaximum"], NUMBERS)
    keywords |= dict.fromkeys(["maxLength", "minItems", "maxProperties"], st.integers(0, 2))
    keywords |= dict.fromkeys(["items", "not", "additionalProperties"], inner)
    keywords |= dict.fromkeys(["anyOf", "oneOf", "allOf"], st.lists(inner, min_size=1, max_size=2))
    pairs = st.one_of(st.tuples(st.just(name), value) for name, value in keywords.items())
    return st.lists(pairs, max_size=2).map(dict)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(schemas(schemas(st.booleans())), st.lists(VALUES, min_size=5, max_size=5))
def test_both_give_the_same_errors_and_the_same_hash(document, values):
    quick, full = (make(document, Path("s.json"), "s") for make in (json_schema, JsonSchema))
    assert not isinstance(quick, JsonSchema)
    assert quick.contents == full.contents
    assert [quick.errors(one) for one in values] == [full.errors(one) for one in values]


@pytest.mark.parametrize(
    "document",
    [{"type": "text"}, {"required": "a"}, {"minLength": -1}, {"anyOf": []}, {"title": 1}],
)
def test_a_faulty_one_is_refused_as_ever(document):
    with pytest.raises(InputError, match="is not a valid JSON Schema"):
        json_schema(document, Path("s.json"), "s")
