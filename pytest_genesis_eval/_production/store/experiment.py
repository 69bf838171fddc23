"""Acceptance by variant in production. A user counts once, however many requests they made."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from statistics import NormalDist
from typing import Any, NamedTuple

# Under 5%, since the normal approximation errs on both sides.
_ALPHA = 0.04
_LEAST_USERS = 10


class Arm(NamedTuple):
    """One variant's users, and the sum and the sum of squares of their acceptance rates."""

    records: int
    users: int
    total: float
    squares: float

    @property
    def rate(self) -> float:
        return self.total / self.users

    @property
    def variance(self) -> float:
        """Of the rate. Two made-up users, at 0 and 1, keep a few equal ones from seeming sure."""
        users, total = self.users + 2, self.total + 1
        return (self.squares + 1 - total**2 / users) / (users - 1) / self.users


def _comparisons(arms: Mapping[str, Arm]) -> Iterator[dict[str, Any]]:
    pairs = list(combinations(arms, 2))
    for a, b in pairs:
        difference = arms[b].rate - arms[a].rate
        margin = (
            NormalDist().inv_cdf(1 - _ALPHA / 2 / len(pairs))
            * (arms[a].variance + arms[b].variance) ** 0.5
        )
        clear = abs(difference) > margin and min(arms[a].users, arms[b].users) >= _LEAST_USERS
        yield {
            "a": a,
            "b": b,
            "difference": round(difference, 6),
            "interval": [
                round(max(difference - margin, -1), 6),
                round(min(difference + margin, 1), 6),
            ],
            "winner": (b if difference > 0 else a) if clear else None,
        }


def experiment_stats(arms: Mapping[str, Arm]) -> dict[str, Any] | None:
    variants = {
        name: {"records": arm.records, "users": arm.users, "userAcceptanceRate": round(arm.rate, 6)}
        for name, arm in arms.items()
    }
    return {"variants": variants, "comparisons": list(_comparisons(arms))} if arms else None
