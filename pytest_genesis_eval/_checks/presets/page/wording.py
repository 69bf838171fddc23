"""This module guesses the intent score from the words of a request, in Chinese and English."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from ...changes import ListDiff
from ...intent import GUESS_CONFIDENCE, same_property, weighted_score
from ...results import IntentMatch
from ...texts import composed
from ..preset import Component
from .floors import data_of, diff_pages, floors_of, has_type

_VERBS = {
    "add": ("添加", "新增", "加上", "add", "insert", "append"),
    "delete": ("删除", "移除", "去掉", "delete", "remove"),
    "modify": (
        *("修改", "更改", "改成", "改为", "变成", "变为", "换成", "换为", "替换", "更换"),
        *("设为", "设成", "设置为", "设置成", "调成", "调整", "更新"),
        *("modify", "change", "update", "replace"),
    ),
}
_COLOUR_WORDS = (
    *("颜色", "color", "colour"),
    *(f"{hue}色" for hue in "红橙黄绿青蓝紫粉黑白灰金棕"),
    *("red", "orange", "yellow", "green", "blue", "purple", "pink"),
    *("black", "white", "grey", "gray", "gold", "brown"),
)
_HEX_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")
_URL = re.compile(r"https?://[!-~]+")


class _Guess(NamedTuple):
    """This is one part of the score, and what it found amiss."""

    share: float | None
    """From 0 to 1, or None if the request says nothing about this part."""
    notes: list[str]


def guess_intent(
    prompt: str, before: Any, after: Any, components: dict[str, Component]
) -> IntentMatch:
    """Score an edit by the components, the colours and the verb that its request mentions."""
    if not isinstance(after, list):
        return IntentMatch(confidence=GUESS_CONFIDENCE, score=0, reason="the answer is not a page")
    prompt = _URL.sub(" ", composed(prompt))  # .../photo.jpg asks for nothing
    diff = diff_pages(before, after)

    named = {
        name: component
        for name, component in components.items()
        if _mentions(prompt, component.words)
    }
    unchanged = _unchanged_components(named, diff)
    components_match = None
    if named:
        components_match = not unchanged
    properties = _guess_properties(prompt, diff)
    structure = _guess_structure(prompt, growth=len(after) - len(floors_of(before)))

    notes = [f"the request names {name}, but none changed" for name in unchanged]
    notes += properties.notes
    notes += structure.notes
    return IntentMatch(
        component_type_match=components_match,
        property_match=properties.share,
        structure_match=structure.share,
        confidence=GUESS_CONFIDENCE,
        score=weighted_score(components_match, properties.share, structure.share),
        reason="; ".join(notes) or "the change fits the request's words",
    )


def _mentions(prompt: str, words: Iterable[str]) -> bool:
    for word in words:
        pattern = re.escape(composed(word))
        # An English word must stand alone ("context" is no "text"); Chinese has no spaces.
        if word.isascii():
            pattern = rf"(?<![a-z]){pattern}s?(?![a-z])"
        if re.search(pattern, prompt, re.IGNORECASE):
            return True
    return False


def _affected_floors(diff: ListDiff) -> list[Any]:
    """List the floors that were added or removed, and modified ones both as they are and were."""
    earlier_floors = [diff.before[floor_id] for floor_id in (*diff.removed, *diff.modified)]
    return diff.touched + earlier_floors


def _unchanged_components(components: dict[str, Component], diff: ListDiff) -> list[str]:
    affected = _affected_floors(diff)
    unchanged = []
    for name, component in components.items():
        if not any(has_type(floor, component.type) for floor in affected):
            unchanged.append(name)
    return unchanged


def _guess_properties(prompt: str, diff: ListDiff) -> _Guess:
    if not _affected_floors(diff) and not diff.reordered:
        return _Guess(0.0, ["nothing changed"])
    asks_for_colour = _mentions(prompt, _COLOUR_WORDS) or _HEX_COLOUR.search(prompt)
    if not asks_for_colour:
        return _Guess(None, [])
    if _sets_a_colour(diff):
        return _Guess(1.0, [])
    return _Guess(0.5, ["a colour was asked for, but none was set"])


def _sets_a_colour(diff: ListDiff) -> bool:
    if any(_colour_of(floor) is not None for floor in diff.added):
        return True
    for floor_id, floor in diff.modified.items():
        colour = _colour_of(floor)
        old_colour = _colour_of(diff.before.get(floor_id or ""))
        if colour is not None and not same_property(colour, old_colour):
            return True
    return False


def _colour_of(floor: Any) -> Any:
    return data_of(floor).get("color")


def _guess_structure(prompt: str, growth: int) -> _Guess:
    """Check that the number of floors went the way that the request's verb asks."""
    verbs = [verb for verb, words in _VERBS.items() if _mentions(prompt, words)]
    if len(verbs) != 1:
        return _Guess(0.8, [])  # with no verb or several, any number of floors may be right
    verb = verbs[0]
    note = f"asked to {verb}, but floors went {growth:+}"
    if verb == "add" and growth <= 0:
        return _Guess(0.3, [note])
    if verb == "delete" and growth >= 0:
        return _Guess(0.3, [note])
    if verb == "modify" and growth != 0:
        return _Guess(0.5, [note])
    return _Guess(1.0, [])
