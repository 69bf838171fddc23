"""The quality score of a page."""

import re
from typing import Any

from ...._util.jsondata import brief, is_number
from ...changes import id_of
from ...intent import weighted_score
from ...results import Quality
from .floors import data_of

_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")


def score_quality(page: Any) -> Quality:
    if not isinstance(page, list):
        issue = "the answer is not an array of floors"
        return Quality(completeness=0, reasonableness=0, consistency=0, score=0, issues=[issue])
    tenths = {"completeness": 10, "reasonableness": 10, "consistency": 10}
    issues: list[str] = []
    seen = set()

    def deduct(part: str, amount: int, index: int, issue: str) -> None:
        tenths[part] = max(0, tenths[part] - amount)
        issues.append(f"$[{index}] {issue}")

    for index, floor in enumerate(page):
        id, data = id_of(floor), data_of(floor)
        if id is None or id == "":
            deduct("completeness", 1, index, "has no id")
        elif id in seen:
            deduct("consistency", 2, index, f"repeats the id {brief(id)}")
        seen.add(id)
        if not data:
            deduct("completeness", 2, index, "has no data")
        if is_number(height := data.get("height")) and height <= 0:  # type: ignore[operator]
            deduct("reasonableness", 1, index, f"has a height of {height}")
        colour = data.get("color")
        if "color" in data and not (isinstance(colour, str) and _COLOUR.fullmatch(colour)):
            deduct("reasonableness", 1, index, f"has the colour {brief(colour)}, not #RRGGBB")
    parts = {part: value / 10 for part, value in tenths.items()}
    return Quality(**parts, score=weighted_score(*parts.values()) or 0, issues=issues)
