"""Decides what YAML's unquoted scalars mean.

Only what JSON would also read as a number is one: `007` and `no` are text.
"""

import math
import re
from typing import Any

from ..._util.jsondata import dump, parse

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,300})(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
# Under these keys, `1.10` or `True` would reach the model, or a text check, as something else.
_TEXT_KEYS = {"id", "prompt", "category", "description", "tags", "content", "value"}


class Unquoted(str):
    """An unquoted scalar, whose meaning depends on where it stands."""


def resolve_document(document: Any) -> Any:
    """Resolve the scalars of a whole document. A dataset's version `1.10` is not `1.1`."""
    resolved = resolve_scalars(document)
    if isinstance(document, dict) and "cases" in document and "version" in document:
        resolved["version"] = resolve_scalars(document["version"], keep_spelling=True)
    return resolved


def resolve_scalars(node: Any, *, keep_spelling: bool = False, is_vars: bool = False) -> Any:
    """Return a copy of `node` in which every `Unquoted` is text, a number, a boolean or None.

    With `keep_spelling`, a scalar stays text unless JSON would write its value in the same way.
    `is_vars` says that `node` is a case's vars, which all keep their spelling.
    """
    if isinstance(node, dict):
        resolved = {}
        for key, value in node.items():
            is_text = is_vars or _holds_text(key, node)
            resolved[key] = resolve_scalars(value, keep_spelling=is_text, is_vars=key == "vars")
        return resolved
    if isinstance(node, list):
        return [resolve_scalars(item, keep_spelling=keep_spelling) for item in node]
    if isinstance(node, Unquoted):
        return _scalar_value(str(node), keep_spelling)
    return node


def _holds_text(key: str, mapping: dict[str, Any]) -> bool:
    if key == "value" and "path" in mapping:
        return False  # it is compared with JSON at that path, and not with the answer's text
    return key in _TEXT_KEYS


def _scalar_value(text: str, keep_spelling: bool) -> Any:
    if _NUMBER.fullmatch(text) and math.isfinite(float(text)):
        value = parse(text)
    else:
        value = _WORDS.get(text.lower(), text)
    if keep_spelling and text and dump(value) != text:
        return text
    return value
