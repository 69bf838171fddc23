"""The quality score says how complete, reasonable and consistent a page is."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ...._util.jsondata import brief, is_number
from ...changes import Id, id_of
from ...intent import weighted_score
from ...results import Quality
from .floors import data_of

_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")

_Aspect = Literal["completeness", "reasonableness", "consistency"]


class _Flaw(NamedTuple):
    """A flaw in a floor costs the page some tenths of one aspect of its quality."""

    aspect: _Aspect
    tenths: int
    text: str


def score_quality(page: Any) -> Quality:
    """Score a page out of 100, taking something off for each flaw in its floors."""
    if not isinstance(page, list):
        issue = "the answer is not an array of floors"
        return Quality(completeness=0, reasonableness=0, consistency=0, score=0, issues=[issue])

    flaws = []
    issues = []
    earlier_ids: set[Id | None] = set()
    for index, floor in enumerate(page):
        for flaw in _flaws_of(floor, earlier_ids):
            flaws.append(flaw)
            issues.append(f"$[{index}] {flaw.text}")
        earlier_ids.add(id_of(floor))

    completeness = _share_left("completeness", flaws)
    reasonableness = _share_left("reasonableness", flaws)
    consistency = _share_left("consistency", flaws)
    return Quality(
        completeness=completeness,
        reasonableness=reasonableness,
        consistency=consistency,
        score=weighted_score(completeness, reasonableness, consistency) or 0,
        issues=issues,
    )


def _flaws_of(floor: Any, earlier_ids: set[Id | None]) -> Iterator[_Flaw]:
    floor_id = id_of(floor)
    if floor_id is None or floor_id == "":
        yield _Flaw("completeness", 1, "has no id")
    elif floor_id in earlier_ids:
        yield _Flaw("consistency", 2, f"repeats the id {brief(floor_id)}")

    data = data_of(floor)
    if not data:
        yield _Flaw("completeness", 2, "has no data")
    if is_number(data.get("height")) and data["height"] <= 0:
        yield _Flaw("reasonableness", 1, f"has a height of {data['height']}")
    if "color" in data and not _is_colour(data["color"]):
        yield _Flaw("reasonableness", 1, f"has the colour {brief(data['color'])}, not #RRGGBB")


def _is_colour(value: Any) -> bool:
    return isinstance(value, str) and _COLOUR.fullmatch(value) is not None


def _share_left(aspect: _Aspect, flaws: list[_Flaw]) -> float:
    tenths_lost = sum(flaw.tenths for flaw in flaws if flaw.aspect == aspect)
    return max(0, 10 - tenths_lost) / 10
