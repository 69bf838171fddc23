"""This module compares JSON whose arrays may be in any order, without trying each pair of items.

Each value gets an outline, and only values with the same outline can match. Under a tolerance the
outline leaves the numbers out, and items are then looked up by one of their numbers.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable
from decimal import Decimal
from typing import Any, NamedTuple

from .pairing import Partners, add_to_pairing, largest_pairing
from .texts import composed, with_keys_of

_SHORT_ARRAY = 100
_ITEMS_SAMPLED = 20


class Outline(NamedTuple):
    """Values that match have the same `kind`, and each of their `numbers` is within tolerance."""

    kind: Hashable
    numbers: tuple[Decimal, ...] = ()


class AnyOrder:
    """This compares the parts of two values. It knows them by identity, so they must not change."""

    def __init__(
        self,
        outline_of_scalar: Callable[[Any], Outline],
        scalars_match: Callable[[Any, Any], bool],
        tolerance: Decimal,
    ) -> None:
        self._outline_of_scalar = outline_of_scalar
        self._scalars_match = scalars_match
        self.tolerance = tolerance
        self._kinds: dict[Hashable, int] = {}
        self._outlines: dict[int, Outline] = {}
        # Without this, each level of nesting would repeat the work of those below it.
        self._verdicts: dict[tuple[int, int], bool] = {}

    def partners_to_report(self, expected: list[Any], found: list[Any]) -> Partners:
        """Pair as many items as can be, so that those left over can be named."""
        partners = self._partners(expected, found)
        if len(partners) == len(expected) == len(found) or not partners:
            return partners
        if max(len(expected), len(found)) > _SHORT_ARRAY:
            return partners
        # Several pairings may be as large. The items that are named go into a correction, and so
        # into recording keys: this is the pairing that those were made with.
        fits = []
        for wanted in expected:
            fits.append([index for index, item in enumerate(found) if self.matches(wanted, item)])
        return largest_pairing(fits)

    def matches(self, expected: Any, found: Any) -> bool:
        """Say whether the found value is the expected one."""
        if not isinstance(expected, dict | list):
            return self._scalars_match(expected, found)
        if not self._are_alike(self.outline(expected), self.outline(found)):
            return False
        pair = (id(expected), id(found))
        if pair not in self._verdicts:
            self._verdicts[pair] = self._contents_match(expected, found)
        return self._verdicts[pair]

    def _are_alike(self, expected: Outline, found: Outline) -> bool:
        if expected.kind != found.kind:
            return False
        for wanted, number in zip(expected.numbers, found.numbers, strict=True):
            if abs(wanted - number) > self.tolerance:
                return False
        return True

    def _contents_match(self, expected: dict[str, Any] | list[Any], found: Any) -> bool:
        if isinstance(expected, list):
            return len(self._partners(expected, found)) == len(expected)
        found = with_keys_of(expected, found)
        if found.keys() != expected.keys():
            return False
        return all(self.matches(value, found[key]) for key, value in expected.items())

    def outline(self, value: Any) -> Outline:
        """Return what a value has in common with all that match it."""
        outline = self._outlines.get(id(value))
        if outline is None:
            if isinstance(value, dict):
                outline = self._outline_of_object(value)
            elif isinstance(value, list):
                outline = self._outline_of_array(value)
            else:
                outline = self._outline_of_scalar(value)
            # A number stands for the kind, so that an outline does not hold those of its parts.
            kind = self._kinds.setdefault(outline.kind, len(self._kinds))
            outline = self._outlines[id(value)] = Outline(kind, outline.numbers)
        return outline

    def _outline_of_object(self, value: dict[str, Any]) -> Outline:
        fields = sorted((composed(str(key)), self.outline(inner)) for key, inner in value.items())
        kinds = tuple((key, outline.kind) for key, outline in fields)
        numbers = tuple(number for _, outline in fields for number in outline.numbers)
        return Outline(("object", kinds), numbers)

    def _outline_of_array(self, value: list[Any]) -> Outline:
        kinds = []
        numbers: list[Decimal] = []
        for kind, indexes in sorted(self._by_kind(value).items()):
            kinds.append((kind, len(indexes)))
            # If two sets of numbers can be paired within a tolerance, they can be in sorted order.
            rows = [self.outline(value[index]).numbers for index in indexes]
            for column in zip(*rows, strict=True):
                numbers += sorted(column)
        return Outline(("array", tuple(kinds)), tuple(numbers))

    def _by_kind(self, items: list[Any]) -> dict[Any, list[int]]:
        indexes = defaultdict(list)
        for index, item in enumerate(items):
            indexes[self.outline(item).kind].append(index)
        return indexes

    def _partners(self, expected: list[Any], found: list[Any]) -> Partners:
        partners: Partners = {}
        found_by_kind = self._by_kind(found)
        for kind, wanted in self._by_kind(expected).items():
            offered = found_by_kind.get(kind, [])
            if len(wanted) == len(offered) == 1:
                if self.matches(expected[wanted[0]], found[offered[0]]):
                    partners[offered[0]] = wanted[0]
            elif offered:
                group = _Group(
                    self,
                    {index: expected[index] for index in wanted},
                    {index: found[index] for index in offered},
                )
                partners |= group.partners()
        return partners


class _Group:
    """This pairs items of one kind, which it lines up by the number that best tells them apart."""

    def __init__(self, judge: AnyOrder, expected: dict[int, Any], found: dict[int, Any]) -> None:
        self._judge = judge
        self._expected = expected
        self._found = found
        some_item = next(iter(expected.values()))
        columns = range(len(judge.outline(some_item).numbers))
        column = min(columns, key=self._crowding, default=None)
        self._expected_places = self._places(expected, column)
        self._found_places = self._places(found, column)
        self._line = sorted(found, key=self._found_places.__getitem__)
        self._unreached: list[int] = []

    def _places(self, items: dict[int, Any], column: int | None) -> dict[int, Decimal]:
        if column is None:
            return dict.fromkeys(items, Decimal(0))
        return {index: self._judge.outline(item).numbers[column] for index, item in items.items()}

    def _crowding(self, column: int) -> int:
        """Count the found items that this number leaves to choose from, for a few of them."""
        numbers = sorted(self._places(self._found, column).values())
        tolerance = self._judge.tolerance
        crowding = 0
        for number in numbers[:: 1 + len(numbers) // _ITEMS_SAMPLED]:
            crowding += bisect_right(numbers, number + tolerance)
            crowding -= bisect_left(numbers, number - tolerance)
        return crowding

    def _near(self, wanted: int, line: list[int]) -> range:
        """Return the stretch of a line whose items are within tolerance of the expected one."""
        place = self._expected_places[wanted]

        def distance(index: int) -> Decimal:
            return self._found_places[index] - place

        tolerance = self._judge.tolerance
        start = bisect_left(line, -tolerance, key=distance)
        return range(start, bisect_right(line, tolerance, start, key=distance))

    def _fits(self, wanted: int, index: int) -> bool:
        return self._judge.matches(self._expected[wanted], self._found[index])

    def partners(self) -> Partners:
        """Give each item the first free one that fits, and then make room for those left over."""
        partners: Partners = {}
        left_over = []
        free = self._line.copy()
        for wanted in sorted(self._expected, key=self._expected_places.__getitem__):
            for position in self._near(wanted, free):
                if self._fits(wanted, free[position]):
                    partners[free.pop(position)] = wanted
                    break
            else:
                left_over.append(wanted)

        # What a search reached in vain is of no use to the next, until the pairing changes.
        self._unreached = self._line.copy()
        for wanted in left_over:
            if len(partners) == len(self._found):
                break
            if add_to_pairing(wanted, self._reach, partners):
                self._unreached = self._line.copy()
        return partners

    def _reach(self, wanted: int) -> list[int]:
        """Take the items that fit the expected one out of those that were not yet reached."""
        near = self._near(wanted, self._unreached)
        fitting = []
        others = []
        for index in self._unreached[near.start : near.stop]:
            if self._fits(wanted, index):
                fitting.append(index)
            else:
                others.append(index)
        self._unreached[near.start : near.stop] = others
        return fitting
