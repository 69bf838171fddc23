"""Passes the valid answers of a plain JSON Schema, without the slow import of jsonschema.

A schema is plain if all its keywords mean the same to both libraries. References, patterns,
formats and `multipleOf` do not. Every error, in an answer or in the schema, is still jsonschema's.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jsonschema_rs

from ..._util.jsondata import digest
from ..corrections import Violation
from . import Schema

_DRAFTS = (
    "https://json-schema.org/draft/2020-12/schema",
    "http://json-schema.org/draft-07/schema#",
)
_HOLD_A_VALUE = {
    *("title", "description", "default", "examples", "type", "enum", "const", "required"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
}


def _is_plain(schema: object) -> bool:
    if not isinstance(schema, dict):
        return isinstance(schema, bool)
    inner = []
    for keyword, value in schema.items():
        if keyword in ("items", "additionalProperties", "not"):
            inner.append(value)
        elif keyword in ("anyOf", "allOf", "oneOf") and isinstance(value, list):
            inner += value
        elif keyword == "properties" and isinstance(value, dict):
            inner += value.values()
        elif keyword not in _HOLD_A_VALUE:
            return False
    return all(map(_is_plain, inner))


class _PlainSchema:
    def __init__(self, document: dict[str, Any], in_full: Callable[[], Schema]) -> None:
        self.document = document
        self.files: set[Path] = set()
        self.contents = digest([document, []])
        self._validator = jsonschema_rs.validator_for(document)
        self._in_full = in_full

    def errors(self, value: Any) -> list[Violation]:
        with suppress(ValueError):  # It is no JSON.
            if self._validator.is_valid(value):
                return []
        return self._in_full().errors(value)


def json_schema(document: Any, location: Path, where: str, *, trusted: bool = False) -> Schema:
    """Returns what validates by this JSON Schema. The arguments are those of `JsonSchema`."""

    @cache
    def in_full() -> Schema:
        from .json_schema import JsonSchema

        return JsonSchema(document, location, where, trusted=trusted)

    if isinstance(document, dict) and document.get("$schema", _DRAFTS[0]) in _DRAFTS:
        keywords = {key: value for key, value in document.items() if key != "$schema"}
        with suppress(ValueError):  # It is a faulty schema.
            if _is_plain(keywords):
                return _PlainSchema(document, in_full)
    return in_full()
