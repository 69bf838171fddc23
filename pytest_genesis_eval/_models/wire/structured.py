"""A JSON Schema in the forms that providers take for structured output."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

_KEYWORDS_WITH_ONE_SCHEMA = (
    "items",
    "additionalProperties",
    "not",
    "if",
    "then",
    "else",
    "contains",
)
_KEYWORDS_WITH_LISTED_SCHEMAS = ("anyOf", "oneOf", "allOf", "prefixItems")
_KEYWORDS_WITH_NAMED_SCHEMAS = ("properties", "$defs", "definitions", "patternProperties")

_REFUSED_BY_OPENAI_STRICT = {"allOf", "oneOf", "not", "if"}
_TAKEN_BY_ANTHROPIC = {
    "type",
    "description",
    "title",
    "enum",
    "const",
    "required",
    "additionalProperties",
    "properties",
    "items",
    "anyOf",
    "allOf",
    "$ref",
    "$defs",
    "definitions",
}


def _subschemas(schema: object) -> Iterator[dict[str, Any]]:
    """Yields the schema and every schema in it, except those that are just `true` or `false`.

    Each is yielded before it is looked into, so what the caller removes from it is not visited.
    """
    if not isinstance(schema, dict):
        return
    yield schema
    children = [schema.get(keyword) for keyword in _KEYWORDS_WITH_ONE_SCHEMA]
    for keyword in _KEYWORDS_WITH_LISTED_SCHEMAS:
        children.extend(schema.get(keyword, ()))
    for keyword in _KEYWORDS_WITH_NAMED_SCHEMAS:
        children.extend(schema.get(keyword, {}).values())
    for child in children:
        yield from _subschemas(child)


def _describes_an_object(schema: dict[str, Any]) -> bool:
    return schema.get("type") == "object" or "properties" in schema


def _has_fixed_keys(schema: dict[str, Any]) -> bool:
    """Says whether an object must have all the keys that its schema names, and no others."""
    if schema.get("additionalProperties") is not False:
        return False
    return set(schema.get("required", ())) == set(schema.get("properties", ()))


def fits_openai_strict(schema: object) -> bool:
    """Says whether the schema can be sent in OpenAI's strict mode as it is."""
    for subschema in _subschemas(schema):
        if _describes_an_object(subschema) and not _has_fixed_keys(subschema):
            return False
        if not _REFUSED_BY_OPENAI_STRICT.isdisjoint(subschema):
            return False
    return True


def for_anthropic(schema: Any) -> Any:
    """Returns a copy of the schema in the form that Anthropic takes.

    Objects are closed, and rules that Anthropic cannot enforce are put into words. The answer is
    still checked against the original.
    """
    schema = deepcopy(schema)
    for subschema in _subschemas(schema):
        subschema.pop("$schema", None)
        if "oneOf" in subschema and "anyOf" not in subschema:
            subschema["anyOf"] = subschema.pop("oneOf")
        if _describes_an_object(subschema):
            subschema["additionalProperties"] = False
        _move_refused_rules_to_description(subschema)
    return schema


def _move_refused_rules_to_description(schema: dict[str, Any]) -> None:
    rules = []
    for keyword in sorted(schema.keys() - _TAKEN_BY_ANTHROPIC):
        value = schema.pop(keyword)
        rules.append(f"{keyword}: {value}")
    if rules:
        description = schema.get("description", "")
        schema["description"] = f"{description} ({', '.join(rules)})".lstrip()
