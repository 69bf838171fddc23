"""A JSON Schema in the forms that providers take for structured output.

A closed object takes only the keys in its `properties`. Services that enforce a schema close
them all, so that a model can answer a `dict[str, int]` only with `{}`, which is valid. So this
also finds where a schema would mean something else once each of its objects is closed.
"""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any
from urllib.parse import unquote

from ..._util.errors import NoMeasurement

Json = dict[str, Any]

_DEFINITIONS = ("$defs", "definitions")
_KEYWORDS_WITH_NAMED_SCHEMAS = ("properties", "dependentSchemas", *_DEFINITIONS)

_COMBINATIONS = ("allOf", "anyOf", "oneOf")
_NESTING = ("properties", "items", *_COMBINATIONS)
_CONDITIONAL = ("then", "else", "dependentSchemas")
_OPENAI_FORMATS = {
    *("date-time", "time", "date", "duration"),
    *("email", "hostname", "ipv4", "ipv6", "uuid"),
}
_REFUSED_BY_OPENAI_STRICT = {
    *("allOf", "oneOf", "not", "if", "then", "else", "default", "$dynamicRef", "$recursiveRef"),
    *("dependencies", "dependentRequired", "dependentSchemas"),
    *("patternProperties", "unevaluatedProperties", "propertyNames"),
    *("minProperties", "maxProperties"),
    *("prefixItems", "additionalItems", "unevaluatedItems", "uniqueItems"),
    *("contains", "minContains", "maxContains"),
}
_KEYWORDS_THAT_GIVE_A_TYPE = {"type", "$ref", "anyOf", "enum", "const"}
_NESTING_IN_OPENAI_STRICT = ("properties", "items", "anyOf")
_ROOT_OR_DEFINITION = re.compile(r"#(/(\$defs|definitions)/[^/]+)?")
_ESCAPED_CHARACTER = re.compile(r"\\.")
_LOOKAROUND = re.compile(r"\(\?<?[=!]")
_MOST_OPENAI_LEVELS = 10
_MOST_OPENAI_PROPERTIES = 5000
_ANTHROPIC_FORMATS = {*_OPENAI_FORMATS, "uri"}
_NESTING_IN_ANTHROPIC = ("properties", "items", "anyOf", "allOf", *_DEFINITIONS)
_TAKEN_BY_ANTHROPIC = {
    *("type", "description", "title", "required", "additionalProperties", "$ref"),
    *_NESTING_IN_ANTHROPIC,
}


def _children(schema: Json, *keywords: str) -> Iterator[tuple[str, Any]]:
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


def _referred_to(schema: Json, root: Json) -> Any:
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


def _reachable(root: Any, *keywords: str) -> Iterator[tuple[str, Json]]:
    """Yields `root`, and once each schema that these keywords and `$ref` lead to, with its path."""
    waiting = [("#", root)]
    seen = set()
    while waiting:
        path, schema = waiting.pop()
        if not isinstance(schema, dict) or id(schema) in seen:
            continue
        seen.add(id(schema))
        yield path, schema
        waiting += [(path + step, child) for step, child in _children(schema, *keywords)]
        target = _referred_to(schema, root)
        if target is not None:
            waiting.append((schema["$ref"], target))
        elif "$ref" in schema:  # It names an anchor or an id, which any definition may have.
            waiting += [(f"#{step}", child) for step, child in _children(root, *_DEFINITIONS)]


def _types_of(schema: Json) -> list[str]:
    """Returns the types that a schema names, whether it names one or several."""
    named = schema.get("type", [])
    return named if isinstance(named, list) else [named]


def _describes_an_object(schema: Json) -> bool:
    """Says whether a schema allows objects by their type, or names an object's keys."""
    return "object" in _types_of(schema) or "properties" in schema


def lost_by_closing(schema: Any) -> str | None:
    """Says what a service that closes objects would keep a model from answering, if anything."""
    for path, subschema in _reachable(schema, *_NESTING):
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
    if _describes_an_object(schema):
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
            waiting += [child for _, child in _children(one, *keywords)]
            waiting.append(_referred_to(one, root))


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
    parts = [own, _referred_to(schema, root), *schema.get("allOf", ()), *choices]
    parts = [part for part in parts if part]
    if len(parts) < 2:
        return False
    keys_by_part = []
    for part in parts:
        schemas = _about_the_same_value(part, root, *_COMBINATIONS)
        keys = {_layout(one) for one in schemas if _describes_an_object(one)}
        if keys:
            keys_by_part.append(keys)
    return len(keys_by_part) > 1 and len(set().union(*keys_by_part)) > 1


def _layout(schema: Json) -> frozenset[tuple[str, str]]:
    """Returns an object's keys, each with its schema as text if that may hold objects too."""
    layout = set()
    for key, field in schema.get("properties", {}).items():
        within = (one for _, one in _reachable(field, *_NESTING))
        holds_objects = any(_describes_an_object(one) or "$ref" in one for one in within)
        layout.add((key, repr(field) if holds_objects else ""))
    return frozenset(layout)


def fits_openai_strict(schema: object) -> bool:
    """Says whether the schema can be sent in OpenAI's strict mode as it is."""
    if not isinstance(schema, dict) or schema.get("type") != "object" or "anyOf" in schema:
        return False
    subschemas = [one for _, one in _reachable(schema, *_NESTING_IN_OPENAI_STRICT, *_DEFINITIONS)]
    if not all(_keeps_to_openai_strict(one) for one in subschemas):
        return False
    if sum(len(one.get("properties", ())) for one in subschemas) > _MOST_OPENAI_PROPERTIES:
        return False
    definitions = [one for _, one in _children(schema, *_DEFINITIONS)]
    return all(_levels_of_objects(one) <= _MOST_OPENAI_LEVELS for one in [schema, *definitions])


def _keeps_to_openai_strict(schema: Json) -> bool:
    """Looks at one schema's own keywords, and not into the schemas under them."""
    if not _REFUSED_BY_OPENAI_STRICT.isdisjoint(schema):
        return False
    if _KEYWORDS_THAT_GIVE_A_TYPE.isdisjoint(schema):
        return False
    nested = _children(schema, *_NESTING_IN_OPENAI_STRICT, *_DEFINITIONS)
    if any(isinstance(child, bool) for _, child in nested):
        return False
    if "$ref" in schema:
        return len(schema) == 1 and bool(_ROOT_OR_DEFINITION.fullmatch(schema["$ref"]))
    if "format" in schema and schema["format"] not in _OPENAI_FORMATS:
        return False
    if _LOOKAROUND.search(_ESCAPED_CHARACTER.sub("_", schema.get("pattern", ""))):
        return False
    if "array" in _types_of(schema) and not isinstance(schema.get("items"), dict):
        return False
    return not _describes_an_object(schema) or _has_fixed_keys(schema)


def _has_fixed_keys(schema: Json) -> bool:
    """Says whether an object must have all the keys that its schema names, and no others."""
    if schema.get("additionalProperties") is not False or "properties" not in schema:
        return False
    return set(schema.get("required", ())) == set(schema["properties"])


def _levels_of_objects(schema: Json) -> int:
    nested = _children(schema, *_NESTING_IN_OPENAI_STRICT)
    below = max((_levels_of_objects(child) for _, child in nested), default=0)
    return below + 1 if _describes_an_object(schema) else below


def for_anthropic(schema: Any) -> Any:
    """Returns a copy of the schema in the form that Anthropic's SDK would give it.

    Objects are closed, and rules that Anthropic cannot enforce are put into words. The answer is
    still checked against the original. A schema that this would distort raises NoMeasurement.
    """
    check_can_be_closed(schema)
    schema = deepcopy(schema)
    # Each is changed before it is looked into, so what was put into words is not visited.
    for _, subschema in _reachable(schema, *_NESTING_IN_ANTHROPIC):
        subschema.pop("$schema", None)
        if "oneOf" in subschema and "anyOf" not in subschema:
            subschema["anyOf"] = subschema.pop("oneOf")
        if _describes_an_object(subschema):
            subschema.setdefault("properties", {})
            subschema["additionalProperties"] = False
        _move_refused_rules_to_description(subschema)
        if "enum" in subschema or "const" in subschema:
            subschema.pop("type", None)
    return schema


def _is_taken_by_anthropic(keyword: str, value: Any) -> bool:
    if keyword == "format":
        return value in _ANTHROPIC_FORMATS
    if keyword == "minItems":
        return value in (0, 1)
    if keyword == "items":
        return isinstance(value, dict)
    if keyword == "const":
        return not isinstance(value, dict | list)
    if keyword == "enum":
        return not any(isinstance(choice, dict | list) for choice in value)
    return keyword in _TAKEN_BY_ANTHROPIC


def _move_refused_rules_to_description(schema: Json) -> None:
    refused = [key for key, value in schema.items() if not _is_taken_by_anthropic(key, value)]
    if not refused:
        return
    rules = ", ".join(f"{keyword}: {schema.pop(keyword)}" for keyword in refused)
    paragraphs = [schema["description"]] if "description" in schema else []
    schema["description"] = "\n\n".join([*paragraphs, f"{{{rules}}}"])
