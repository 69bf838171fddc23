"""Measures how well two raters agree."""

from collections import Counter
from collections.abc import Hashable, Sequence


def cohens_kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Measures agreement beyond chance, from the two labels that each item was given.

    The result is None where both raters always give the same one label: chance explains it all.
    """
    total = len(pairs)
    agreed = sum(1 for first, second in pairs if first == second)
    first_counts = Counter(first for first, _ in pairs)
    second_counts = Counter(second for _, second in pairs)

    # Both shares are multiplied by total², so that they stay whole numbers and compare exactly.
    observed = agreed * total
    by_chance = sum(count * second_counts[label] for label, count in first_counts.items())
    if by_chance == total**2:
        return None
    return (observed - by_chance) / (total**2 - by_chance)
