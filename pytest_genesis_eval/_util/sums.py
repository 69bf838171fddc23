"""Adds up amounts of which some may be unknown."""

from collections.abc import Iterable
from typing import TypeVar

Amount = TypeVar("Amount", int, float)


def known_sum(values: Iterable[Amount | None]) -> Amount | None:
    """Adds up the values that are known. The result is None, not 0, when none of them is."""
    known = [value for value in values if value is not None]
    if not known:
        return None
    return sum(known)


def whole_sum(values: Iterable[Amount | None]) -> Amount | None:
    """Adds up the values if all are known. A limit would pass too easily on a part of them."""
    amounts = list(values)
    return None if None in amounts else known_sum(amounts)
