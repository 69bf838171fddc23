"""A pair holds one case's samples on both sides of a comparison."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._records.labels import is_same_label
from .._records.metrics import PASS_RATE
from .baseline import Sample
from .samples import twin_of


class Replay(NamedTuple):
    """One reply was scored twice: when the baseline was drawn, and in this run."""

    old: Sample
    new: Sample


class Sides(NamedTuple):
    """One metric has these values in one case's old and new samples."""

    old: list[float]
    new: list[float]


@dataclass
class Pair:
    """Holds one case's old samples, and its new ones by whether they replay the old."""

    old: list[Sample]
    fresh: list[Sample]
    """These new samples have replies of their own, so they differ from the old ones by chance."""
    replays: list[Replay]
    """These new samples have the baseline's replies, so they have no noise."""
    label: str | None = None
    """In a classifier, this is the case's true label."""

    @classmethod
    def of(
        cls,
        old: list[Sample],
        new: Sequence[Sample],
        *,
        is_same: bool = True,
        label: str | None = None,
        in_any_case: bool = False,
    ) -> "Pair":
        """Pairs a case's samples. `is_same` says that it asks now what it asked then.

        `in_any_case` says that the label's check overlooks capitals.
        """
        if label is not None:
            old = [_respelt(sample, label, in_any_case) for sample in old]
            new = [_respelt(sample, label, in_any_case) for sample in new]
        pair = cls(old, fresh=[], replays=[], label=label)
        for sample in new:
            twin = twin_of(sample, old)
            if twin is not None:
                pair.replays.append(Replay(twin, sample))
            elif is_same:  # Fresh answers to a changed case say nothing about the prompt.
                pair.fresh.append(sample)
        return pair

    @property
    def is_compared(self) -> bool:
        """Some new sample can be set against the old ones."""
        return bool(self.fresh or self.replays)

    @property
    def compared(self) -> tuple[list[Sample], list[Sample]]:
        """These are the old samples and the fresh ones, or without any the replays' two sides."""
        return (self.old, self.fresh) if self.fresh else self._replayed

    @property
    def _replayed(self) -> tuple[list[Sample], list[Sample]]:
        return [replay.old for replay in self.replays], [replay.new for replay in self.replays]

    def sides(self, name: str) -> Sides | None:
        """Returns a metric's values in the compared samples, or None unless all have one."""
        return _sides_of(*self.compared, name)

    def replayed_sides(self, name: str) -> Sides | None:
        """Returns a metric's values in the replays alone."""
        return _sides_of(*self._replayed, name)


def _respelt(sample: Sample, label: str, in_any_case: bool) -> Sample:
    """A right answer is stored as the label was spelt then, and must still count as right."""
    given = sample.label
    if given is None or given == label or not is_same_label(given, label, in_any_case=in_any_case):
        return sample
    return sample.model_copy(update={"label": label})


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
