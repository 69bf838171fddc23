"""The page preset is for a page editor, where a page is an array of floors `{id, type, data}`."""

from collections import Counter
from pathlib import Path
from typing import Any

from ...._util.errors import suggest
from ...._util.files import read_json
from ...._util.jsondata import brief
from ...expectations import ExpectedResult
from ...intent import same_property
from ...results import IntentMatch, Quality
from ..preset import Component
from .expectation import expectation_of
from .floors import FloorType, data_of, diff_pages, floors_of, has_type
from .quality import score_quality
from .wording import guess_intent

_COMPONENTS = {
    "Text": Component(type=1, words=["文字", "标题", "text", "title", "heading"]),
    "Image": Component(type=2, words=["图片", "照片", "image", "photo", "picture"]),
    "Button": Component(type=5, words=["按钮", "button"]),
    "Video": Component(type=6, words=["视频", "video"]),
}


class PagePreset:
    """This scores edits of a page, with the built-in components and those that a suite adds."""

    def __init__(self, more_components: dict[str, Component]) -> None:
        self._components = _COMPONENTS | more_components

    @property
    def schema(self) -> dict[str, Any]:
        """Give the JSON Schema of a page of the built-in components."""
        return dict(read_json(Path(__file__).with_name("page.schema.json")))

    def check_expectation(self, expected: ExpectedResult) -> None:
        """Raise ValueError if an expectation names a component that does not exist."""
        for name in expected.components:
            if isinstance(name, str) and name not in self._components:
                raise ValueError(f"unknown component {name!r}. {suggest(name, self._components)}")

    def missing_components(self, expected: ExpectedResult, before: Any, after: Any) -> list[str]:
        """Give a reason for each expected component of which the page has too few floors.

        Only new and changed floors count, unless the case also says which `changes` it expects.
        """
        if expected.changes:
            floors = floors_of(after)
            where = "in the page"
        else:
            floors = diff_pages(before, after).touched
            where = "new or changed"

        names = {component.type: name for name, component in self._components.items()}
        wanted_counts = Counter(self._floor_type(component) for component in expected.components)
        misses = []
        for floor_type, wanted in wanted_counts.items():
            found = len([floor for floor in floors if has_type(floor, floor_type)])
            if found < wanted:
                name = names.get(floor_type, f"of type {floor_type}")
                misses.append(f"expected {wanted} {name} {where}, found {found}")
        return misses

    def missing_fields(self, fields: dict[str, Any], before: Any, after: Any) -> dict[str, str]:
        """Give a reason for each field that the closest new or changed floor does not hold."""
        touched = diff_pages(before, after).touched
        if not touched:
            return {
                key: f"{key} should be {brief(value)}, but no floor is new or changed"
                for key, value in fields.items()
            }
        misses_by_floor = [_field_misses(fields, data_of(floor)) for floor in touched]
        return min(misses_by_floor, key=len)

    def guess_intent(self, prompt: str, before: Any, after: Any) -> IntentMatch:
        """Score an edit by the words of its request, for a case that states no expectation."""
        return guess_intent(prompt, before, after, self._components)

    def expectation(self, before: Any, after: Any) -> dict[str, Any] | None:
        """Write an `expectedResult` that asks for this edit, or return None if none can."""
        return expectation_of(before, after, self._components)

    def quality(self, value: Any) -> Quality:
        """Score how complete, reasonable and consistent a page is."""
        return score_quality(value)

    def _floor_type(self, name_or_number: str | int) -> FloorType:
        if isinstance(name_or_number, str):
            return self._components[name_or_number].type
        return name_or_number


def _field_misses(fields: dict[str, Any], data: dict[str, Any]) -> dict[str, str]:
    misses = {}
    for key, value in fields.items():
        if key not in data:
            misses[key] = f"{key} should be {brief(value)}, but is missing"
        elif not same_property(data[key], value):
            misses[key] = f"{key} should be {brief(value)}, found {brief(data[key])}"
    return misses
