"""Gives a test's vars the values that they have in promptfoo's templates."""

import re
from pathlib import Path
from typing import Any

from ..._models.messages import Attachment
from ..._util.files import read_text
from ..._util.jsondata import dump
from .data import read_data
from .nunjucks.javascript import to_text
from .source import Source, is_file

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_ONE_NAME = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_FIRST_NAME = re.compile(r"\{\{\s*([A-Za-z_]\w*)|\{%\s*(?:if|for\s+\w+\s+in)\s+([A-Za-z_]\w*)")
_LOOP_NAME = re.compile(r"\{%\s*for\s+(\w+)\s+in\b")
_ROUNDS = 5


def _file_text(path: Path) -> str:
    if path.suffix.lower() in _IMAGE_SUFFIXES:
        return Attachment.of(path).data_url
    if path.suffix in (".yaml", ".yml"):
        return dump(read_data(path))
    return read_text(path).strip()


def choices_of(value: Any, source: Source, *, expand_lists: bool) -> list[Any]:
    """Returns the values that a var takes: one for each file, and each item of a list of texts."""
    if is_file(value):
        return [_file_text(path) for path in source.paths(value, _IMAGE_SUFFIXES)]
    is_list_of_texts = isinstance(value, list) and value and isinstance(value[0], str)
    if not (expand_lists and is_list_of_texts):
        return [value]
    choices = []
    for item in value:
        choices.extend(choices_of(item, source, expand_lists=False))
    return choices


def _with_names_filled_in(values: dict[str, Any]) -> dict[str, Any]:
    """Replaces `{{ name }}` in each text with that var, one name a round, as promptfoo does."""
    values = {
        name: value.removesuffix("\n") if isinstance(value, str) else value
        for name, value in values.items()
    }
    for _ in range(_ROUNDS):
        for name, text in values.items():
            tag = _ONE_NAME.search(text) if isinstance(text, str) else None
            if tag and tag[1] in values:
                values[name] = text[: tag.start()] + to_text(values[tag[1]]) + text[tag.end() :]
    return values


def _is_rendered(text: str, values: dict[str, Any]) -> bool:
    """Says whether promptfoo takes a var for a template: not if it names a var that is missing."""
    names = {printed or tested for printed, tested in _FIRST_NAME.findall(text)}
    return names - {"env", *_LOOP_NAME.findall(text)} <= values.keys()


def resolved(values: dict[str, Any], source: Source) -> dict[str, Any]:
    """Returns the vars with the templates in them rendered, or raises Unsupported."""
    values = _with_names_filled_in(values)
    result = dict(values)
    for name, text in values.items():
        if isinstance(text, str) and _is_rendered(text, values):
            result[name] = source.rendered(source.raw_if_unclosed(text), values)
            if result[name] != text:
                source.note(
                    f"The var {name!r} is a template, and is now rendered. promptfoo does that "
                    "neither for an assertion nor for a prompt that is JSON."
                )
    return result
