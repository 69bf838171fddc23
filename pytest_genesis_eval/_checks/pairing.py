"""This module pairs expected items with found ones that fit them, as many as can be paired.

Items go by their indexes. Under a tolerance, taking the first that fits is not good enough: a
later item may need it more.
"""

from collections import deque
from collections.abc import Callable, Iterable

Partners = dict[int, int]
"""This maps each paired found item to its expected one."""


def largest_pairing(fits: list[list[int]]) -> Partners:
    """Pair as many items as can be, where `fits` lists the found items that fit each expected."""
    partners: Partners = {}
    for expected_index in range(len(fits)):
        add_to_pairing(expected_index, fits.__getitem__, partners)
    return partners


def add_to_pairing(
    newcomer: int, fitting: Callable[[int], Iterable[int]], partners: Partners
) -> bool:
    """Pair one more expected item, moving those already paired to make room, if that can be done.

    `fitting` gives the found items that fit an expected one. It may skip those it gave before.
    """
    # Search breadth first for a free found item. A taken one leads on to the other items that its
    # partner could move to.
    reached_from: dict[int, int | None] = dict.fromkeys(fitting(newcomer))
    queue = deque(reached_from)
    while queue and queue[0] in partners:
        item = queue.popleft()
        for alternative in fitting(partners[item]):
            if alternative not in reached_from:
                reached_from[alternative] = item
                queue.append(alternative)
    if not queue:
        return False

    # Walk back: each partner on the way moves up one, and the newcomer takes the last place freed.
    free = queue[0]
    while (previous := reached_from[free]) is not None:
        partners[free] = partners[previous]
        free = previous
    partners[free] = newcomer
    return True
