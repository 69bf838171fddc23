"""The page editor: a page is an array of floors `{id, type, data}`."""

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
from .floors import data_of, diff_pages, floors_of, has_type
from .quality import score_quality
from .wording import guess_intent

_COMPONENTS = {
    "Text": Component(type=1, words=["文字", "标题", "text", "title", "heading"]),
    "Image": Component(type=2, words=["图片", "照片", "image", "photo", "picture"]),
    "Button": Component(type=5, words=["按钮", "button"]),
    "Video": Component(type=6, words=["视频", "video"]),
}


class PagePreset:
    def __init__(self, more_components: dict[str, Component]) -> None:
        self._components = _COMPONENTS | more_components

    @property
    def schema(self) -> dict[str, Any]:
        return dict(read_json(Path(__file__).with_name("page.schema.json")))

    def check_expectation(self, expected: ExpectedResult) -> None:
        for name in expected.components:
            if isinstance(name, str) and name not in self._components:
                raise ValueError(f"unknown component {name!r}. {suggest(name, self._components)}")

    def missing_components(self, expected: ExpectedResult, before: Any, after: Any) -> list[str]:
        floors = floors_of(after) if expected.changes else diff_pages(before, after).touched
        where = "in the page" if expected.changes else "new or changed"
        names = {component.type: name for name, component in self._components.items()}
        wanted = Counter(
            self._components[name].type if isinstance(name, str) else name
            for name in expected.components
        )
        return [
            f"expected {number} {names.get(type, f'of type {type}')} {where}, found {found}"
            for type, number in wanted.items()
            if (found := sum(has_type(floor, type) for floor in floors)) < number
        ]

    def missing_fields(self, fields: dict[str, Any], before: Any, after: Any) -> list[str]:
        def misses(data: dict[str, Any], absent: str) -> list[str]:
            return [
                f"{key} should be {brief(value)}, "
                + (f"found {brief(data[key])}" if key in data else absent)
                for key, value in fields.items()
                if key not in data or not same_property(data[key], value)
            ]

        touched = diff_pages(before, after).touched
        return min(
            (misses(data_of(floor), "but is missing") for floor in touched),
            key=len,
            default=misses({}, "but no floor is new or changed"),
        )

    def guess_intent(self, prompt: str, before: Any, after: Any) -> IntentMatch:
        return guess_intent(prompt, before, after, self._components)

    def expectation(self, before: Any, after: Any) -> dict[str, Any] | None:
        return expectation_of(before, after, self._components)

    def quality(self, value: Any) -> Quality:
        return score_quality(value)
