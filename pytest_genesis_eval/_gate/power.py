"""Estimates how large a drop in pass rate the suite test could have missed."""

import math
from collections import Counter
from collections.abc import Sequence

from .pairs import Pair

_Z_POWER = 0.84  # found four times in five


def could_miss(pairs: Sequence[Pair], blocks_at: float, samples: int = 0) -> float | None:
    """Returns the drop in pass rate, spread over all cases, that is found four times in five.

    A drop counts as found where its p-value is at most `blocks_at`. With `samples`, it is as if
    each fresh case had so many new ones.
    """
    from statistics import NormalDist

    # The estimate needs only these counts of a case, so cases that share them are taken once.
    shapes = Counter(
        (sum(sample.passed for sample in pair.old), len(pair.old), samples or len(pair.fresh))
        for pair in pairs
        if pair.fresh
    )
    if not shapes:
        return None
    critical = NormalDist().inv_cdf(1 - blocks_at / 2)  # the metrics count as about two tests
    if pairs[0].is_row:
        return _could_miss_in_rows(pairs, critical + _Z_POWER)
    for percent in range(1, 101):
        drop = 0.0
        sampling_variance = 0.0
        shuffling_variance = 0.0
        # Sorted, so that the order of the cases cannot change how the sums are rounded.
        for shape, cases in sorted(shapes.items()):
            own_drop, sampling, shuffling = _effect_of_loss(*shape, percent / 100)
            drop += cases * own_drop
            sampling_variance += cases * sampling
            shuffling_variance += cases * shuffling
        if drop > critical * shuffling_variance**0.5 + _Z_POWER * sampling_variance**0.5:
            break
    return round(drop / shapes.total(), 4)


def _could_miss_in_rows(pairs: Sequence[Pair], deviations: float) -> float:
    """Finds the share of rows whose loss, on top of those that moved, is so many deviations."""
    gains = [pair.gain for pair in pairs if pair.fresh]
    moved = math.fsum(gain**2 for gain in gains)
    # This solves lost = deviations * sqrt(moved + lost).
    lost = deviations * (deviations + math.sqrt(deviations**2 + 4 * moved)) / 2
    return round(min(lost / len(gains), 1), 4)


def _effect_of_loss(
    passes: int, olds: int, news: int, lost_share: float
) -> tuple[float, float, float]:
    """Returns the drop in the pass rate of a case that loses this share of its old `passes`.

    With it come the drop's variance from run to run, and among the permutation test's shuffles.
    """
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
    return drop, sampling, shuffling
