"""Keeps running totals over records, in memory that does not grow with their number."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._checks.correctness import count_error_types
from .._checks.results import AnswerError
from .metrics import ATTEMPTS, CORRECTION_SUCCESS, METRICS
from .record import Record

USAGE_SUMS = ("tokens", "cost", "time", "extra_tokens", "extra_cost", "extra_time")
"""The amounts that are added up. An `extra_` one counts only the attempts after the first.

The store has a column of each name.
"""

_ARRAY_INDEX = re.compile(r"\[\d+\]")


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
