"""The metrics' definitions, for test runs and production alike."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping

from .._checks.results import ErrorTypes
from .._util.formats import Stored
from .metrics import COST, METRICS, RATES, SCORES, TIME, TOKENS, Metric, named_metrics
from .tally import Tally

Number = int | float


class ErrorCount(Stored):
    error: str
    count: int


class CorrectionGain(Stored):
    """What the attempts after the first bought and cost, in samples and their usage."""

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
    measured_cases: int
    measured_samples: int
    errored_samples: int
    """These are in no rate."""
    metrics: dict[str, Number | None]
    intervals: dict[str, tuple[float, float]]
    """95% Wilson intervals."""
    attempts: dict[int, float]
    """Cases by number of attempts; a case with several samples is split among them."""
    score_buckets: dict[str, dict[str, float]]
    total_time: int
    top_errors: list[ErrorCount]
    error_types: dict[str, int]
    correction: CorrectionGain


Z_95 = 1.959964
Weights = Mapping[float, float]


def mean(weights: Weights, digits: int = 6) -> float | None:
    total = sum(weights.values())
    return round(sum(v * w for v, w in weights.items()) / total, digits) if total else None


def wilson(rate: float, count: float) -> tuple[float, float]:
    z2 = Z_95**2 / count
    centre, spread = rate + z2 / 2, math.sqrt(z2 * rate * (1 - rate) + z2**2 / 4)
    return round(max(0, (centre - spread) / (1 + z2)), 4), round((centre + spread) / (1 + z2), 4)


def nearest_rank(weights: Weights, share: float) -> float | None:
    left = share * sum(weights.values()) * (1 - 1e-12)
    for value in sorted(weights):
        left -= weights[value]
        if left <= 0:
            return value
    return None


def _buckets(weights: Weights) -> dict[str, float]:
    tens: dict[int, float] = defaultdict(float)
    for value, weight in weights.items():
        tens[min(int(value) // 10, 9)] += weight
    return {f"{10 * n}-{10 * n + 9 + (n == 9)}": round(tens[n], 4) for n in range(10)}


def _commonest(counts: Counter[str]) -> list[ErrorCount]:
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    return [ErrorCount(error=error, count=count) for error, count in ranked[:10]]


def _whole(amount: float | None) -> int | None:
    return None if amount is None else round(amount)


def _dollars(amount: float | None) -> float | None:
    return None if amount is None else round(amount, 10)


def _correction(tally: Tally) -> CorrectionGain:
    rescued = tally.rescued_by_attempt.total()

    def per_rescue(name: str) -> float | None:
        extra = tally.sums.get(f"extra_{name}")
        return round(extra / rescued, 10) if rescued and extra is not None else None

    return CorrectionGain(
        invalid_at_first=tally.invalid_at_first,
        rescued=rescued,
        rescued_cases=tally.rescued_cases,
        rescued_by_attempt=dict(sorted(tally.rescued_by_attempt.items())),
        extra_tokens=_whole(tally.sums.get("extra_tokens")),
        extra_time=round(tally.sums.get("extra_time", 0)),
        extra_cost=_dollars(tally.sums.get("extra_cost")),
        tokens_per_rescue=per_rescue("tokens"),
        time_per_rescue=per_rescue("time"),
        cost_per_rescue=per_rescue("cost"),
        surviving_errors=_commonest(tally.surviving),
    )


def _summarised(metric: Metric, tally: Tally) -> float | None:
    if metric is TOKENS:
        return _whole(tally.sums.get("tokens"))
    if metric is COST:
        return _dollars(tally.sums.get("cost"))
    if metric.summary == "mean":
        return mean(tally.values[metric.name])
    times = tally.values[TIME.name]
    if metric.percentile is None:
        return mean(times)
    return nearest_rank(times, metric.percentile / 100)


def statistics(tally: Tally) -> Statistics:
    values = tally.values
    metrics = {
        metric.name: _summarised(metric, tally)
        for metric in METRICS.values()
        if metric.summary in ("mean", "total", "time")
    }
    metrics |= {name: mean(values[name]) for name in named_metrics(values)}
    return Statistics(
        measured_cases=tally.cases,
        measured_samples=tally.samples,
        errored_samples=tally.errored,
        metrics=metrics,
        intervals={
            name: wilson(rate, sum(values[name].values()))
            for name in RATES
            if (rate := metrics[name]) is not None
        },
        attempts={int(n): round(w, 4) for n, w in sorted(values["averageAttempts"].items())},
        score_buckets={name: _buckets(values[name]) for name in SCORES if values[name]},
        total_time=round(tally.sums.get("time", 0)),
        top_errors=_commonest(tally.errors),
        error_types=ErrorTypes.model_validate(tally.error_types).model_dump(),
        correction=_correction(tally),
    )
