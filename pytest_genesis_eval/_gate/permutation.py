"""One permutation test over several metrics. numpy loads only when this module does."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

Rows = list[list[float]]
"""One case's samples, each with a value for every metric."""

_SEED = 20261225
_CELLS_AT_ONCE = 2_000_000


def drop_p_values(cases: Sequence[tuple[Rows, Rows]], alpha: float) -> list[float]:
    """For each metric: how often shuffling old and new within each case makes any look as bad."""
    by_shape = defaultdict(list)
    # Sorted, so that the order of cases and samples cannot change the verdict.
    for old, new in sorted((sorted(old), sorted(new)) for old, new in cases):
        by_shape[len(old), len(new)].append(old + new)
    rounds = max(2000, round(100 / alpha))
    random = np.random.default_rng(_SEED)
    metrics = len(cases[0][0][0])
    observed, variance, shuffled = np.zeros(metrics), np.zeros(metrics), np.zeros((rounds, metrics))
    for (olds, news), rows in sorted(by_shape.items()):
        values = np.array(rows, dtype=float)
        values -= values.mean(axis=1, keepdims=True)
        size = olds + news
        observed += values[:, olds:].mean(axis=1).sum(axis=0)
        variance += (values**2).mean(axis=1).sum(axis=0) * olds / (news * (size - 1))
        weights = np.array([0] * olds + [1 / news] * news)
        step = max(1, _CELLS_AT_ONCE // (rounds * size))
        for start in range(0, len(values), step):
            part = values[start : start + step]
            picks = random.permuted(np.broadcast_to(weights, (rounds, len(part), size)), axis=2)
            shuffled += picks.reshape(rounds, -1) @ part.reshape(-1, metrics)
    varies = variance > 1e-18
    if not varies.any():
        return [1.0] * metrics
    scale = np.sqrt(np.where(varies, variance, 1))
    worst = (shuffled / scale)[:, varies].min(axis=1)
    as_bad = (worst[:, None] <= observed / scale + 1e-9).sum(axis=0)
    return [float(p) for p in np.where(varies, (as_bad + 1) / (rounds + 1), 1.0)]
