"""A JSON Schema in the forms that providers take for structured output."""

import re
from copy import deepcopy
from typing import Any

from .closing import check_can_be_closed
from .subschemas import DEFINITIONS, children, describes_an_object, reachable, types_of

Json = dict[str, Any]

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
_NESTING_IN_ANTHROPIC = ("properties", "items", "anyOf", "allOf", *DEFINITIONS)
_TAKEN_BY_ANTHROPIC = {
    *("type", "description", "title", "required", "additionalProperties", "$ref"),
    *_NESTING_IN_ANTHROPIC,
}


def fits_openai_strict(schema: object) -> bool:
    """Says whether the schema can be sent in OpenAI's strict mode as it is."""
    if not isinstance(schema, dict) or schema.get("type") != "object" or "anyOf" in schema:
        return False
    subschemas = [one for _, one in reachable(schema, *_NESTING_IN_OPENAI_STRICT, *DEFINITIONS)]
    if not all(_keeps_to_openai_strict(one) for one in subschemas):
        return False
    if sum(len(one.get("properties", ())) for one in subschemas) > _MOST_OPENAI_PROPERTIES:
        return False
    definitions = [one for _, one in children(schema, *DEFINITIONS)]
    return all(_levels_of_objects(one) <= _MOST_OPENAI_LEVELS for one in [schema, *definitions])


def _keeps_to_openai_strict(schema: Json) -> bool:
    """Looks at one schema's own keywords, and not into the schemas under them."""
    if not _REFUSED_BY_OPENAI_STRICT.isdisjoint(schema):
        return False
    if _KEYWORDS_THAT_GIVE_A_TYPE.isdisjoint(schema):
        return False
    nested = children(schema, *_NESTING_IN_OPENAI_STRICT, *DEFINITIONS)
    if any(isinstance(child, bool) for _, child in nested):
        return False
    if "$ref" in schema:
        return len(schema) == 1 and bool(_ROOT_OR_DEFINITION.fullmatch(schema["$ref"]))
    if "format" in schema and schema["format"] not in _OPENAI_FORMATS:
        return False
    if _LOOKAROUND.search(_ESCAPED_CHARACTER.sub("_", schema.get("pattern", ""))):
        return False
    if "array" in types_of(schema) and not isinstance(schema.get("items"), dict):
        return False
    return not describes_an_object(schema) or _has_fixed_keys(schema)


def _has_fixed_keys(schema: Json) -> bool:
    """Says whether an object must have all the keys that its schema names, and no others."""
    if schema.get("additionalProperties") is not False or "properties" not in schema:
        return False
    return set(schema.get("required", ())) == set(schema["properties"])


def _levels_of_objects(schema: Json) -> int:
    nested = children(schema, *_NESTING_IN_OPENAI_STRICT)
    below = max((_levels_of_objects(child) for _, child in nested), default=0)
    return below + 1 if describes_an_object(schema) else below


def for_anthropic(schema: Any) -> Any:
    """Returns a copy of the schema in the form that Anthropic's SDK would give it.

    Objects are closed, and rules that Anthropic cannot enforce are put into words. The answer is
    still checked against the original. A schema that this would distort raises NoMeasurement.
    """
    check_can_be_closed(schema)
    schema = deepcopy(schema)
    # Each is changed before it is looked into, so what was put into words is not visited.
    for _, subschema in reachable(schema, *_NESTING_IN_ANTHROPIC):
        subschema.pop("$schema", None)
        if "oneOf" in subschema and "anyOf" not in subschema:
            subschema["anyOf"] = subschema.pop("oneOf")
        if describes_an_object(subschema):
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
