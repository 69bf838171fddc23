"""This module compares JSON whose arrays may be in any order, without trying each pair of items.

Each value gets an outline, and only values with the same outline can match. Under a tolerance the
outline leaves the numbers out, and items are then looked up by one of their numbers. Copies of
an item are paired together, so they cost no more comparisons than one.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from .texts import composed, with_keys_of

_SHORT_ARRAY = 100
_ITEMS_SAMPLED = 20

Partners = dict[int, int]
"""This maps the index of each paired found item to that of its expected one."""


class PairingOfCopies:
    """This pairs items of which there may be many copies, all the copies of one at a time.

    Taking the first item that fits is not good enough, since a later one may need it more.
    An item goes by a name, under which `expected` and `found` list the indexes of its copies.
    """

    def __init__(self, expected: dict[int, list[int]], found: dict[int, list[int]]) -> None:
        self._expected = expected
        self._found = found
        self.lacking = {name: len(copies) for name, copies in expected.items()}
        """So many copies of each expected item have no partner yet."""
        self.free = {name: len(copies) for name, copies in found.items()}
        """So many copies of each found item have no partner yet."""
        self._all_free = sum(self.free.values())
        self._holders: dict[int, Counter[int]] = defaultdict(Counter)

    def pair(self, wanted: int, offered: int) -> None:
        """Pair as many copies of two items as are left."""
        self._change(wanted, offered, min(self.lacking[wanted], self.free[offered]))

    def _change(self, wanted: int, offered: int, count: int) -> None:
        self.lacking[wanted] -= count
        self.free[offered] -= count
        self._all_free -= count
        holders = self._holders[offered]
        holders[wanted] += count
        if not holders[wanted]:
            del holders[wanted]

    def make_room(self, newcomer: int, fitting: Callable[[int], Iterable[int]]) -> bool:
        """Pair more copies of an expected item by moving others, and say whether that was possible.

        `fitting` gives the found items that fit an expected one. It need not give one twice.
        """
        if not self._all_free:
            return False
        reached_by: dict[int, int] = {}
        would_leave: dict[int, int | None] = {newcomer: None}
        queue = deque([newcomer])
        while queue:
            wanted = queue.popleft()
            for offered in fitting(wanted):
                if offered in reached_by:
                    continue
                reached_by[offered] = wanted
                if self.free[offered]:
                    self._move_up(offered, reached_by, would_leave)
                    return True
                for holder in self._holders[offered]:
                    if holder not in would_leave:
                        would_leave[holder] = offered
                        queue.append(holder)
        return False

    def _move_up(
        self, free: int, reached_by: dict[int, int], would_leave: dict[int, int | None]
    ) -> None:
        """Walk back from a free item, and move as many copies as each step of the way allows."""
        moves = []
        count = self.free[free]
        target = free
        while (left := would_leave[reached_by[target]]) is not None:
            moves.append((reached_by[target], left, target))
            count = min(count, self._holders[left][reached_by[target]])
            target = left
        newcomer = reached_by[target]
        count = min(count, self.lacking[newcomer])
        for wanted, old, new in moves:
            self._change(wanted, old, -count)
            self._change(wanted, new, count)
        self._change(newcomer, target, count)

    def partners(self) -> Partners:
        """Return the pairing by the indexes of the copies."""
        unpaired = {name: iter(copies) for name, copies in self._expected.items()}
        partners = {}
        for offered, holders in self._holders.items():
            for index, holder in zip(self._found[offered], holders.elements(), strict=False):
                partners[index] = next(unpaired[holder])
        return partners


def largest_pairing(fits: list[list[int]]) -> Partners:
    """Pair as many items as can be, where `fits` lists the found items that fit each expected."""
    expected = {index: [index] for index in range(len(fits))}
    pairing = PairingOfCopies(expected, {index: [index] for row in fits for index in row})
    for index in expected:
        pairing.make_room(index, fits.__getitem__)
    return pairing.partners()


class Outline(NamedTuple):
    """Values that match have the same `kind`, and each of their `numbers` is within tolerance."""

    kind: Hashable
    numbers: tuple[Decimal, ...] = ()


class AnyOrder:
    """This compares the parts of two values. It knows them by identity, so they must not change."""

    def __init__(
        self,
        outline_of_scalar: Callable[[Any], tuple[Hashable, tuple[Decimal, ...]]],
        scalars_match: Callable[[Any, Any], bool],
        tolerance: Decimal,
    ) -> None:
        self._outline_of_scalar = outline_of_scalar
        self._scalars_match = scalars_match
        self.tolerance = tolerance
        self._kinds: dict[Hashable, int] = {}
        self._outlines: dict[int, Outline] = {}
        self._contents: dict[Hashable, int] = {}
        self._fingerprints: dict[int, int] = {}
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
                outline = Outline(*self._outline_of_scalar(value))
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

    def fingerprint(self, value: Any) -> int:
        """Return a number that only the copies of a value share, in whatever order they are."""
        if id(value) not in self._fingerprints:
            content: Hashable
            if isinstance(value, dict):
                content = frozenset((key, self.fingerprint(inner)) for key, inner in value.items())
            elif isinstance(value, list):
                content = tuple(sorted(map(self.fingerprint, value)))
            else:
                content = repr(value)
            self._fingerprints[id(value)] = self._contents.setdefault(content, len(self._contents))
        return self._fingerprints[id(value)]

    def _copies(self, items: list[Any], indexes: list[int]) -> dict[int, list[int]]:
        copies = defaultdict(list)
        for index in indexes:
            copies[self.fingerprint(items[index])].append(index)
        return copies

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
                wanted_copies = self._copies(expected, wanted)
                offered_copies = self._copies(found, offered)
                pairing = PairingOfCopies(wanted_copies, offered_copies)
                for group in self._groups(
                    {name: expected[copies[0]] for name, copies in wanted_copies.items()},
                    {name: found[copies[0]] for name, copies in offered_copies.items()},
                ):
                    group.fill(pairing)
                partners |= pairing.partners()
        return partners

    def _groups(self, expected: dict[int, Any], found: dict[int, Any]) -> Iterator["_Group"]:
        """Part items of one kind wherever one of their numbers leaves a gap over the tolerance."""
        rows = {name: self.outline(item).numbers for name, item in (expected | found).items()}
        stretches: dict[int, list[int]] = {name: [] for name in rows}
        for column in zip(*rows.values(), strict=True):
            stretch = 0
            previous = min(column)
            for number, name in sorted(zip(column, rows, strict=True)):
                if number - previous > self.tolerance:
                    stretch += 1
                stretches[name].append(stretch)
                previous = number

        neighbours = defaultdict(list)
        for name, place in stretches.items():
            neighbours[tuple(place)].append(name)
        for names in neighbours.values():
            wanted = {name: expected[name] for name in names if name in expected}
            offered = {name: found[name] for name in names if name in found}
            if wanted and offered:
                yield _Group(self, wanted, offered)


class _Group:
    """This pairs items of one kind, which it lines up by the number that best tells them apart.

    It knows each item by its fingerprint.
    """

    def __init__(self, judge: AnyOrder, expected: dict[int, Any], found: dict[int, Any]) -> None:
        self._judge = judge
        self._expected = expected
        self._found = found
        some_item = next(iter(expected.values()))
        columns = range(len(judge.outline(some_item).numbers))
        column = min(columns, key=self._crowding, default=None) if len(found) > 1 else None
        self._is_lined_up = column is not None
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

    def fill(self, pairing: PairingOfCopies) -> None:
        """Give each item the first free ones that fit, and then make room for those left over."""
        if not self._is_lined_up:
            # With nothing to line the items up by, an item's own copy is the best first guess.
            for name in self._expected:
                if name in self._found and self._fits(name, name):
                    pairing.pair(name, name)

        in_order = sorted(self._expected, key=self._expected_places.__getitem__)
        free = [name for name in self._line if pairing.free[name]]
        for wanted in in_order:
            used_up = []
            for position in self._near(wanted, free):
                if not pairing.lacking[wanted]:
                    break
                if self._fits(wanted, free[position]):
                    pairing.pair(wanted, free[position])
                    if not pairing.free[free[position]]:
                        used_up.append(position)
            for position in reversed(used_up):
                del free[position]

        # What a search reached in vain is of no use to the next, until the pairing changes.
        self._unreached = self._line.copy()
        for wanted in in_order:
            while pairing.lacking[wanted] and pairing.make_room(wanted, self._reach):
                self._unreached = self._line.copy()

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
