"""What structured output makes of a schema."""

from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from pytest_genesis_eval._models.wire.structured import (
    fits_openai_strict,
    for_anthropic,
    lost_by_closing,
)
from pytest_genesis_eval._util.errors import NoMeasurement

TEXT = {"type": "string"}
COUNTS = {"type": "object", "additionalProperties": {"type": "integer"}}


def named(**properties):
    return {"type": "object", "properties": properties}


def fixed(**properties):
    return named(**properties) | {"required": list(properties), "additionalProperties": False}


def holding(field):
    return fixed(x=field) | {"$defs": {"T": fixed(a=TEXT), "unused": fixed()}}


def nested(levels):
    return fixed(x=nested(levels - 1)) if levels else TEXT


@pytest.mark.parametrize(
    "field",
    [
        COUNTS,
        {"type": "object"},
        {"type": ["object", "null"]},
        {"type": "object", "const": {"a": 1}},
        {"type": "array", "items": COUNTS},
        {"anyOf": [COUNTS, {"type": "null"}]},
        {"type": "object", "additionalProperties": True},
        named(a=TEXT) | {"additionalProperties": TEXT},
        named(a=TEXT) | {"unevaluatedProperties": TEXT},
        named(a=TEXT) | {"required": ["b"]},
        named(a=TEXT) | {"minProperties": 2},
        named(a=TEXT) | {"dependentRequired": {"a": ["b"]}},
        named(a=TEXT) | {"if": {"required": ["a"]}, "then": named(b=TEXT)},
        fixed(a=TEXT) | {"patternProperties": {"^x": TEXT}},
        named(a=TEXT, b=TEXT) | {"oneOf": [named(a=TEXT), named(b=TEXT)]},
        {"allOf": [named(a=TEXT), named(b=TEXT)]},
        {"allOf": [named(a=named(b=TEXT)), named(a=named(c=TEXT))]},
        {"$ref": "#/$defs/T", **named(a=TEXT, b=TEXT)},
        {"type": "array", "prefixItems": [TEXT], "items": {"type": "integer"}},
    ],
)
def test_a_schema_that_closing_would_distort_is_refused_with_its_place(field):
    with pytest.raises(NoMeasurement, match=r"(?s)#/properties/x.*structured_output = false"):
        for_anthropic(holding(field))


def test_a_definition_counts_only_where_it_is_used():
    definitions = {"$defs": {"a/b": COUNTS}}
    assert lost_by_closing(fixed(x=TEXT) | definitions) is None
    assert "a~1b takes keys" in lost_by_closing(fixed(x={"$ref": "#/$defs/a~1b"}) | definitions)


@pytest.mark.parametrize(
    "field",
    [
        {"$ref": "#"},
        named(a=TEXT) | {"additionalProperties": True},
        {"allOf": [{"$ref": "#/$defs/T"}], "description": "One."},
        {"oneOf": [named(a=TEXT), named(b=TEXT)]},
        named(a=TEXT, b=TEXT) | {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
        named(additionalProperties=TEXT, patternProperties=TEXT),
        {"type": "object", "additionalProperties": False},
    ],
)
def test_other_schemas_are_sent(field):
    assert lost_by_closing(holding(field)) is None


@pytest.mark.parametrize(
    "field",
    [
        named(a=TEXT) | {"type": ["object", "null"]},
        {"type": ["object", "null"], "additionalProperties": False},
        {"type": "integer", "description": "A count.", "minimum": 1, "maximum": 9},
        {"type": "string", "format": "uri"},
        {"type": "string", "format": "regex"},
        {"type": "string", "enum": ["a", "b"], "default": "a"},
        {"type": "array", "items": TEXT, "minItems": 1, "uniqueItems": True},
        {"type": "array", "items": TEXT, "minItems": 2},
        {"oneOf": [named(a=TEXT), {"type": "null"}]},
        {"$ref": "#/$defs/T", "description": "One."},
    ],
)
def test_anthropic_gets_the_schema_that_its_sdk_would_send(field):
    anthropic = pytest.importorskip("anthropic")
    assert for_anthropic(holding(field)) == anthropic.transform_schema(holding(field))


_KEYS = st.sampled_from("abc")
_LEAVES = st.sampled_from([TEXT, {"type": "null"}, COUNTS, {"type": "object"}])


def _built_from(schemas):
    objects = st.dictionaries(_KEYS, schemas, max_size=2).map(lambda fields: named(**fields))
    joined = st.lists(objects, min_size=1, max_size=2).map(lambda parts: {"allOf": parts})
    return objects | joined


def _fullest_value(schema):
    if "allOf" in schema:
        return {k: v for part in schema["allOf"] for k, v in _fullest_value(part).items()}
    if schema["type"] != "object":
        return "text" if schema == TEXT else None
    fields = schema.get("properties")
    return {key: _fullest_value(one) for key, one in fields.items()} if fields else {"any": 1}


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(st.recursive(_LEAVES, _built_from, max_leaves=5))
def test_what_is_sent_still_takes_a_valid_answer_with_every_key(schema):
    original = deepcopy(schema)
    answer = _fullest_value(schema)
    if lost_by_closing(schema) is None and Draft202012Validator(schema).is_valid(answer):
        Draft202012Validator(for_anthropic(schema)).validate(answer)
    assert schema == original


@pytest.mark.parametrize(
    ("field", "is_strict"),
    [
        ({"$ref": "#/$defs/T"}, True),
        ({"anyOf": [{"$ref": "#"}, {"type": "null"}], "description": "One."}, True),
        ({"type": "string", "format": "email", "pattern": r"\(?=", "maxLength": 9}, True),
        (fixed(default=TEXT, uniqueItems=TEXT) | {"type": ["object", "null"]}, True),
        (nested(9), True),
        (nested(10), False),
        ({"$ref": "#/$defs/T", "description": "One."}, False),
        ({"$ref": "#/$defs/T/properties/a"}, False),
        ({"type": "array", "items": TEXT, "uniqueItems": True}, False),
        ({"type": "array"}, False),
        ({"type": "array", "items": {}}, False),
        ({"type": "string", "format": "uri"}, False),
        ({"type": "string", "pattern": "^(?!x)"}, False),
        ({"type": "string", "default": "a"}, False),
        ({"type": ["object", "null"]}, False),
        (COUNTS, False),
        (True, False),
    ],
)
def test_openai_is_asked_for_strict_mode_only_with_what_it_takes(field, is_strict):
    assert fits_openai_strict(holding(field)) is is_strict


@pytest.mark.parametrize("root", [TEXT, {"anyOf": [fixed(a=TEXT)]}, True])
def test_strict_mode_needs_an_object_at_the_root(root):
    assert not fits_openai_strict(root)
