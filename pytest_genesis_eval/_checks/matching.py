"""This module compares an answer with an expected value, as loosely as a case allows."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from .._util.jsondata import brief, digest, is_number, path_text, same
from .._util.jsonpaths import select

Location = tuple[str | int, ...]
"""The keys and indexes that lead to a place in a JSON value."""

_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?", re.ASCII)


def as_number(value: Any) -> Decimal | None:
    """Read a number, or a string that spells one, and return None for anything else.

    The result is a Decimal so that 1.1 is within 0.1 of 1, which as floats it is not.
    """
    if is_number(value):
        text = str(value)
    elif isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        text = value.strip()
    else:
        return None
    try:
        return Decimal(text)
    except InvalidOperation:
        return None


def without(value: Any, ignored: Sequence[str]) -> Any:
    """Return a JSON value without its ignored parts.

    Each entry of `ignored` is a JSONPath, or the name of a key to leave out at any depth.
    """
    if not ignored:
        return value
    ignored_locations: set[Location] = set()
    for entry in ignored:
        if entry.startswith("$"):
            ignored_locations.update(selected.parts for selected in select(entry, value))

    def pruned(item: Any, location: Location) -> Any:
        if isinstance(item, dict):
            kept_fields = {}
            for key, inner in item.items():
                inner_location = (*location, key)
                if key not in ignored and inner_location not in ignored_locations:
                    kept_fields[key] = pruned(inner, inner_location)
            return kept_fields
        if isinstance(item, list):
            kept_items = []
            for index, inner in enumerate(item):
                inner_location = (*location, index)
                if inner_location not in ignored_locations:
                    kept_items.append(pruned(inner, inner_location))
            return kept_items
        return item

    return pruned(value, ())


@dataclass(frozen=True)
class Matcher:
    """A matcher compares two JSON values, and its fields say which differences to overlook."""

    tolerance: float = 0
    unordered: bool = False
    trim: bool = False
    ignore_case: bool = False

    def mismatches(self, expected: Any, found: Any, location: Location = ()) -> Iterator[str]:
        """Yield a sentence for each place where the found value is not the expected one."""
        if isinstance(expected, dict) and isinstance(found, dict):
            yield from self._by_key(expected, found, location)
        elif isinstance(expected, list) and isinstance(found, list):
            if self.unordered:
                yield from self._in_any_order(expected, found, location)
            else:
                yield from self._by_key(dict(enumerate(expected)), dict(enumerate(found)), location)
        elif not self._equal(expected, found):
            yield f"{path_text(location)} should be {brief(expected)}, found {brief(found)}"

    def argument_mismatches(self, wanted: dict[str, Any], given: Any) -> list[str]:
        """Say where a tool call's arguments do not include the wanted ones. It may have others."""
        given = given if isinstance(given, dict) else {}
        compared = {name: value for name, value in given.items() if name in wanted}
        return list(self.mismatches(wanted, compared))

    def _matches(self, expected: Any, found: Any) -> bool:
        return next(self.mismatches(expected, found), None) is None

    def _by_key(
        self, expected: dict[Any, Any], found: dict[Any, Any], location: Location
    ) -> Iterator[str]:
        for key in expected | found:
            here = (*location, key)
            if key not in found:
                yield f"{path_text(here)} should be {brief(expected[key])}, but is missing"
            elif key not in expected:
                yield f"{path_text(here)} is not expected, found {brief(found[key])}"
            else:
                yield from self.mismatches(expected[key], found[key], here)

    def _equal(self, expected: Any, found: Any) -> bool:
        # Two strings are compared as text unless a tolerance says otherwise: "007" is not "7".
        if is_number(expected) or is_number(found) or self.tolerance:
            expected_number = as_number(expected)
            found_number = as_number(found)
            if expected_number is not None and found_number is not None:
                return abs(expected_number - found_number) <= Decimal(str(self.tolerance))
        if isinstance(expected, str) and isinstance(found, str):
            return self._normalised(expected) == self._normalised(found)
        return same(expected, found)

    def _normalised(self, text: str) -> str:
        if self.trim:
            text = text.strip()
        if self.ignore_case:
            text = text.lower()
        return text

    def _in_any_order(
        self, expected: list[Any], found: list[Any], location: Location
    ) -> Iterator[str]:
        # Exactly the same items need no comparison of each with each.
        if Counter(map(digest, expected)) == Counter(map(digest, found)):
            return

        fits = []
        for wanted in expected:
            fits.append([index for index, item in enumerate(found) if self._matches(wanted, item)])
        partners = largest_pairing(fits)
        paired = set(partners.values())
        lacking = [item for index, item in enumerate(expected) if index not in paired]
        surplus_indexes = [index for index in range(len(found)) if index not in partners]

        if len(lacking) == 1 and len(surplus_indexes) == 1:
            # The one item that is left over was meant as the one that lacks: say how they differ.
            index = surplus_indexes[0]
            yield from self.mismatches(lacking[0], found[index], (*location, index))
            return
        for item in lacking:
            yield f"{path_text(location)} lacks {brief(item)}"
        for index in surplus_indexes:
            yield f"{path_text((*location, index))} is not expected, found {brief(found[index])}"


def largest_pairing(fits: list[list[int]]) -> dict[int, int]:
    """Pair as many items as can be, and map each paired found item to its expected one.

    Items go by their indexes, and `fits` lists the found items that fit each expected one. Under
    a tolerance, taking the first that fits is not good enough: a later item may need it more.
    """
    partners: dict[int, int] = {}
    for expected_index in range(len(fits)):
        _add_to_pairing(expected_index, fits, partners)
    return partners


def _add_to_pairing(newcomer: int, fits: list[list[int]], partners: dict[int, int]) -> None:
    """Pair one more expected item if possible, moving those already paired to make room."""
    # Search breadth first for a free found item. A taken one leads on to the other items that its
    # partner could move to.
    reached_from: dict[int, int | None] = dict.fromkeys(fits[newcomer])
    queue = deque(reached_from)
    free = None
    while queue:
        item = queue.popleft()
        if item not in partners:
            free = item
            break
        for alternative in fits[partners[item]]:
            if alternative not in reached_from:
                reached_from[alternative] = item
                queue.append(alternative)

    # Walk back: each partner on the way moves up one, and the newcomer takes the last place freed.
    while free is not None:
        previous = reached_from[free]
        if previous is None:
            partners[free] = newcomer
        else:
            partners[free] = partners[previous]
        free = previous
