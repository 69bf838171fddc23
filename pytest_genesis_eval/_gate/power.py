"""Estimates how large a drop in pass rate the suite test could have missed."""

from collections import Counter
from typing import NamedTuple

_Z_POWER = 0.84  # found four times in five


class CaseShape(NamedTuple):
    """The estimate needs only these counts of a case, so cases that share them are taken once."""

    old_passes: int
    old_samples: int
    new_samples: int


class _Effect(NamedTuple):
    """A worse prompt would have this effect on one case's pass rate."""

    drop: float
    sampling_variance: float
    """The measured drop varies this much from run to run."""
    shuffling_variance: float
    """The drop varies this much among the permutation test's shuffles."""


def could_miss(shapes: Counter[CaseShape], blocks_at: float) -> float | None:
    """Returns the drop in pass rate, spread over all cases, that is found four times in five.

    A drop counts as found where its p-value is at most `blocks_at`.
    """
    from statistics import NormalDist

    if not shapes:
        return None
    critical = NormalDist().inv_cdf(1 - blocks_at / 2)  # the metrics count as about two tests
    for percent in range(1, 101):
        drop = 0.0
        sampling_variance = 0.0
        shuffling_variance = 0.0
        # Sorted, so that the order of the cases cannot change how the sums are rounded.
        for shape, cases in sorted(shapes.items()):
            effect = _effect_of_loss(shape, percent / 100)
            drop += cases * effect.drop
            sampling_variance += cases * effect.sampling_variance
            shuffling_variance += cases * effect.shuffling_variance
        if drop > critical * shuffling_variance**0.5 + _Z_POWER * sampling_variance**0.5:
            break
    return round(drop / shapes.total(), 4)


def _effect_of_loss(shape: CaseShape, lost_share: float) -> _Effect:
    """Works out what happens to a case that loses this share of its passes."""
    passes, olds, news = shape
    before = passes / olds
    after = before * (1 - lost_share)
    drop = before - after

    # Few samples understate a case's variance, by the factor that is put back here.
    old_variance = before * (1 - before) * olds / max(olds - 1, 1)
    new_variance = 0.0
    if passes:
        new_variance = old_variance * after / before + after * drop / before

    sampling = old_variance / olds + new_variance / news
    within_sides = (olds - 1) * old_variance + (news - 1) * new_variance
    shuffling = (within_sides * (1 / olds + 1 / news) + sampling + drop**2) / (olds + news - 1)
    return _Effect(drop, sampling, shuffling)
