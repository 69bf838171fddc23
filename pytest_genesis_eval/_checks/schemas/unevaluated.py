"""The keyword `unevaluatedProperties`.

jsonschema's own reads `patternProperties` as Python does, and with no time limit.
"""

from collections.abc import Iterator
from typing import Any

from jsonschema import ValidationError
from referencing.jsonschema import lookup_recursive_ref

from .patterns import is_found


def check_unevaluated(
    validator: Any, rule: object, instance: object, schema: dict[str, Any]
) -> Iterator[ValidationError]:
    """Gives one error if any key that no other keyword speaks of breaks the rule."""
    if not isinstance(instance, dict):
        return
    if instance.keys() - set(_evaluated_keys(validator, instance, schema)):
        yield ValidationError("unevaluatedProperties")


def _fits(validator: Any, value: object, schema: object) -> bool:
    return next(validator.descend(value, schema), None) is None


def _evaluated_keys(validator: Any, instance: dict[str, Any], schema: object) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    rules_for_the_rest = [
        schema[keyword]
        for keyword in ("additionalProperties", "unevaluatedProperties")
        if keyword in schema
    ]
    for key, value in instance.items():
        if (
            key in schema.get("properties", ())
            or any(is_found(pattern, key) for pattern in schema.get("patternProperties", ()))
            or any(_fits(validator, value, rule) for rule in rules_for_the_rest)
        ):
            yield key
    for target in _targets_of_references(validator, schema):
        there = validator.evolve(schema=target.contents, _resolver=target.resolver)
        yield from _evaluated_keys(there, instance, target.contents)
    for inner in _schemas_that_apply(validator, instance, schema):
        yield from _evaluated_keys(validator, instance, inner)


def _targets_of_references(validator: Any, schema: dict[str, Any]) -> Iterator[Any]:
    resolver = validator._resolver  # jsonschema has no public way to follow a reference.
    for keyword in ("$ref", "$dynamicRef"):
        if keyword in schema and keyword in validator.VALIDATORS:
            yield resolver.lookup(schema[keyword])
    if "$recursiveRef" in schema and "$recursiveRef" in validator.VALIDATORS:
        yield lookup_recursive_ref(resolver)


def _schemas_that_apply(
    validator: Any, instance: dict[str, Any], schema: dict[str, Any]
) -> Iterator[object]:
    for key, inner in schema.get("dependentSchemas", {}).items():
        if key in instance:
            yield inner
    for keyword in ("allOf", "oneOf", "anyOf"):
        for inner in schema.get(keyword, ()):
            if _fits(validator, instance, inner):
                yield inner
    if "if" in schema:
        if _fits(validator, instance, schema["if"]):
            yield schema["if"]
            yield schema.get("then")
        else:
            yield schema.get("else")
