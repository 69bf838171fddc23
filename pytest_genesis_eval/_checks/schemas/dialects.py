"""jsonschema's validators, with JavaScript's patterns and stricter formats."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import quote

import regress
from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from rfc3339_validator import validate_rfc3339
from rfc3986_validator import validate_rfc3986

FORMATS = FormatChecker(())
FORMATS.checkers.update(Draft202012Validator.FORMAT_CHECKER.checkers)

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_MAILBOX = re.compile(rf'(?:{_ATOM}(?:\.{_ATOM})*|"(?:[ !#-\[\]-~]|\\[ -~])*")@(.+)')
_TIME = r"T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S)"
_DURATION = rf"P((\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)({_TIME})?|{_TIME}|\d+W)"  # RFC 3339's
_LEAP_SECOND = re.compile(r"(.*T(\d\d):(\d\d)):60((?:\.\d+)?(?:Z|([+-])(\d\d):(\d\d)))")


@cache
def _pattern(source: str) -> regress.Regex:
    try:
        return regress.Regex(source, "u")
    except regress.RegressError:
        return regress.Regex(source)  # Unicode mode refuses needless escapes such as \-


def _found(source: str, text: str) -> bool:
    return _pattern(source).find(text) is not None


def _email(text: str) -> bool:
    if not (match := _MAILBOX.fullmatch(text)):
        return False
    if literal := re.fullmatch(r"\[(IPv6:)?(.*)\]", match[1]):
        return FORMATS.conforms(literal[2], "ipv6" if literal[1] else "ipv4")
    return FORMATS.conforms(match[1], "hostname")


def _date_time(text: str) -> bool:
    text = text.upper()
    if leap := _LEAP_SECOND.fullmatch(text):
        offset = int(f"{leap[5]}1") * (int(leap[6]) * 60 + int(leap[7])) if leap[5] else 0
        if (int(leap[2]) * 60 + int(leap[3]) - offset) % 1440 != 1439:
            return False
        text = f"{leap[1]}:59{leap[4]}"
    return text.isascii() and text.isprintable() and bool(validate_rfc3339(text))


def _uri(text: str, rule: str = "URI") -> bool:
    literal = re.search(r"\[([0-9a-fA-F:][^\[\]]*)\]", text)
    if literal and not FORMATS.conforms(literal[1], "ipv6"):
        return False
    return text.isprintable() and bool(validate_rfc3986(text, rule=rule))


def _escaped(iri: str) -> str:
    return "".join(letter if letter.isascii() else quote(letter) for letter in iri)


def _on_strings(name: str, check: Any) -> None:
    FORMATS.checks(name, regress.RegressError)(lambda v: not isinstance(v, str) or bool(check(v)))


_on_strings("regex", _pattern)
_on_strings("duration", lambda text: re.fullmatch(_DURATION, text, re.ASCII))
_on_strings("email", _email)
_on_strings("date-time", _date_time)
_on_strings("uri", _uri)
_on_strings("iri", lambda text: _uri(_escaped(text)))
_on_strings("iri-reference", lambda text: _uri(_escaped(text), "URI_reference"))

Errors = Iterator[ValidationError]


def _check_pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, str) and not _found(pattern, instance):
        yield ValidationError("pattern")


def _check_pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, dict):
        for pattern, rule in patterns.items():
            for key in instance:
                if _found(pattern, key):
                    yield from validator.descend(instance[key], rule, path=key, schema_path=pattern)


def _check_additional(validator: Any, rule: Any, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, dict):
        named, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
        for key in instance:
            if key not in named and not any(_found(pattern, key) for pattern in patterns):
                if rule is False:
                    yield ValidationError("additionalProperties", path=[key])
                else:
                    yield from validator.descend(instance[key], rule, path=key)


def _check_required(validator: Any, keys: list[str], instance: Any, schema: Any) -> Errors:
    if isinstance(instance, dict):
        yield from (ValidationError("required", path=[key]) for key in keys if key not in instance)


@cache
def extended(dialect: Any) -> Any:
    """Also gives each missing or surplus key an error of its own, at that key's path."""
    keywords = {
        "pattern": _check_pattern,
        "patternProperties": _check_pattern_properties,
        "additionalProperties": _check_additional,
        "required": _check_required,
    }
    return validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]
