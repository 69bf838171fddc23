"""Reading floors out of JSON that may have any shape."""

from typing import Any

from ...._util.jsondata import same
from ...changes import ListDiff, diff_lists


def data_of(floor: Any) -> dict[str, Any]:
    data = floor.get("data") if isinstance(floor, dict) else None
    return data if isinstance(data, dict) else {}


def has_type(floor: Any, type: int | str) -> bool:
    return isinstance(floor, dict) and same(floor.get("type"), type)


def floors_of(page: Any) -> list[Any]:
    return page if isinstance(page, list) else []


def diff_pages(before: Any, after: Any) -> ListDiff:
    return diff_lists(before, floors_of(after))
