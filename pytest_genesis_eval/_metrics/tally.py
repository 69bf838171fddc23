"""Running totals over records, in memory that does not grow with their number."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from .._formats.record import AnswerError, Record
from .._scoring.correctness import count_error_types

N = TypeVar("N", int, float)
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
    loop, correctness = record.self_correction, record.auto_eval.correctness
    if record.passed is not None:
        values["passRate"] = int(record.passed)
    if correctness:
        values["validRate"] = int(correctness.schema_valid)
        values["firstShotCorrectness"] = int(not loop.history[0].schema_errors)
    if not loop.history[0].success and (correctness or loop.attempts > 1):
        values["correctionSuccessRate"] = int(loop.final_success)
    values["averageAttempts"] = loop.attempts
    values |= {name: s for name, s in record.auto_eval.scores().items() if s is not None}
    values["time"] = loop.total_time
    named = defaultdict(list)
    for verdict in record.assertions:
        if verdict.metric:
            named[verdict.metric].append(verdict.passed if verdict.score is None else verdict.score)
    values |= {name: round(sum(scores) / len(scores), 6) for name, scores in named.items()}
    return values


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
        measured = [record for record in records if record.error is None]
        self.cases += bool(measured)
        self.samples += len(measured)
        self.errored += len(records) - len(measured)
        for record in records:
            self._add_usage(record)
        rescued = False
        for record in measured:
            values = sample_metrics(record)
            for name, value in values.items():
                self.values[name][value] += 1 / len(measured)
            self._add_errors(record, values.get("correctionSuccessRate"))
            rescued |= values.get("correctionSuccessRate") == 1
        self.rescued_cases += rescued

    def _add_usage(self, record: Record) -> None:
        for index, attempt in enumerate(record.self_correction.history):
            usage = (("tokens", attempt.tokens), ("cost", attempt.cost), ("time", attempt.duration))
            for name, amount in usage:
                if amount is not None:
                    self.sums[name] += amount
                    self.sums[f"extra {name}"] += amount if index else 0

    def _add_errors(self, record: Record, corrected: float | None) -> None:
        history = record.self_correction.history
        for attempt in history:
            if errors := attempt.validation_result.errors:
                self.errors.update(map(error_group, errors))
                self.error_types.update(count_error_types(errors))
        self.invalid_at_first += corrected is not None
        if corrected:
            self.rescued_by_attempt[len(history)] += 1
        elif len(history) > 1:
            self.surviving.update(map(error_group, history[-1].validation_result.errors))
