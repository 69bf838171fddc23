"""A short diff of two JSON values."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..._checks.changes import ABSENT, diff_lists, differences, id_of
from ..._util.jsondata import brief, path_text

_LINES = 8


def _by_place(before: Any, after: Any, label: str = "$") -> Iterator[str]:
    for parts, old, new in differences(before, after):
        place = label + path_text(parts)[1:]
        if old is ABSENT:
            yield f"+ {place}: {brief(new, 120)}"
        elif new is ABSENT:
            yield f"- {place}: {brief(old, 120)}"
        else:
            yield f"~ {place}: {brief(old)} -> {brief(new)}"


def _by_id(before: list[Any], after: list[Any]) -> Iterator[str]:
    diff = diff_lists(before, after)
    yield from (f"- {brief(diff.before[id], 160)}" for id in diff.removed)
    yield from (f"+ {brief(item, 160)}" for item in diff.added)
    for id, item in diff.modified.items():
        yield from _by_place(diff.before[id], item, str(id))
    if diff.reordered:
        yield f"~ order: {brief(list(diff.before))} -> {brief([id_of(item) for item in after])}"


def short_diff(before: Any, after: Any) -> list[str]:
    if before is None:
        return [f"+ {brief(after, 300)}"]
    keyed = isinstance(before, list) and isinstance(after, list) and None not in map(id_of, before)
    lines = list(islice((_by_id if keyed else _by_place)(before, after), _LINES + 1))
    if len(lines) > _LINES:
        lines[-1] = "... and more"
    return lines or ["(nothing changed)"]
