"""Finds the schemas within a JSON Schema."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

Json = dict[str, Any]

DEFINITIONS = ("$defs", "definitions")
_KEYWORDS_WITH_NAMED_SCHEMAS = ("properties", "dependentSchemas", *DEFINITIONS)


def children(schema: Json, *keywords: str) -> Iterator[tuple[str, Any]]:
    """Yields each schema directly under these keywords, after its path from `schema`."""
    for keyword in keywords:
        if keyword not in schema:
            continue
        value = schema[keyword]
        if keyword in _KEYWORDS_WITH_NAMED_SCHEMAS:
            yield from ((f"/{keyword}/{name}", child) for name, child in value.items())
        elif isinstance(value, list):
            yield from ((f"/{keyword}/{index}", child) for index, child in enumerate(value))
        else:
            yield f"/{keyword}", value


def referred_to(schema: Json, root: Json) -> Any:
    """Returns what a schema's `$ref` points at, or None unless it is a JSON pointer into `root`."""
    reference = schema.get("$ref", "")
    if reference != "#" and not reference.startswith("#/"):
        return None
    target: Any = root
    for step in unquote(reference).split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        try:
            target = target[int(key) if isinstance(target, list) else key]
        except (LookupError, TypeError, ValueError):
            return None
    return target


def reachable(root: Any, *keywords: str) -> Iterator[tuple[str, Json]]:
    """Yields `root`, and once each schema that these keywords and `$ref` lead to, with its path."""
    waiting = [("#", root)]
    seen = set()
    while waiting:
        path, schema = waiting.pop()
        if not isinstance(schema, dict) or id(schema) in seen:
            continue
        seen.add(id(schema))
        yield path, schema
        waiting += [(path + step, child) for step, child in children(schema, *keywords)]
        target = referred_to(schema, root)
        if target is not None:
            waiting.append((schema["$ref"], target))
        elif "$ref" in schema:  # It names an anchor or an id, which any definition may have.
            waiting += [(f"#{step}", child) for step, child in children(root, *DEFINITIONS)]


def types_of(schema: Json) -> list[str]:
    """Returns the types that a schema names, whether it names one or several."""
    named = schema.get("type", [])
    return named if isinstance(named, list) else [named]


def describes_an_object(schema: Json) -> bool:
    """Says whether a schema allows objects by their type, or names an object's keys."""
    return "object" in types_of(schema) or "properties" in schema
