"""How well two raters agree."""

from collections import Counter
from collections.abc import Hashable, Sequence


def cohens_kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Agreement beyond chance. None where both always say the same one thing."""
    firsts, seconds = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    by_chance, total = sum(firsts[label] * seconds[label] for label in firsts), len(pairs)
    agreed = sum(a == b for a, b in pairs)
    return None if by_chance == total**2 else (agreed * total - by_chance) / (total**2 - by_chance)
