"""The expectation that an edit of a page meets."""

from typing import Any

from ...._util.jsondata import path_text, same
from ...changes import ABSENT, id_of
from ..preset import Component
from .floors import data_of, diff_pages, has_type


def _is_page(value: Any) -> bool:
    ids = [id_of(floor) for floor in value] if isinstance(value, list) else [None]
    return None not in ids and len(set(ids)) == len(ids)


def expectation_of(
    before: Any, after: Any, components: dict[str, Component]
) -> dict[str, Any] | None:
    """The ids of new floors are left free. None if it cannot be said in these terms."""
    if not (_is_page(before or []) and isinstance(before, list | None) and _is_page(after)):
        return None
    diff, properties = diff_pages(before, after), {}
    for index, floor in enumerate(after):
        old = diff.before.get(floor["id"], {})
        if data_of(old).keys() - data_of(floor).keys():
            return None  # no property can say that a field is gone
        for key, value in data_of(floor).items():
            if not same(value, data_of(old).get(key, ABSENT)):
                properties[path_text((index, "data", key))] = value
        if "type" in floor and not same(floor["type"], old.get("type")):
            properties[path_text((index, "type"))] = floor["type"]
    changes = {"added": len(diff.added), "removed": diff.removed, "modified": list(diff.modified)}
    changes["order"] = ["*" if id is None else id for id in diff.order]
    names = [
        name for floor in diff.touched for name, c in components.items() if has_type(floor, c.type)
    ]
    expected = {"components": names, "properties": properties}
    return {k: v for k, v in expected.items() if v} | {
        "changes": {k: v for k, v in changes.items() if v}
    }
