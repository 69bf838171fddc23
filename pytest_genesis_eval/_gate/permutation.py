"""Runs one permutation test over several metrics. numpy loads only when this module does."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Rows = list[list[float]]
"""A row is one sample of a case, with a value for every metric."""
_Array = NDArray[np.float64]

_SEED = 20261225
_CELLS_AT_ONCE = 2_000_000
_ROUNDING_ERROR = 1e-9


def drop_p_values(cases: Sequence[tuple[Rows, Rows]], alpha: float) -> list[float]:
    """Returns the p-value of each metric's drop, given every case's old and new samples.

    A metric's p-value is how often shuffling old and new within each case makes any of the
    metrics look as bad as this one does.
    """
    rounds = max(2000, round(100 / alpha))
    random = np.random.default_rng(_SEED)
    first_old_rows, _ = cases[0]
    metrics = len(first_old_rows[0])

    # A metric's total adds up, over the cases, how far the new mean lies from the case's mean.
    observed_totals = np.zeros(metrics)
    shuffled_totals = np.zeros((rounds, metrics))
    variances = np.zeros(metrics)
    for (olds, news), group in sorted(_by_sample_counts(cases).items()):
        values = np.array(group, dtype=float)  # by case, sample and metric
        values -= values.mean(axis=1, keepdims=True)
        observed_totals += values[:, olds:].mean(axis=1).sum(axis=0)
        variances += (values**2).mean(axis=1).sum(axis=0) * olds / (news * (olds + news - 1))
        _add_shuffles(shuffled_totals, values, news, random)

    varies = variances > 1e-18
    if not varies.any():
        return [1.0] * metrics
    # In standard deviations, rates and scores can be compared with each other.
    deviations = np.sqrt(np.where(varies, variances, 1))
    observed = observed_totals / deviations
    worst_by_round = (shuffled_totals / deviations)[:, varies].min(axis=1)
    rounds_as_bad = (worst_by_round[:, None] <= observed + _ROUNDING_ERROR).sum(axis=0)
    # What was observed counts as one more round, so that no p-value is 0.
    p_values = np.where(varies, (rounds_as_bad + 1) / (rounds + 1), 1.0)
    return [float(p_value) for p_value in p_values]


def _by_sample_counts(cases: Sequence[tuple[Rows, Rows]]) -> dict[tuple[int, int], list[Rows]]:
    """Groups the cases by their numbers of old and new samples. Each has its old rows first."""
    # Sorted, so that the order of cases and samples cannot change the result.
    ordered = sorted((sorted(old), sorted(new)) for old, new in cases)
    groups = defaultdict(list)
    for old, new in ordered:
        groups[len(old), len(new)].append(old + new)
    return groups


def _add_shuffles(totals: _Array, values: _Array, news: int, random: np.random.Generator) -> None:
    """Adds to each round's totals the mean of `news` samples of each case, picked at random."""
    rounds, metrics = totals.shape
    cases, samples, _ = values.shape
    weights = np.array([0] * (samples - news) + [1 / news] * news)
    # A large suite is shuffled in batches, which bounds the memory.
    batch_size = max(1, _CELLS_AT_ONCE // (rounds * samples))
    for start in range(0, cases, batch_size):
        batch = values[start : start + batch_size]
        picks = random.permuted(np.broadcast_to(weights, (rounds, len(batch), samples)), axis=2)
        totals += picks.reshape(rounds, -1) @ batch.reshape(-1, metrics)
