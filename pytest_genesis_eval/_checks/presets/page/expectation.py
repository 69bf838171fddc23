"""This module turns an edit of a page into the expectation that the edit meets."""

from typing import Any

from ...._util.jsondata import path_text, same
from ...changes import ABSENT, ListDiff, has_unique_ids
from ..preset import Component
from .floors import data_of, diff_pages, has_type


def expectation_of(
    before: Any, after: Any, components: dict[str, Component]
) -> dict[str, Any] | None:
    """Write the `expectedResult` that asks for this edit, leaving the ids of new floors free.

    Return None if an expectation cannot describe the edit.
    """
    if before is not None and not has_unique_ids(before):
        return None
    if not has_unique_ids(after):
        return None
    diff = diff_pages(before, after)
    if _loses_a_field(diff):
        return None  # no property can say that a field is gone

    expectation = _without_empty_values(
        {
            "components": _touched_components(diff, components),
            "properties": _changed_properties(after, diff),
        }
    )
    # Even an empty `changes` says something: that no floor may change.
    expectation["changes"] = _without_empty_values(
        {
            "added": len(diff.added),
            "removed": diff.removed,
            "modified": list(diff.modified),
            "order": diff.written_order,
        }
    )
    return expectation


def _loses_a_field(diff: ListDiff) -> bool:
    for floor_id, floor in diff.modified.items():
        lost_keys = data_of(diff.before[floor_id]).keys() - data_of(floor).keys()
        if lost_keys:
            return True
    return False


def _touched_components(diff: ListDiff, components: dict[str, Component]) -> list[str]:
    names = []
    for floor in diff.touched:
        for name, component in components.items():
            if has_type(floor, component.type):
                names.append(name)
    return names


def _changed_properties(page: list[dict[str, Any]], diff: ListDiff) -> dict[str, Any]:
    """Map the JSONPath of each new or changed field, and of each such type, to its value."""
    properties = {}
    for index, floor in enumerate(page):
        old_floor = diff.before.get(floor["id"], {})
        old_data = data_of(old_floor)
        for key, value in data_of(floor).items():
            if not same(value, old_data.get(key, ABSENT)):
                properties[path_text((index, "data", key))] = value
        if "type" in floor and not same(floor["type"], old_floor.get("type")):
            properties[path_text((index, "type"))] = floor["type"]
    return properties


def _without_empty_values(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
