"""The intent score says how well an answer did what was asked, by the case's expectations."""

import math
from typing import Any, NamedTuple

from .._util.jsondata import brief, select
from . import check_names
from .answer import Answer
from .changes import match_structure
from .expectations import ExpectedResult
from .presets.preset import Preset
from .results import IntentMatch
from .texts import equivalent

GUESS_CONFIDENCE = 0.7
"""The confidence of a score that is guessed from the request, where a case expects nothing."""

_WEIGHTS = (40, 30, 30)
_FLOAT_ERROR = 1e-9


class ScoredIntent(NamedTuple):
    """This holds an answer's intent score, and the stated expectations that it missed."""

    match: IntentMatch | None
    misses: dict[str, list[str]]
    """The reasons for each expectation that was missed stand under its check's name."""


def weighted_score(first: float | None, second: float | None, third: float | None) -> int | None:
    """Turn three shares into a score out of 100, at 40, 30 and 30 points.

    A share that is None is left out and the others are rescaled. With none left there is no score.
    """
    earned = []
    possible = 0
    for weight, share in zip(_WEIGHTS, (first, second, third), strict=True):
        if share is not None:
            earned.append(weight * share)
            possible += weight
    if not earned:
        return None
    score = 100 * sum(earned) / possible
    # A half always rounds up, even one that floats put just below. round() goes to the even number.
    return math.floor(score + 0.5 + _FLOAT_ERROR)


def same_property(found: Any, expected: Any) -> bool:
    """Say whether two JSON values are equivalent, apart from the case of hex colours."""
    return equivalent(expected, found, colours_in_any_case=True)


def score_intent(
    stated: ExpectedResult | None,
    prompt: str | None,
    before: Any,
    answer: Answer,
    preset: Preset | None,
) -> ScoredIntent:
    """Score an answer by what its case expects, or else by the preset's guess from the prompt.

    A guess never counts as a miss. With no expectation and no preset there is no score.
    """
    if stated is not None and stated.stated:
        if answer.no_json:
            unanswered = IntentMatch(confidence=1, score=0, reason=answer.no_json)
            return ScoredIntent(
                unanswered, {check: [answer.no_json] for check in checks_of_expectation(stated)}
            )
        return _score_expectations(stated, before, answer.value, preset)

    if preset is None:
        return ScoredIntent(None, {})
    if answer.no_json:
        guess = IntentMatch(confidence=GUESS_CONFIDENCE, score=0, reason=answer.no_json)
    else:
        guess = preset.guess_intent(prompt or "", before, answer.value)
    return ScoredIntent(guess, {})


def checks_of_expectation(expected: ExpectedResult) -> list[str]:
    """Name the check of each thing that is expected."""
    stated = [check_names.of_property(name) for name in expected.properties]
    if expected.components:
        stated.append(check_names.COMPONENTS)
    if expected.changes:
        stated.append(check_names.CHANGES)
    return stated


def _score_expectations(
    expected: ExpectedResult, before: Any, after: Any, preset: Preset | None
) -> ScoredIntent:
    misses: dict[str, list[str]] = {}

    components_match = None
    if expected.components and preset:
        component_misses = preset.missing_components(expected, before, after)
        components_match = not component_misses
        if component_misses:
            misses[check_names.COMPONENTS] = component_misses

    property_share = None
    if expected.properties:
        property_misses = _property_misses(expected.properties, before, after, preset)
        property_share = 1 - len(property_misses) / len(expected.properties)
        for name, reason in property_misses.items():
            misses[check_names.of_property(name)] = [reason]

    structure_share = None
    if expected.changes:
        structure_share, structure_misses = match_structure(expected.changes, before, after)
        if structure_misses:
            misses[check_names.CHANGES] = structure_misses

    reasons = [reason for missed in misses.values() for reason in missed]
    match = IntentMatch(
        component_type_match=components_match,
        property_match=property_share,
        structure_match=structure_share,
        confidence=1,
        score=weighted_score(components_match, property_share, structure_share),
        reason="; ".join(reasons) or "every expectation holds",
    )
    return ScoredIntent(match, misses)


def _property_misses(
    properties: dict[str, Any], before: Any, after: Any, preset: Preset | None
) -> dict[str, str]:
    """Check the properties whose key is a JSONPath here, and let the preset check the others."""
    misses = {}
    component_fields = {}
    for key, value in properties.items():
        if key.startswith("$"):
            miss = _path_miss(key, value, after)
            if miss is not None:
                misses[key] = miss
        else:
            component_fields[key] = value
    if preset and component_fields:
        misses |= preset.missing_fields(component_fields, before, after)
    return misses


def _path_miss(path: str, expected: Any, document: Any) -> str | None:
    selection = select(path, document)
    if not selection:
        return f"{path} should be {brief(expected)}, but selects nothing"
    for selected in selection:
        if not same_property(selected.value, expected):
            return f"{path} should be {brief(expected)}, found {brief(selected.value)}"
    return None
