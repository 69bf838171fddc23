"""A pair holds one case's samples on both sides of a comparison, for its metrics and labels."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from .._records.labels import LABEL_SCORES, Labelled, LabelReader, label_scores
from .._records.metrics import MACRO_F1, PASS_RATE
from .._suite.gate_settings import GateSettings
from .baseline import Sample
from .result import MetricChange

if TYPE_CHECKING:
    from .permutation import LabelTotals

_NO_LABEL = -1


class Sides(NamedTuple):
    """One metric has these values in one case's old and new samples."""

    old: list[float]
    new: list[float]


@dataclass(frozen=True)
class Pair:
    """Holds one case's old samples, and its new ones by whether they replay the old."""

    old: Sequence[Sample]
    fresh: Sequence[Sample]
    """These new samples have replies of their own, so they differ from the old ones by chance."""
    replays: Sequence[tuple[Sample, Sample]] = ()
    """Each is an old sample and a new one with the same replies, so they have no noise."""
    label: str | None = None
    """In a classifier, this is the case's true label."""
    is_row: bool = False
    """It is judged together with other cases, so it counts once, however many samples it has."""

    @property
    def gain(self) -> float:
        """Its share of passes rose by this much."""
        old, new = self.compared
        return average([one.passed for one in new]) - average([one.passed for one in old])

    @property
    def even_gain(self) -> float:
        """The same over equally many old and new samples, so that chance wins as it loses."""
        both = zip(*self.compared, strict=False)
        return average([new.passed - old.passed for old, new in both])

    @property
    def compared(self) -> tuple[Sequence[Sample], Sequence[Sample]]:
        """These are the old samples and the fresh ones, or without any the replays' two sides."""
        return (self.old, self.fresh) if self.fresh else self._replayed

    @property
    def _replayed(self) -> tuple[list[Sample], list[Sample]]:
        return [old for old, _ in self.replays], [new for _, new in self.replays]

    def sides(self, name: str) -> Sides | None:
        """Returns a metric's values in the compared samples, or None unless all have one."""
        return _sides_of(*self.compared, name)

    def replayed_sides(self, name: str) -> Sides | None:
        """Returns a metric's values in the replays alone."""
        return _sides_of(*self._replayed, name)


def _values(samples: Sequence[Sample], name: str) -> list[float] | None:
    if name == PASS_RATE.name:
        return [sample.passed for sample in samples]
    found = [sample.metrics[name] for sample in samples if name in sample.metrics]
    return found if len(found) == len(samples) else None


def _sides_of(olds: Sequence[Sample], news: Sequence[Sample], name: str) -> Sides | None:
    old = _values(olds, name) if olds else None
    if not old:
        return None
    new = _values(news, name)
    return Sides(old, new) if new else None


def average(values: Sequence[float]) -> float:
    """Returns the mean, summed so that the order of the values cannot change it."""
    return math.fsum(values) / len(values)


def _is_labelled(pair: Pair) -> bool:
    old, new = pair.compared
    return pair.label is not None and all(sample.label is not None for sample in (*old, *new))


def _change(old: float | None, new: float | None) -> MetricChange:
    """Describes a change, as yet without noise. A label that is never given has no precision."""
    change = round((new or 0) - (old or 0), 9)
    return MetricChange(baseline=old or 0, now=new or 0, change=change, interval=(change, change))


class LabelComparison:
    """Holds how the scores moved, over the cases that have an answered label on both sides."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._pairs = [pair for pair in pairs if _is_labelled(pair)]
        labels = sorted({pair.label or "" for pair in self._pairs})
        self._reader = LabelReader(labels)
        self._number_of = {label: number for number, label in enumerate(labels)}
        self.macro_f1: MetricChange | None = None
        self.by_label: dict[str, dict[str, MetricChange]] = {}

        old = label_scores([_labelled(pair, pair.compared[0]) for pair in self._pairs])
        new = label_scores([_labelled(pair, pair.compared[1]) for pair in self._pairs])
        if old is None or new is None:
            return
        self.macro_f1 = _change(old.macro_f1, new.macro_f1)
        for label in labels:
            then = old.by_label[label].model_dump()
            now = new.by_label[label].model_dump()
            self.by_label[label] = {name: _change(then[name], now[name]) for name in LABEL_SCORES}

    def changes_in_test_order(self) -> Iterator[MetricChange]:
        """Yields every score's change, in the order of the permutation test's figures."""
        if self.macro_f1 is not None:
            yield self.macro_f1
        for name in LABEL_SCORES:
            for changes in self.by_label.values():
                yield changes[name]

    def columns(self, pair: Pair, samples: Sequence[Sample]) -> list[list[float]]:
        """Returns the numbers of the true label and of the answers, for the permutation test."""
        if not _is_labelled(pair):
            return [[_NO_LABEL] * len(samples), [_NO_LABEL] * len(samples)]
        label = pair.label or ""
        answers = [self._reader.counted_as(sample.label or "", label) for sample in samples]
        return [
            [self._number_of[label]] * len(samples),
            [self._number_of.get(answer, _NO_LABEL) for answer in answers],
        ]

    def totals(self, settings: GateSettings) -> "LabelTotals":
        """Returns the totals by label from which a shuffle moves each side."""
        from .permutation import LabelTotals

        cases = [0.0 for _ in self._number_of]
        right = defaultdict(list)
        answered = defaultdict(list)
        for pair in self._pairs:
            old, new = pair.compared
            truths, answers = self.columns(pair, [*old, *new])
            cases[int(truths[0])] += 1
            weights = [1 / len(answers)] * len(answers)
            if pair.is_row:
                weights = [0.5 / len(old)] * len(old) + [0.5 / len(new)] * len(new)
            for answer, weight in zip(answers, weights, strict=True):
                answered[answer].append(weight)
                if answer == truths[0]:
                    right[answer].append(weight)

        # Whoever accepts a drop in the pass rate accepts it in the labels that make it up.
        usual = settings.tolerance.get(PASS_RATE.name, 0)
        numbers = range(len(cases))
        return LabelTotals(
            cases=cases,
            right=[math.fsum(right[number]) for number in numbers],
            answered=[math.fsum(answered[number]) for number in numbers],
            tolerances=[settings.tolerance.get(n, usual) for n in (MACRO_F1.name, *LABEL_SCORES)],
        )


def _labelled(pair: Pair, samples: Sequence[Sample]) -> Labelled:
    return Labelled(pair.label or "", [sample.label or "" for sample in samples])
