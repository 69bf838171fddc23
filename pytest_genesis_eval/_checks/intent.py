"""The intent score, from stated expectations."""

import math
import re
from typing import Any

from .._util.jsondata import brief, same
from .._util.jsonpaths import select
from .answer import Answer
from .changes import structure_misses
from .expectations import ExpectedResult
from .presets.preset import Preset
from .results import IntentMatch

_HEX_COLOUR = re.compile(r"#(?:[0-9a-fA-F]{3,4}){1,2}")
GUESS_CONFIDENCE = 0.7


def weighted_score(first: float | None, second: float | None, third: float | None) -> int | None:
    """40, 30 and 30 points; a part that is None is left out and the rest rescaled."""
    parts = [(w, p) for w, p in ((40, first), (30, second), (30, third)) if p is not None]
    if not parts:
        return None
    return math.floor(100 * sum(w * p for w, p in parts) / sum(w for w, _ in parts) + 0.5 + 1e-9)


def same_property(found: Any, expected: Any) -> bool:
    if isinstance(expected, str) and isinstance(found, str) and _HEX_COLOUR.fullmatch(expected):
        return found.lower() == expected.lower()
    if isinstance(expected, dict) and isinstance(found, dict) and found.keys() == expected.keys():
        return all(same_property(found[key], expected[key]) for key in expected)
    if isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        return all(map(same_property, found, expected))
    return same(found, expected)


def _property_misses(
    expected: ExpectedResult, before: Any, after: Any, preset: Preset | None
) -> list[str]:
    misses, fields = [], {}
    for key, value in expected.properties.items():
        if not key.startswith("$"):
            fields[key] = value
        elif not (selected := select(key, after)):
            misses.append(f"{key} should be {brief(value)}, but selects nothing")
        elif wrong := [found.value for found in selected if not same_property(found.value, value)]:
            misses.append(f"{key} should be {brief(value)}, found {brief(wrong[0])}")
    return misses + (preset.missing_fields(fields, before, after) if preset and fields else [])


def score_intent(
    stated: ExpectedResult | None,
    prompt: str | None,
    before: Any,
    answer: Answer,
    preset: Preset | None,
) -> tuple[IntentMatch | None, list[str]]:
    """The score, and the stated expectations that were missed."""
    expected = stated if stated and stated.stated else None
    if expected is None and preset is None:
        return None, []
    if answer.no_json:
        confidence = 1 if expected else GUESS_CONFIDENCE
        nothing = IntentMatch(confidence=confidence, score=0, reason=answer.no_json)
        return nothing, [answer.no_json] if expected else []
    after = answer.value
    if expected is None:
        assert preset is not None
        return preset.guess_intent(prompt or "", before, after), []

    misses: list[str] = []
    components = properties = structure = None
    if expected.components and preset:
        misses += preset.missing_components(expected, before, after)
        components = not misses
    if expected.properties:
        missed = _property_misses(expected, before, after, preset)
        properties = 1 - len(missed) / len(expected.properties)
        misses += missed
    if expected.changes:
        structure, missed = structure_misses(expected.changes, before, after)
        misses += missed
    return IntentMatch(
        component_type_match=components,
        property_match=properties,
        structure_match=structure,
        confidence=1,
        score=weighted_score(components, properties, structure),
        reason="; ".join(misses) or "every expectation holds",
    ), misses
