"""This module compares an answer with an expected value, as loosely as a case allows."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .._util.jsondata import brief, is_number, path_text, same, select
from .texts import Reading, composed, same_text, with_keys_of

if TYPE_CHECKING:
    from .any_order import AnyOrder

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
    return Decimal(text)


def without(value: Any, ignored: Sequence[str]) -> Any:
    """Return a JSON value without its ignored parts.

    Each entry of `ignored` is a JSONPath, or the name of a key to leave out at any depth.
    """
    if not ignored:
        return value
    ignored_keys = set(map(composed, ignored))
    ignored_locations: set[Location] = set()
    for entry in ignored:
        if entry.startswith("$"):
            ignored_locations.update(selected.parts for selected in select(entry, value))

    def pruned(item: Any, location: Location) -> Any:
        if not isinstance(item, dict | list):
            return item
        kept = {
            key: pruned(inner, (*location, key))
            for key, inner in (item.items() if isinstance(item, dict) else enumerate(item))
            if (*location, key) not in ignored_locations
        }
        if isinstance(item, list):
            return list(kept.values())
        return {key: inner for key, inner in kept.items() if composed(str(key)) not in ignored_keys}

    return pruned(value, ())


@dataclass(frozen=True)
class Matcher:
    """A matcher compares two JSON values, and its fields say which differences to overlook."""

    tolerance: float = 0
    unordered: bool = False
    trim: bool = False
    ignore_case: bool = False

    def mismatches(self, expected: Any, found: Any) -> Iterator[str]:
        """Yield a sentence for each place where the found value is not the expected one."""
        any_order = None
        if self.unordered:
            from .any_order import AnyOrder

            any_order = AnyOrder(self._outline, self._equal, self._exact_tolerance)
        return self._mismatches(expected, found, (), any_order)

    def argument_mismatches(self, wanted: dict[str, Any], given: Any) -> list[str]:
        """Say where a tool call's arguments do not include the wanted ones. It may have others."""
        given = given if isinstance(given, dict) else {}
        given = with_keys_of(wanted, given)
        compared = {name: value for name, value in given.items() if name in wanted}
        return list(self.mismatches(wanted, compared))

    def _mismatches(
        self, expected: Any, found: Any, location: Location, any_order: "AnyOrder | None"
    ) -> Iterator[str]:
        if isinstance(expected, dict) and isinstance(found, dict):
            yield from self._by_key(expected, with_keys_of(expected, found), location, any_order)
        elif isinstance(expected, list) and isinstance(found, list):
            if any_order:
                yield from self._in_any_order(expected, found, location, any_order)
            else:
                by_index = (dict(enumerate(expected)), dict(enumerate(found)))
                yield from self._by_key(*by_index, location, None)
        elif not self._equal(expected, found):
            yield f"{path_text(location)} should be {brief(expected)}, found {brief(found)}"

    def _by_key(
        self,
        expected: dict[Any, Any],
        found: dict[Any, Any],
        location: Location,
        any_order: "AnyOrder | None",
    ) -> Iterator[str]:
        for key in expected | found:
            here = (*location, key)
            if key not in found:
                yield f"{path_text(here)} should be {brief(expected[key])}, but is missing"
            elif key not in expected:
                yield f"{path_text(here)} is not expected, found {brief(found[key])}"
            else:
                yield from self._mismatches(expected[key], found[key], here, any_order)

    def _in_any_order(
        self, expected: list[Any], found: list[Any], location: Location, any_order: "AnyOrder"
    ) -> Iterator[str]:
        partners = any_order.partners_to_report(expected, found)
        paired = set(partners.values())
        lacking = [item for index, item in enumerate(expected) if index not in paired]
        surplus_indexes = [index for index in range(len(found)) if index not in partners]

        if len(lacking) == 1 and len(surplus_indexes) == 1:
            # The one item that is left over was meant as the one that lacks: say how they differ.
            index = surplus_indexes[0]
            yield from self._mismatches(lacking[0], found[index], (*location, index), any_order)
            return
        for item in lacking:
            yield f"{path_text(location)} lacks {brief(item)}"
        for index in surplus_indexes:
            yield f"{path_text((*location, index))} is not expected, found {brief(found[index])}"

    @cached_property
    def _exact_tolerance(self) -> Decimal:
        return Decimal(str(self.tolerance))

    def _equal(self, expected: Any, found: Any) -> bool:
        """Compare two values that are not both arrays, and not both objects."""
        if type(expected) is type(found) and expected == found:
            return True
        # Two strings are compared as text unless a tolerance says otherwise: "007" is not "7".
        if is_number(expected) or is_number(found) or self.tolerance:
            expected_number = as_number(expected)
            found_number = as_number(found)
            if expected_number is not None and found_number is not None:
                return abs(expected_number - found_number) <= self._exact_tolerance
        if isinstance(expected, str) and isinstance(found, str):
            return same_text(expected, found, trim=self.trim, ignore_case=self.ignore_case)
        return same(expected, found)

    @cached_property
    def _loosest_reading(self) -> Reading:
        return Reading(self.trim, self.ignore_case, dotless_i="same as i")

    def _outline(self, scalar: Any) -> tuple[Hashable, tuple[Decimal, ...]]:
        """Return the `Outline` that a value shares with all that `_equal` takes for it."""
        if isinstance(scalar, str):
            scalar = self._loosest_reading.of(scalar)
        number = as_number(scalar)
        if number is None:
            return repr(scalar), ()
        if self.tolerance:
            return "number", (number,)
        return number, ()
