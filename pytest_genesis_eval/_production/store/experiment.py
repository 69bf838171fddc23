"""Variants are compared by how often users accept their answers in production.

A user counts once, however many requests they made.
"""

from collections.abc import Mapping
from itertools import combinations
from statistics import NormalDist
from typing import NamedTuple

from .stats_types import ExperimentStats, VariantComparison, VariantStats

# This is under 5%, since the normal approximation errs on both sides.
_ALPHA = 0.04
_LEAST_USERS = 10
_DIGITS = 6


class Arm(NamedTuple):
    """An arm sums up the users of one variant, each of whom has an acceptance rate."""

    records: int
    users: int
    total: float
    """This is the sum of the users' rates."""
    squares: float
    """This is the sum of the squares of the users' rates."""

    @property
    def rate(self) -> float:
        """Gives the mean of the users' acceptance rates."""
        return self.total / self.users

    @property
    def variance(self) -> float:
        """Estimates the variance of `rate`."""
        # Two made-up users, at 0 and 1, keep a few equal ones from seeming sure.
        users = self.users + 2
        total = self.total + 1
        squares = self.squares + 1
        variance_among_users = (squares - total**2 / users) / (users - 1)
        return variance_among_users / self.users


def experiment_stats(arms: Mapping[str, Arm]) -> ExperimentStats | None:
    """Gives each variant's figures and compares every pair, or gives None without variants."""
    if not arms:
        return None
    variants = {
        name: VariantStats(
            records=arm.records, users=arm.users, userAcceptanceRate=round(arm.rate, _DIGITS)
        )
        for name, arm in arms.items()
    }
    pairs = list(combinations(arms, 2))
    comparisons = [_compare(arms, first, second, len(pairs)) for first, second in pairs]
    return ExperimentStats(variants=variants, comparisons=comparisons)


def _compare(
    arms: Mapping[str, Arm], first_name: str, second_name: str, pair_count: int
) -> VariantComparison:
    first = arms[first_name]
    second = arms[second_name]
    difference = second.rate - first.rate

    # The chance of a false winner is shared between the two tails, and among all the pairs.
    critical_value = NormalDist().inv_cdf(1 - _ALPHA / 2 / pair_count)
    standard_error = (first.variance + second.variance) ** 0.5
    margin = critical_value * standard_error
    low = max(difference - margin, -1)
    high = min(difference + margin, 1)

    winner = None
    has_enough_users = min(first.users, second.users) >= _LEAST_USERS
    if has_enough_users and abs(difference) > margin:
        winner = second_name if difference > 0 else first_name

    return VariantComparison(
        a=first_name,
        b=second_name,
        difference=round(difference, _DIGITS),
        interval=[round(low, _DIGITS), round(high, _DIGITS)],
        winner=winner,
    )
