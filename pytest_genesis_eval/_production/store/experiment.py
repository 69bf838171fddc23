"""Variants are compared by how often users accept their answers in production.

A user counts once, however many requests they made.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations
from statistics import NormalDist
from typing import NamedTuple

from .stats_types import ExperimentStats, TimeRange, VariantComparison, VariantStats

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
    errored: int = 0
    by_fallback: int = 0
    anonymous: int = 0
    """This many of its records name no user or session."""
    anonymous_rate: float = 0
    """This share of those records was accepted."""
    first_timestamp: int = 0
    last_timestamp: int = 0

    @property
    def rate(self) -> float:
        """Gives the mean of the users' acceptance rates, or without users that of the requests."""
        if self.users == 0:
            return self.anonymous_rate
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


def experiment_stats(arms: Mapping[str, Arm]) -> ExperimentStats:
    """Gives the figures of each variant of one experiment, and compares every pair."""
    pairs = list(combinations(arms, 2))
    return ExperimentStats(
        variants={name: _variant_stats(arm) for name, arm in arms.items()},
        comparisons=[_compare(arms, first, second, len(pairs)) for first, second in pairs],
        timeRange=TimeRange(
            start=min(arm.first_timestamp for arm in arms.values()),
            end=max(arm.last_timestamp for arm in arms.values()),
        ),
        notes=list(_notes(arms)),
    )


def _variant_stats(arm: Arm) -> VariantStats:
    return VariantStats(
        records=arm.records,
        users=arm.users,
        userAcceptanceRate=round(arm.rate, _DIGITS),
        errored=arm.errored,
        byFallback=arm.by_fallback,
        anonymous=arm.anonymous,
    )


def _notes(arms: Mapping[str, Arm]) -> Iterator[str]:
    for name, arm in arms.items():
        requests = f"of the {arm.records:,} requests to {name}"
        if arm.errored:
            yield f"No model answered {arm.errored:,} {requests}. Those count as not accepted."
        if arm.by_fallback:
            yield (
                f"A fallback answered {arm.by_fallback:,} {requests}. "
                "Those count as not accepted, since its own model did not serve them."
            )
        if arm.users == 0:
            yield f"{name} has no users, so its rate is that of its requests, and decides nothing."
    anonymous = sum(arm.anonymous for arm in arms.values())
    if anonymous:
        yield (
            f"Requests with no user or session are left out: {anonymous:,}. "
            "Send context.userId or context.sessionId."
        )


def _compare(
    arms: Mapping[str, Arm], first_name: str, second_name: str, pair_count: int
) -> VariantComparison:
    first = arms[first_name]
    second = arms[second_name]
    difference = second.rate - first.rate
    comparison = VariantComparison(
        a=first_name,
        b=second_name,
        difference=round(difference, _DIGITS),
        interval=[-1, 1],
        winner=None,
        reason=None,
    )
    has_enough_users = min(first.users, second.users) >= _LEAST_USERS
    if not has_enough_users:
        comparison["reason"] = (
            f"A winner needs {_LEAST_USERS} users a side: "
            f"{first_name} has {first.users:,} and {second_name} has {second.users:,}."
        )
    if first.users == 0 or second.users == 0:
        return comparison  # nothing narrows the interval

    # The chance of a false winner is shared between the two tails, and among all the pairs.
    critical_value = NormalDist().inv_cdf(1 - _ALPHA / 2 / pair_count)
    standard_error = (first.variance + second.variance) ** 0.5
    margin = critical_value * standard_error
    low = max(difference - margin, -1)
    high = min(difference + margin, 1)

    comparison["interval"] = [round(low, _DIGITS), round(high, _DIGITS)]

    if has_enough_users and abs(difference) > margin:
        comparison["winner"] = second_name if difference > 0 else first_name
    elif has_enough_users:
        comparison["reason"] = "The difference may be chance."
    return comparison
