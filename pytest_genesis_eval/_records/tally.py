"""Running totals over records, in memory that does not grow with their number."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from .._checks.correctness import count_error_types
from .._checks.results import AnswerError
from .metrics import METRICS
from .record import Record

N = TypeVar("N", int, float)
USAGE_SUMS = ("tokens", "cost", "time", "extra_tokens", "extra_cost", "extra_time")
_INDEX = re.compile(r"\[\d+\]")


def known_sum(values: Iterable[N | None]) -> N | None:
    """None, not 0, when nobody reported anything."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def error_group(error: AnswerError) -> str:
    return error.rule if error.path == "$" else f"{_INDEX.sub('[*]', error.path)} {error.rule}"


def sample_metrics(record: Record) -> dict[str, float]:
    """What one measured sample adds to each mean. A metric that does not apply is absent."""
    values: dict[str, float] = {}
    for metric in METRICS.values():
        if metric.of_sample is None or metric.summary == "total":
            continue
        value = metric.of_sample(record)
        if value is not None:
            values[metric.name] = value
    named = defaultdict(list)
    for verdict in record.assertions:
        if verdict.metric:
            named[verdict.metric].append(verdict.passed if verdict.score is None else verdict.score)
    values |= {name: round(sum(scores) / len(scores), 6) for name, scores in named.items()}
    return values


class Facts(NamedTuple):
    """All that a measured record adds to a tally, but for its usage."""

    values: dict[str, float]
    errors: list[str]
    error_types: dict[str, int]
    surviving: list[str]


def facts_of(record: Record) -> Facts:
    by_attempt = [attempt.validation_result.errors for attempt in record.self_correction.history]
    if not by_attempt and record.auto_eval.correctness:
        by_attempt = [record.auto_eval.correctness.validation_errors]
    errors = [error for own in by_attempt for error in own]
    surviving = by_attempt[-1] if len(by_attempt) > 1 else []
    types = count_error_types(errors) if errors else {}
    return Facts(
        sample_metrics(record), [*map(error_group, errors)], types, [*map(error_group, surviving)]
    )


def usage_of(record: Record) -> dict[str, float]:
    """By the names in USAGE_SUMS; absent where nobody reported it."""
    loop, later = record.self_correction, record.self_correction.history[1:]
    usage: dict[str, float] = {}
    for name, total, extra in (
        ("tokens", loop.total_tokens, [attempt.tokens for attempt in later]),
        ("cost", loop.total_cost, [attempt.cost for attempt in later]),
        ("time", loop.total_time, [attempt.duration for attempt in later]),
    ):
        if total is not None:
            usage |= {name: total, f"extra_{name}": sum(amount or 0 for amount in extra)}
    return usage


@dataclass
class Tally:
    cases: int = 0
    samples: int = 0
    errored: int = 0
    values: dict[str, dict[float, float]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(float))
    )
    """For each metric, the weight of each value."""
    sums: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """Usage; a key is absent while nobody has reported it."""
    errors: Counter[str] = field(default_factory=Counter)
    error_types: Counter[str] = field(default_factory=Counter)
    surviving: Counter[str] = field(default_factory=Counter)
    invalid_at_first: int = 0
    rescued_cases: int = 0
    rescued_by_attempt: Counter[int] = field(default_factory=Counter)

    def add_case(self, records: Sequence[Record]) -> None:
        """Every case weighs the same, however many samples it has."""
        measured = [facts_of(record) for record in records if record.error is None]
        self.cases += bool(measured)
        self.errored += len(records) - len(measured)
        self.rescued_cases += any(f.values.get("correctionSuccessRate") for f in measured)
        for record in records:
            self.add_usage(usage_of(record))
        for facts in measured:
            self.add_facts(facts, 1, 1 / len(measured))

    def add_usage(self, usage: Mapping[str, float]) -> None:
        for name, amount in usage.items():
            self.sums[name] += amount

    def add_facts(self, facts: Facts, count: int, weight: float) -> None:
        """For `count` equal samples, which together have this weight."""
        self.samples += count
        for name, value in facts.values.items():
            self.values[name][value] += weight
        for error in facts.errors:
            self.errors[error] += count
        for name, number in facts.error_types.items():
            self.error_types[name] += number * count
        for error in facts.surviving:
            self.surviving[error] += count
        if (corrected := facts.values.get("correctionSuccessRate")) is not None:
            self.invalid_at_first += count
            if corrected:
                self.rescued_by_attempt[int(facts.values["averageAttempts"])] += count
