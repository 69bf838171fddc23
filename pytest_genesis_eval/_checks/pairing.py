"""This module pairs expected items with found ones that fit them, as many as can be paired.

Items go by their indexes. Under a tolerance, taking the first that fits is not good enough: a
later item may need it more.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable

Partners = dict[int, int]
"""This maps each paired found item to its expected one."""


def largest_pairing(fits: list[list[int]]) -> Partners:
    """Pair as many items as can be, where `fits` lists the found items that fit each expected."""
    partners: Partners = {}
    for expected_index in range(len(fits)):
        _add_to_pairing(expected_index, fits, partners)
    return partners


def _add_to_pairing(newcomer: int, fits: list[list[int]], partners: Partners) -> None:
    """Pair one more expected item, if moving those already paired can make room."""
    # Search breadth first for a free found item. A taken one leads on to the other items that its
    # partner could move to.
    reached_from: dict[int, int | None] = dict.fromkeys(fits[newcomer])
    queue = deque(reached_from)
    while queue and queue[0] in partners:
        item = queue.popleft()
        for alternative in fits[partners[item]]:
            if alternative not in reached_from:
                reached_from[alternative] = item
                queue.append(alternative)
    if not queue:
        return

    # Walk back: each partner on the way moves up one, and the newcomer takes the last place freed.
    free = queue[0]
    while (previous := reached_from[free]) is not None:
        partners[free] = partners[previous]
        free = previous
    partners[free] = newcomer


class PairingOfCopies:
    """This pairs items of which there may be many copies, all the copies of one at a time.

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

        `fitting` gives the found items that fit an expected one, without those it gave before.
        """
        if not self._all_free:
            return False
        reached_by: dict[int, int] = {}
        would_leave: dict[int, int | None] = {newcomer: None}
        queue = deque([newcomer])
        while queue:
            wanted = queue.popleft()
            for offered in fitting(wanted):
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
