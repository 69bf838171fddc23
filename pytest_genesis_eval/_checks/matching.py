"""Compares an answer with an expected value, as loosely as a case allows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from .._util.jsondata import brief, digest, is_number, path_text, same
from .._util.jsonpaths import select

Parts = tuple[str | int, ...]
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?", re.ASCII)


def as_number(value: Any) -> Decimal | None:
    """Decimal, so that 1.1 is within 0.1 of 1."""
    try:
        written = isinstance(value, str) and _NUMBER.fullmatch(value.strip())
        return Decimal(str(value).strip()) if is_number(value) or written else None
    except InvalidOperation:
        return None


def without(value: Any, ignored: Sequence[str]) -> Any:
    """Less what these JSONPaths select, and less the keys of these names at any depth."""
    places = {
        found.parts for path in ignored if path.startswith("$") for found in select(path, value)
    }

    def kept(item: Any, parts: Parts) -> Any:
        if isinstance(item, dict):
            keys = (key for key in item if key not in ignored and (*parts, key) not in places)
            return {key: kept(item[key], (*parts, key)) for key in keys}
        if isinstance(item, list):
            return [kept(x, (*parts, i)) for i, x in enumerate(item) if (*parts, i) not in places]
        return item

    return kept(value, ()) if ignored else value


@dataclass(frozen=True)
class Matcher:
    tolerance: float = 0
    unordered: bool = False
    trim: bool = False
    ignore_case: bool = False

    def mismatches(self, expected: Any, found: Any, parts: Parts = ()) -> Iterator[str]:
        if isinstance(expected, dict) and isinstance(found, dict):
            yield from self._by_key(expected, found, parts)
        elif not (isinstance(expected, list) and isinstance(found, list)):
            if not self._equal(expected, found):
                yield f"{path_text(parts)} should be {brief(expected)}, found {brief(found)}"
        elif self.unordered:
            yield from self._in_any_order(expected, found, parts)
        else:
            yield from self._by_key(dict(enumerate(expected)), dict(enumerate(found)), parts)

    def _by_key(
        self, expected: dict[Any, Any], found: dict[Any, Any], parts: Parts
    ) -> Iterator[str]:
        for key in expected | found:
            if key not in found:
                yield f"{path_text((*parts, key))} should be {brief(expected[key])}, but is missing"
            elif key not in expected:
                yield f"{path_text((*parts, key))} is not expected, found {brief(found[key])}"
            else:
                yield from self.mismatches(expected[key], found[key], (*parts, key))

    def _equal(self, expected: Any, found: Any) -> bool:
        # Two strings are compared as text unless a tolerance says otherwise: "007" is not "7".
        if is_number(expected) or is_number(found) or self.tolerance:
            a, b = as_number(expected), as_number(found)
            if a is not None and b is not None:
                return abs(a - b) <= Decimal(str(self.tolerance))
        if isinstance(expected, str) and isinstance(found, str):
            texts = [text.strip() if self.trim else text for text in (expected, found)]
            return len({text.lower() if self.ignore_case else text for text in texts}) == 1
        return same(expected, found)

    def _in_any_order(self, expected: list[Any], found: list[Any], parts: Parts) -> Iterator[str]:
        if Counter(map(digest, expected)) == Counter(map(digest, found)):
            return
        fits = [
            [j for j, item in enumerate(found) if not any(self.mismatches(wanted, item))]
            for wanted in expected
        ]
        partner = _largest_pairing(fits)
        lacking = [expected[i] for i in sorted({*range(len(expected))} - {*partner.values()})]
        surplus = [j for j in range(len(found)) if j not in partner]
        if len(lacking) == len(surplus) == 1:
            yield from self.mismatches(lacking[0], found[surplus[0]], (*parts, surplus[0]))
            return
        yield from (f"{path_text(parts)} lacks {brief(item)}" for item in lacking)
        yield from (
            f"{path_text((*parts, j))} is not expected, found {brief(found[j])}" for j in surplus
        )


def _largest_pairing(fits: list[list[int]]) -> dict[int, int]:
    """For each found item, its expected one. Under a tolerance, first come is not good enough."""
    partner: dict[int, int] = {}
    for start in range(len(fits)):
        came_from: dict[int, int | None] = dict.fromkeys(fits[start])
        queue = list(came_from)
        free = None
        for item in queue:  # grows
            if item not in partner:
                free = item
                break
            onward = [other for other in fits[partner[item]] if other not in came_from]
            came_from |= dict.fromkeys(onward, item)
            queue += onward
        while free is not None:
            previous = came_from[free]
            partner[free] = start if previous is None else partner[previous]
            free = previous
    return partner
