"""These functions read floors out of an answer, which may be JSON of any shape."""

from typing import Any

from ...._util.jsondata import same
from ...changes import ListDiff, diff_lists

FloorType = int | str


def data_of(floor: Any) -> dict[str, Any]:
    """Return a floor's `data`, or an empty object if it has none that is an object."""
    if not isinstance(floor, dict):
        return {}
    data = floor.get("data")
    return data if isinstance(data, dict) else {}


def has_type(floor: Any, floor_type: FloorType) -> bool:
    """Say whether a value is a floor of the given type."""
    return isinstance(floor, dict) and same(floor.get("type"), floor_type)


def floors_of(page: Any) -> list[Any]:
    """Return a page's floors, or none if the value is not an array."""
    return page if isinstance(page, list) else []


def diff_pages(before: Any, after: Any) -> ListDiff:
    """Match the floors of two pages by id. A value that is not an array is an empty page."""
    return diff_lists(before, floors_of(after))
