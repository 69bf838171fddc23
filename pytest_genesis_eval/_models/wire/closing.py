"""Finds where a schema would mean something else once each of its objects is closed.

A closed object takes only the keys in its `properties`. Services that enforce a schema close
them all, so that a model can answer a `dict[str, int]` only with `{}`, which is valid.
"""

from collections.abc import Iterator
from typing import Any

from ..._util.errors import NoMeasurement
from .subschemas import children, describes_an_object, reachable, referred_to

Json = dict[str, Any]

_COMBINATIONS = ("allOf", "anyOf", "oneOf")
_NESTING = ("properties", "items", *_COMBINATIONS)
_CONDITIONAL = ("then", "else", "dependentSchemas")


def lost_by_closing(schema: Any) -> str | None:
    """Says what a service that closes objects would keep a model from answering, if anything."""
    for path, subschema in reachable(schema, *_NESTING):
        loss = _loss_in(subschema, schema)
        if loss:
            return f"{path} {loss}"
    return None


def check_can_be_closed(schema: Any) -> None:
    """Raises NoMeasurement if closing the schema's objects would change what it asks for."""
    loss = lost_by_closing(schema)
    if loss:
        raise NoMeasurement(
            f"This service's structured output cannot express the schema: {loss}.\n"
            "Give each object all its keys in one `properties`, and each array one `items`. "
            "Or set structured_output = false: the answer is validated all the same."
        )


def _loss_in(schema: Json, root: Json) -> str | None:
    if schema.get("prefixItems") and "items" in schema:
        return "has `items` beside `prefixItems`, and it would hold for the first items too"
    if describes_an_object(schema):
        if _takes_unnamed_keys(schema):
            return "takes keys that it does not name, and the model could write none of them"
        unnamed = set(_keys_spoken_of(schema, root)) - set(schema.get("properties", ()))
        if unnamed and schema.get("additionalProperties") is not False:
            return f"has no {min(unnamed)!r} in its `properties`, so the model could not write it"
    if _joins_different_objects(schema, root):
        return "joins objects with different keys, and each would shut out the other's"
    return None


def _takes_unnamed_keys(schema: Json) -> bool:
    """An object that names some keys, and is silent on others, is taken to want just those."""
    if schema.get("patternProperties"):
        return True
    others = schema.get("additionalProperties", schema.get("unevaluatedProperties"))
    if others is False:
        return False
    if others not in (None, True, {}):  # In JSON Schema, `true` and `{}` say what silence says.
        return True
    named = schema.get("properties", {})
    return not named or "propertyNames" in schema or schema.get("minProperties", 0) > len(named)


def _about_the_same_value(schema: Any, root: Json, *keywords: str) -> Iterator[Json]:
    """Yields the schema, and those that its `$ref` and these keywords apply to its value."""
    waiting = [schema]
    seen = set()
    while waiting:
        one = waiting.pop()
        if isinstance(one, dict) and id(one) not in seen:
            seen.add(id(one))
            yield one
            waiting += [child for _, child in children(one, *keywords)]
            waiting.append(referred_to(one, root))


def _keys_spoken_of(schema: Json, root: Json) -> Iterator[str]:
    for one in _about_the_same_value(schema, root, *_COMBINATIONS, *_CONDITIONAL):
        yield from one.get("properties", ())
        if isinstance(one.get("required"), list):
            yield from one["required"]
        dependencies = one.get("dependencies", {}) | one.get("dependentRequired", {})
        for needed in dependencies.values():
            if isinstance(needed, list):
                yield from needed
            elif isinstance(needed, dict):
                yield from needed.get("properties", ())


def _joins_different_objects(schema: Json, root: Json) -> bool:
    """Says whether a value must fit several objects at once, which do not name the same keys."""
    own = {key: schema[key] for key in ("type", "properties") if key in schema}
    choices = [{key: schema[key]} for key in ("anyOf", "oneOf") if key in schema]
    parts = [own, referred_to(schema, root), *schema.get("allOf", ()), *choices]
    parts = [part for part in parts if part]
    if len(parts) < 2:
        return False
    keys_by_part = []
    for part in parts:
        schemas = _about_the_same_value(part, root, *_COMBINATIONS)
        keys = {_layout(one) for one in schemas if describes_an_object(one)}
        if keys:
            keys_by_part.append(keys)
    return len(keys_by_part) > 1 and len(set().union(*keys_by_part)) > 1


def _layout(schema: Json) -> frozenset[tuple[str, str]]:
    """Returns an object's keys, each with its schema as text if that may hold objects too."""
    layout = set()
    for key, field in schema.get("properties", {}).items():
        within = (one for _, one in reachable(field, *_NESTING))
        holds_objects = any(describes_an_object(one) or "$ref" in one for one in within)
        layout.add((key, repr(field) if holds_objects else ""))
    return frozenset(layout)
