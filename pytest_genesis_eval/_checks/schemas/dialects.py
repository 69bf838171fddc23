"""jsonschema's validators, with JavaScript's patterns and stricter formats."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, cast
from urllib.parse import quote

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from jsonschema.protocols import Validator
from referencing.jsonschema import lookup_recursive_ref
from rfc3339_validator import validate_rfc3339
from rfc3986_validator import validate_rfc3986

from .patterns import is_found, is_pattern

Dialect = type[Validator]
"""The validator class of one draft of JSON Schema."""

FORMATS = FormatChecker(())
FORMATS.checkers.update(Draft202012Validator.FORMAT_CHECKER.checkers)

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_MAILBOX = re.compile(rf'(?:{_ATOM}(?:\.{_ATOM})*|"(?:[ !#-\[\]-~]|\\[ -~])*")@(?P<domain>.+)')
_ADDRESS_LITERAL = re.compile(r"\[(?P<ipv6_tag>IPv6:)?(?P<address>.*)\]")
_IPV6_IN_URI = re.compile(r"\[(?P<address>[0-9a-fA-F:][^\[\]]*)\]")

# The grammar of durations is that of RFC 3339.
_DURATION_DATE = r"(\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)"
_DURATION_TIME = r"T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S)"
_DURATION = re.compile(rf"P({_DURATION_DATE}({_DURATION_TIME})?|{_DURATION_TIME}|\d+W)", re.ASCII)

_LEAP_SECOND = re.compile(
    r"(?P<before>.*T(?P<hour>\d\d):(?P<minute>\d\d)):60"
    r"(?P<after>(?:\.\d+)?(?:Z|(?P<sign>[+-])(?P<offset_hours>\d\d):(?P<offset_minutes>\d\d)))"
)
_MINUTES_IN_A_DAY = 24 * 60


def _is_email(text: str) -> bool:
    mailbox = _MAILBOX.fullmatch(text)
    if mailbox is None:
        return False
    literal = _ADDRESS_LITERAL.fullmatch(mailbox["domain"])
    if literal is None:
        return FORMATS.conforms(mailbox["domain"], "hostname")
    if literal["ipv6_tag"]:
        return FORMATS.conforms(literal["address"], "ipv6")
    return FORMATS.conforms(literal["address"], "ipv4")


def _ends_a_utc_day(leap_second: re.Match[str]) -> bool:
    """Says whether the time is in the minute 23:59 UTC, the only one that has leap seconds."""
    minutes = int(leap_second["hour"]) * 60 + int(leap_second["minute"])
    if leap_second["sign"]:
        offset = int(leap_second["offset_hours"]) * 60 + int(leap_second["offset_minutes"])
        if leap_second["sign"] == "+":
            minutes -= offset
        else:
            minutes += offset
    return minutes % _MINUTES_IN_A_DAY == _MINUTES_IN_A_DAY - 1


def _is_date_time(text: str) -> bool:
    text = text.upper()
    leap_second = _LEAP_SECOND.fullmatch(text)
    if leap_second:
        if not _ends_a_utc_day(leap_second):
            return False
        # The library knows no leap seconds, so it checks the second before.
        text = f"{leap_second['before']}:59{leap_second['after']}"
    return text.isascii() and text.isprintable() and bool(validate_rfc3339(text))


def _is_uri(text: str, rule: str = "URI") -> bool:
    literal = _IPV6_IN_URI.search(text)
    if literal and not FORMATS.conforms(literal["address"], "ipv6"):
        return False
    return text.isprintable() and bool(validate_rfc3986(text, rule=rule))


def _as_uri(iri: str) -> str:
    return "".join(letter if letter.isascii() else quote(letter) for letter in iri)


def _register_format(name: str, is_valid: Callable[[str], bool]) -> None:
    @FORMATS.checks(name)
    def check(value: object) -> bool:
        if not isinstance(value, str):
            return True  # A format says nothing about values of other types.
        return is_valid(value)


_register_format("regex", is_pattern)
_register_format("duration", lambda text: _DURATION.fullmatch(text) is not None)
_register_format("email", _is_email)
_register_format("date-time", _is_date_time)
_register_format("uri", _is_uri)
_register_format("iri", lambda text: _is_uri(_as_uri(text)))
_register_format("iri-reference", lambda text: _is_uri(_as_uri(text), "URI_reference"))


# jsonschema calls each check below with the validator, the keyword's value, the instance and the
# schema that holds the keyword. Their messages are never shown: each error has our own words.


def _check_pattern(
    validator: object, pattern: str, instance: object, schema: object
) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not is_found(pattern, instance):
        yield ValidationError("pattern")


def _check_pattern_properties(
    validator: Any, rules: dict[str, object], instance: object, schema: object
) -> Iterator[ValidationError]:
    if not isinstance(instance, dict):
        return
    for pattern, rule in rules.items():
        for key, value in instance.items():
            if is_found(pattern, key):
                yield from validator.descend(value, rule, path=key, schema_path=pattern)


def _additional_keys(instance: object, schema: dict[str, Any]) -> Iterator[str]:
    if not isinstance(instance, dict):
        return
    named_keys = schema.get("properties", ())
    patterns = schema.get("patternProperties", ())
    for key in instance:
        if key not in named_keys and not any(is_found(pattern, key) for pattern in patterns):
            yield key


def _check_additional(
    validator: Any, rule: object, instance: Any, schema: dict[str, Any]
) -> Iterator[ValidationError]:
    for key in _additional_keys(instance, schema):
        if rule is False:
            yield ValidationError("additionalProperties", path=[key])
        else:
            yield from validator.descend(instance[key], rule, path=key)


def _check_additional_together(
    validator: Any, rule: object, instance: object, schema: dict[str, Any]
) -> Iterator[ValidationError]:
    if rule is not False:
        yield from _check_additional(validator, rule, instance, schema)
    elif list(_additional_keys(instance, schema)):
        yield ValidationError("additionalProperties")


def _check_required(
    validator: object, keys: list[str], instance: object, schema: object
) -> Iterator[ValidationError]:
    if not isinstance(instance, dict):
        return
    for key in keys:
        if key not in instance:
            yield ValidationError("required", path=[key])


def _check_unevaluated(
    validator: Any, rule: object, instance: object, schema: dict[str, Any]
) -> Iterator[ValidationError]:
    """Gives one error if any key that no other keyword speaks of breaks the rule.

    jsonschema's own check reads `patternProperties` as Python does, and with no time limit.
    """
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


@cache
def extended(dialect: Dialect) -> Dialect:
    """Returns a validator class for the dialect that reads patterns as JavaScript does.

    It also gives each missing or surplus key an error of its own, at that key's path.
    """
    keywords = {"additionalProperties": _check_additional, "required": _check_required}
    return _with_our_patterns(dialect, keywords)


@cache
def _embedded(dialect: Dialect) -> Dialect:
    """Returns the class for a part of a schema that has a `$schema` of its own.

    Its errors keep the paths that jsonschema gives them, since those are in recording keys.
    """
    return _with_our_patterns(dialect, {"additionalProperties": _check_additional_together})


def _with_our_patterns(dialect: Dialect, more_keywords: dict[str, Any]) -> Dialect:
    keywords = {"pattern": _check_pattern, "patternProperties": _check_pattern_properties}
    if "unevaluatedProperties" in dialect.VALIDATORS:
        keywords["unevaluatedProperties"] = _check_unevaluated
    ours: Any = validators.extend(dialect, keywords | more_keywords)  # type: ignore[no-untyped-call]
    usual_evolve = ours.evolve

    def evolve(validator: Any, **changes: Any) -> Any:
        evolved = usual_evolve(validator, **changes)
        if type(evolved) is ours:
            return evolved
        # On meeting `$schema`, jsonschema has gone back to its own class and to Python's patterns.
        its_dialect: Dialect = type(evolved)
        embedded: Any = _embedded(its_dialect)
        return embedded(
            evolved.schema, format_checker=evolved.format_checker, _resolver=evolved._resolver
        )

    ours.evolve = evolve
    return cast(Dialect, ours)
