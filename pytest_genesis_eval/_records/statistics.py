"""Keeps running totals over records, and works out their statistics.

A tally serves test runs and production alike, in memory that does not grow with the records.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._checks.results import AnswerError, ErrorTypes, count_error_types
from .._util.formats import Stored
from .metrics import (
    ATTEMPTS,
    CORRECTION_SUCCESS,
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
from .record import Record

USAGE_SUMS = ("tokens", "cost", "time", "extra_tokens", "extra_cost", "extra_time")
"""The amounts that are added up. An `extra_` one counts only the attempts after the first.

The store has a column of each name.
"""

_ARRAY_INDEX = re.compile(r"\[\d+\]")

Number = int | float
Weights = Mapping[float, float]
"""Maps each value that a metric took to the weight of the samples that had it."""

Z_95 = 1.959964
"""95% of a normal distribution lies within this many standard deviations of its mean."""

_TOP_ERRORS = 10


def error_group(error: AnswerError) -> str:
    """Names an error without its array indexes, so that one mistake counts as one everywhere."""
    if error.path == "$":
        return error.rule
    path = _ARRAY_INDEX.sub("[*]", error.path)
    return f"{path} {error.rule}"


def sample_metrics(record: Record) -> dict[str, float]:
    """Reads what one measured sample adds to each mean. A metric that does not apply is absent."""
    values: dict[str, float] = {}
    for metric in METRICS.values():
        if metric.of_sample is None or metric.summary == "total":
            continue
        value = metric.of_sample(record)
        if value is not None:
            values[metric.name] = value
    values.update(_assertion_metrics(record))
    return values


def _assertion_metrics(record: Record) -> dict[str, float]:
    """Averages the scores of the assertions that name the same `metric`."""
    scores_by_metric: dict[str, list[float]] = defaultdict(list)
    for result in record.assertions:
        if not result.metric:
            continue
        score = result.score
        if score is None:
            score = 1 if result.passed else 0
        scores_by_metric[result.metric].append(score)
    return {name: round(sum(scores) / len(scores), 6) for name, scores in scores_by_metric.items()}


class Facts(NamedTuple):
    """Holds all that a measured record adds to a tally, except for its usage.

    The store keeps these as a JSON array, so the order of the fields must not change.
    """

    values: dict[str, float]
    """The sample's value of each metric that applies to it."""
    errors: list[str]
    """The group of every error, over all attempts."""
    error_types: dict[str, int]
    """How many of those errors are of each type."""
    surviving: list[str]
    """The group of every error that was still there after the last correction."""


def facts_of(record: Record) -> Facts:
    """Reduces a measured record to its metrics and its errors."""
    errors_by_attempt = _errors_by_attempt(record)
    errors: list[AnswerError] = []
    for attempt_errors in errors_by_attempt:
        errors.extend(attempt_errors)
    turns = record.self_correction.by_turn
    was_corrected = bool(turns) and len(turns[-1]) > 1
    surviving = errors_by_attempt[-1] if was_corrected else []
    return Facts(
        values=sample_metrics(record),
        errors=[error_group(error) for error in errors],
        error_types=_error_types(record, errors_by_attempt),
        surviving=[error_group(error) for error in surviving],
    )


def _error_types(record: Record, errors_by_attempt: list[list[AnswerError]]) -> dict[str, int]:
    """Counts errors by type. Another program's errors are bare messages, with the counts beside."""
    correctness = record.auto_eval.correctness
    if not any(errors_by_attempt) and not (
        correctness and any(vars(correctness.error_types).values())
    ):
        return {}
    final_errors = errors_by_attempt[-1] if errors_by_attempt else []
    stated: Counter[str] = Counter()
    if correctness and all(error.keyword == "other" for error in final_errors):
        stated += Counter(correctness.error_types.model_dump())  # adding drops the zeros

    counts: Counter[str] = Counter()
    for errors in errors_by_attempt:
        is_final = errors is final_errors or (bool(errors) and errors == final_errors)
        counts += stated if stated and is_final else count_error_types(errors)
    return counts


def _errors_by_attempt(record: Record) -> list[list[AnswerError]]:
    history = record.self_correction.history
    if history:
        return [attempt.validation_result.errors for attempt in history]
    # An application that ran its own loop has given us only its final answer.
    correctness = record.auto_eval.correctness
    if correctness:
        return [correctness.validation_errors]
    return []


def usage_of(record: Record) -> dict[str, float]:
    """Reads a record's usage by the names in `USAGE_SUMS`. What nobody reported is absent."""
    loop = record.self_correction
    corrections = [attempt for attempts in loop.by_turn for attempt in attempts[1:]]
    usage: dict[str, float] = {}
    if loop.total_tokens is not None:
        usage["tokens"] = loop.total_tokens
        usage["extra_tokens"] = sum(attempt.tokens or 0 for attempt in corrections)
    if loop.total_cost is not None:
        usage["cost"] = loop.total_cost
        usage["extra_cost"] = sum(attempt.cost or 0 for attempt in corrections)
    usage["time"] = loop.total_time
    usage["extra_time"] = sum(attempt.duration or 0 for attempt in corrections)
    return usage


@dataclass
class Tally:
    """Holds the running totals from which the statistics of a group of cases are worked out."""

    cases: int = 0
    """How many cases have a measured sample."""
    samples: int = 0
    """How many samples were measured."""
    errored: int = 0
    """How many samples could not be measured."""
    values: dict[str, dict[float, float]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(float))
    )
    """For each metric, the weight of each value. The samples of one case together weigh 1."""
    sums: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """The usage by the names in `USAGE_SUMS`. A key is absent while nobody has reported it."""
    errors: Counter[str] = field(default_factory=Counter)
    error_types: Counter[str] = field(default_factory=Counter)
    surviving: Counter[str] = field(default_factory=Counter)
    invalid_at_first: int = 0
    """How many samples needed a correction."""
    rescued_cases: int = 0
    """How many cases have a sample that a correction made valid."""
    rescued_by_attempt: Counter[int] = field(default_factory=Counter)
    """How many samples a correction made valid, by the number of the attempt that did it."""

    def add_case(self, records: Sequence[Record]) -> None:
        """Adds the samples of one case. Every case weighs the same, however many it has."""
        for record in records:
            self.add_usage(usage_of(record))

        measured = [facts_of(record) for record in records if record.error is None]
        self.errored += len(records) - len(measured)
        if not measured:
            return
        self.cases += 1
        if any(facts.values.get(CORRECTION_SUCCESS.name) for facts in measured):
            self.rescued_cases += 1
        for facts in measured:
            self.add_facts(facts, count=1, weight=1 / len(measured))

    def add_usage(self, usage: Mapping[str, float]) -> None:
        """Adds tokens, cost and time, by the names in `USAGE_SUMS`."""
        for name, amount in usage.items():
            self.sums[name] += amount

    def add_facts(self, facts: Facts, count: int, weight: float) -> None:
        """Adds `count` samples that have the same facts, and that together have this weight."""
        self.samples += count
        for name, value in facts.values.items():
            self.values[name][value] += weight
        for error in facts.errors:
            self.errors[error] += count
        for error_type, number in facts.error_types.items():
            self.error_types[error_type] += number * count
        for error in facts.surviving:
            self.surviving[error] += count

        # Only a sample that needed a correction has this metric.
        rescued = facts.values.get(CORRECTION_SUCCESS.name)
        if rescued is not None:
            self.invalid_at_first += count
        if rescued:
            last_attempt = int(facts.values[ATTEMPTS.name])
            self.rescued_by_attempt[last_attempt] += count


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
