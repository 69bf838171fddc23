"""A JSON Schema in the forms that providers take for structured output."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

_ONE = ("items", "additionalProperties", "not", "if", "then", "else", "contains")
_MANY = ("anyOf", "oneOf", "allOf", "prefixItems")
_NAMED = ("properties", "$defs", "definitions", "patternProperties")
_ANTHROPIC_KEYWORDS = {
    *("type", "description", "title", "enum", "const", "required", "additionalProperties"),
    *("properties", "items", "anyOf", "allOf", "$ref", "$defs", "definitions"),
}


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    if isinstance(schema, dict):
        yield schema
        inner = [schema.get(key) for key in _ONE]
        inner += [part for key in _MANY for part in schema.get(key, ())]
        inner += [part for key in _NAMED for part in schema.get(key, {}).values()]
        for part in inner:
            yield from _parts(part)


def _is_object(part: dict[str, Any]) -> bool:
    return part.get("type") == "object" or "properties" in part


def fits_openai_strict(schema: Any) -> bool:
    return all(
        part.get("additionalProperties") is False
        and set(part.get("required", ())) == set(part.get("properties", ()))
        for part in _parts(schema)
        if _is_object(part)
    ) and not any(part.keys() & {"allOf", "oneOf", "not", "if"} for part in _parts(schema))


def for_anthropic(schema: Any) -> Any:
    """Objects are closed, and what it cannot enforce is put into words. We still check it."""
    schema = deepcopy(schema)
    for part in _parts(schema):
        part.pop("$schema", None)
        if "oneOf" in part and "anyOf" not in part:
            part["anyOf"] = part.pop("oneOf")
        if _is_object(part):
            part["additionalProperties"] = False
        if rules := [
            f"{key}: {part.pop(key)}" for key in sorted(part.keys() - _ANTHROPIC_KEYWORDS)
        ]:
            part["description"] = f"{part.get('description', '')} ({', '.join(rules)})".lstrip()
    return schema
