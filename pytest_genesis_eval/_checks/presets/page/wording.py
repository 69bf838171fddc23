"""Intent guessed from the words of a request, in Chinese and English."""

import re
from collections.abc import Iterable
from typing import Any

from ...changes import ListDiff, id_of
from ...intent import GUESS_CONFIDENCE, same_property, weighted_score
from ...results import IntentMatch
from ..preset import Component
from .floors import data_of, diff_pages, floors_of, has_type

_VERBS = {
    "add": ("添加", "新增", "加上", "add", "insert", "append"),
    "delete": ("删除", "移除", "去掉", "delete", "remove"),
    "modify": ("修改", "更改", "改成", "modify", "change", "update"),
}
_COLOUR_WORDS = (
    *("颜色", "color", "colour"),
    *(f"{hue}色" for hue in "红橙黄绿青蓝紫粉黑白灰金棕"),
    *("red", "orange", "yellow", "green", "blue", "purple", "pink"),
    *("black", "white", "grey", "gray", "gold", "brown"),
)
_HEX = re.compile(r"#[0-9a-fA-F]{6}")
_URL = re.compile(r"https?://[!-~]+")


def _mentions(prompt: str, words: Iterable[str]) -> bool:
    # An English word must stand alone ("context" is no "text"); Chinese has no spaces.
    patterns = (
        rf"(?<![a-z]){re.escape(word)}s?(?![a-z])" if word.isascii() else re.escape(word)
        for word in words
    )
    return any(re.search(pattern, prompt, re.IGNORECASE) for pattern in patterns)


def _colour_set(diff: ListDiff) -> bool:
    old = {id: data_of(floor).get("color") for id, floor in diff.before.items()}
    colours = [(data_of(floor).get("color"), None) for floor in diff.added]
    colours += [
        (data_of(floor).get("color"), old.get(id_of(floor) or ""))
        for floor in diff.modified.values()
    ]
    return any(new is not None and not same_property(new, was) for new, was in colours)


def _structure(prompt: str, growth: int) -> tuple[float, str | None]:
    verbs = [verb for verb, words in _VERBS.items() if _mentions(prompt, words)]
    if len(verbs) != 1:
        return 0.8, None
    holds, otherwise = {
        "add": (growth > 0, 0.3),
        "delete": (growth < 0, 0.3),
        "modify": (growth == 0, 0.5),
    }[verbs[0]]
    return (1, None) if holds else (otherwise, f"asked to {verbs[0]}, but floors went {growth:+}")


def guess_intent(
    prompt: str, before: Any, after: Any, components: dict[str, Component]
) -> IntentMatch:
    if not isinstance(after, list):
        return IntentMatch(confidence=GUESS_CONFIDENCE, score=0, reason="the answer is not a page")
    prompt = _URL.sub(" ", prompt)  # .../photo.jpg asks for nothing
    diff = diff_pages(before, after)
    affected = diff.touched + [diff.before[id] for id in (*diff.removed, *diff.modified)]
    named = {name: c.type for name, c in components.items() if _mentions(prompt, c.words)}
    notes = [
        f"the request names {name}, but none changed"
        for name, type in named.items()
        if not any(has_type(floor, type) for floor in affected)
    ]
    component_match = not notes if named else None
    properties = None
    if not affected and not diff.reordered:
        properties = 0.0
        notes.append("nothing changed")
    elif _mentions(prompt, _COLOUR_WORDS) or _HEX.search(prompt):
        properties = 1.0 if _colour_set(diff) else 0.5
        notes += ["a colour was asked for, but none was set"] * (properties < 1)
    structure, note = _structure(prompt, len(after) - len(floors_of(before)))
    return IntentMatch(
        component_type_match=component_match,
        property_match=properties,
        structure_match=structure,
        confidence=GUESS_CONFIDENCE,
        score=weighted_score(component_match, properties, structure),
        reason="; ".join(filter(None, (*notes, note))) or "the change fits the request's words",
    )
