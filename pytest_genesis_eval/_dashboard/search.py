"""Finds the cases of a run that hold a text, anywhere in what was asked or answered."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

Json = dict[str, Any]

SEARCHED_PLACES = (
    ("id",),
    ("nodeId",),
    ("title",),
    ("description",),
    ("dataset",),
    ("attachments",),
    ("error", "message"),
    ("gate", "reason"),
    ("messages", "content"),
    ("samples", "prompt"),
    ("samples", "vars"),
    ("samples", "currentConfig"),
    ("samples", "turns"),
    ("samples", "failures"),
    ("samples", "generatedConfig"),
    ("samples", "selfCorrection", "history", "reply"),
    ("redraws", "selfCorrection", "history", "reply"),
)
"""These keys lead from a case to the values that are searched. The one-file report has them too."""


def matching_cases(suite: Json, text: str) -> list[str]:
    """Returns the ids of the cases that hold the text, in capitals or not."""
    wanted = text.lower()

    @cache  # Every case may have the same long document.
    def holds(found: str) -> bool:
        return wanted in found.lower()

    ids = []
    for case in suite["cases"]:
        texts = (found for keys in SEARCHED_PLACES for found in texts_at(case, keys))
        if any(map(holds, texts)):
            ids.append(case["id"])
    return ids


def texts_at(value: Any, keys: Sequence[str] = ()) -> Iterator[str]:
    """Yields each text and number below these keys. A list on the way stands for all its items."""
    if isinstance(value, list):
        for item in value:
            yield from texts_at(item, keys)
    elif isinstance(value, dict):
        inner = value.get(keys[0]) if keys else list(value.values())
        yield from texts_at(inner, keys[1:])
    elif value is not None:
        yield str(value)
