"""Works out the statistics of a tally, for test runs and production alike."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping

from .._checks.results import ErrorTypes
from .._util.formats import Stored
from .metrics import (
    ATTEMPTS,
    COST,
    EFFORT,
    METRICS,
    RATES,
    SCORES,
    TIME,
    TOKENS,
    Metric,
    named_metrics,
)
from .tally import Tally

Number = int | float
Weights = Mapping[float, float]
"""Maps each value that a metric took to the weight of the samples that had it."""

Z_95 = 1.959964
"""95% of a normal distribution lies within this many standard deviations of its mean."""

_TOP_ERRORS = 10


class ErrorCount(Stored):
    """Says how often one kind of error was made."""

    error: str
    count: int


class CorrectionGain(Stored):
    """Says what the attempts after the first rescued, and the usage that they added."""

    invalid_at_first: int
    rescued: int
    rescued_cases: int
    rescued_by_attempt: dict[int, int]
    extra_tokens: int | None
    extra_time: int
    extra_cost: float | None
    tokens_per_rescue: float | None
    time_per_rescue: float | None
    cost_per_rescue: float | None
    surviving_errors: list[ErrorCount]


class Statistics(Stored):
    """Holds the metrics and the errors of a group of cases: a suite, a category or a tag."""

    measured_cases: int
    measured_samples: int
    errored_samples: int
    """How many samples could not be measured. They count in no rate."""
    metrics: dict[str, Number | None]
    intervals: dict[str, tuple[float, float]]
    """The 95% Wilson interval of each rate."""
    attempts: dict[int, float]
    """How many cases took each number of attempts. A case is split among its samples."""
    score_buckets: dict[str, dict[str, float]]
    total_time: int
    top_errors: list[ErrorCount]
    error_types: dict[str, int]
    correction: CorrectionGain


def statistics(tally: Tally) -> Statistics:
    """Works out every metric of a tally, with its intervals, distributions and errors."""
    metrics = _metrics(tally)
    for name in EFFORT:
        if metrics[name] is None:
            del metrics[name]
    return Statistics(
        measured_cases=tally.cases,
        measured_samples=tally.samples,
        errored_samples=tally.errored,
        metrics=metrics,
        intervals=_intervals(metrics, tally),
        attempts=_cases_by_attempts(tally),
        score_buckets={name: _buckets(tally.values[name]) for name in SCORES if tally.values[name]},
        total_time=round(tally.sums.get("time", 0)),
        top_errors=_commonest(tally.errors),
        error_types=ErrorTypes.model_validate(tally.error_types).model_dump(),
        correction=_correction_gain(tally),
    )


def mean(weights: Weights, digits: int = 6) -> float | None:
    """Returns the weighted mean, rounded to `digits`, or None if there are no values."""
    total_weight = sum(weights.values())
    if not total_weight:
        return None
    weighted_sum = sum(value * weight for value, weight in weights.items())
    return round(weighted_sum / total_weight, digits)


def wilson(rate: float, count: float) -> tuple[float, float]:
    """Returns the 95% Wilson interval of a rate that was measured on `count` cases."""
    widening = Z_95**2 / count
    centre = rate + widening / 2
    spread = math.sqrt(widening * rate * (1 - rate) + widening**2 / 4)
    low = max(0, (centre - spread) / (1 + widening))
    high = (centre + spread) / (1 + widening)
    return round(low, 4), round(high, 4)


def nearest_rank(weights: Weights, share: float) -> float | None:
    """Returns the least value that has this share of the weight at or below it, if there is one."""
    # Without the slack, a rounding error could carry an exact rank over to the next value.
    remaining = share * sum(weights.values()) * (1 - 1e-12)
    for value in sorted(weights):
        remaining -= weights[value]
        if remaining <= 0:
            return value
    return None


def _metrics(tally: Tally) -> dict[str, float | None]:
    """Gives each metric its figure: the built-in ones first, then those that assertions name."""
    metrics: dict[str, float | None] = {}
    for metric in METRICS.values():
        if metric.summary == "mean":
            metrics[metric.name] = mean(tally.values[metric.name])
        elif metric.summary == "time":
            metrics[metric.name] = _latency(metric, tally)
        elif metric is TOKENS:
            metrics[metric.name] = _whole(tally.sums.get("tokens"))
        elif metric is COST:
            metrics[metric.name] = _dollars(tally.sums.get("cost"))
    for name in named_metrics(tally.values):
        metrics[name] = mean(tally.values[name])
    return metrics


def _latency(metric: Metric, tally: Tally) -> float | None:
    times = tally.values[TIME.name]
    if metric.percentile is None:
        return mean(times)
    return nearest_rank(times, metric.percentile / 100)


def _intervals(metrics: Mapping[str, float | None], tally: Tally) -> dict[str, tuple[float, float]]:
    intervals = {}
    for name in RATES:
        rate = metrics[name]
        if rate is not None:
            cases = sum(tally.values[name].values())
            intervals[name] = wilson(rate, cases)
    return intervals


def _cases_by_attempts(tally: Tally) -> dict[int, float]:
    weights = tally.values[ATTEMPTS.name]
    return {int(attempts): round(weights[attempts], 4) for attempts in sorted(weights)}


def _buckets(scores: Weights) -> dict[str, float]:
    """Groups scores in tens, from `0-9` to `90-100`."""
    weight_from: dict[int, float] = defaultdict(float)
    for score, weight in scores.items():
        lowest = min(int(score) // 10 * 10, 90)
        weight_from[lowest] += weight

    buckets = {}
    for lowest in range(0, 100, 10):
        highest = 100 if lowest == 90 else lowest + 9
        buckets[f"{lowest}-{highest}"] = round(weight_from[lowest], 4)
    return buckets


def _commonest(counts: Counter[str]) -> list[ErrorCount]:
    # Ties go by name, so that the order in which the cases ran does not show.
    ranked = sorted(counts, key=lambda error: (-counts[error], error))
    return [ErrorCount(error=error, count=counts[error]) for error in ranked[:_TOP_ERRORS]]


def _correction_gain(tally: Tally) -> CorrectionGain:
    rescued = tally.rescued_by_attempt.total()
    extra_tokens = tally.sums.get("extra_tokens")
    extra_time = tally.sums.get("extra_time")
    extra_cost = tally.sums.get("extra_cost")
    return CorrectionGain(
        invalid_at_first=tally.invalid_at_first,
        rescued=rescued,
        rescued_cases=tally.rescued_cases,
        rescued_by_attempt=dict(sorted(tally.rescued_by_attempt.items())),
        extra_tokens=_whole(extra_tokens),
        extra_time=round(extra_time or 0),
        extra_cost=_dollars(extra_cost),
        tokens_per_rescue=_per_rescue(extra_tokens, rescued),
        time_per_rescue=_per_rescue(extra_time, rescued),
        cost_per_rescue=_per_rescue(extra_cost, rescued),
        surviving_errors=_commonest(tally.surviving),
    )


def _per_rescue(amount: float | None, rescued: int) -> float | None:
    if amount is None or not rescued:
        return None
    return round(amount / rescued, 10)


def _whole(amount: float | None) -> int | None:
    return None if amount is None else round(amount)


def _dollars(amount: float | None) -> float | None:
    return None if amount is None else round(amount, 10)
