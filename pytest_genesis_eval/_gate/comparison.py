"""Compares a run's samples with a baseline's, case by case, and says what got worse."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from .._records.metrics import PASS_RATE, TIME, USAGE, metric_named, metric_text, tested_metrics
from .._records.statistics import Z_95, mean, nearest_rank
from .._suite.gate_settings import GateSettings
from .baseline import BaselineCase, Sample
from .power import CaseShape, could_miss
from .result import Blocker, Comparison, MetricChange
from .samples import twin_of

if TYPE_CHECKING:
    from .permutation import Rows

_ROUNDING_ERROR = 1e-9


class Replay(NamedTuple):
    """One reply was scored twice: when the baseline was drawn, and in this run."""

    old: Sample
    new: Sample


@dataclass
class Pair:
    """A pair holds one case's samples on both sides of a comparison."""

    old: list[Sample]
    fresh: list[Sample]
    """These new samples have replies of their own, so they differ from the old ones by chance."""
    replays: list[Replay]
    """These new samples have the baseline's replies, so they have no noise."""

    @classmethod
    def of(cls, old: BaselineCase, fingerprint: str, samples: Sequence[Sample]) -> "Pair":
        """Pairs a case's entry in the baseline with the samples of the case as it is now."""
        pair = cls(old.samples, fresh=[], replays=[])
        for sample in samples:
            twin = twin_of(sample, old)
            if twin is not None:
                pair.replays.append(Replay(twin, sample))
            # Fresh answers to a changed case say nothing about the prompt.
            elif old.fingerprint == fingerprint:
                pair.fresh.append(sample)
        return pair


class _Sides(NamedTuple):
    """One metric has these values in one case's old and new samples."""

    old: list[float]
    new: list[float]


class _Shift(NamedTuple):
    """One metric went from this old figure to this new one, over all cases."""

    old: float
    new: float


def compare(
    pairs: Sequence[Pair], settings: GateSettings, shown: Sequence[str] = USAGE
) -> Comparison:
    """Runs the suite test on these cases. The `shown` metrics are reported too, but not tested."""
    pairs = [pair for pair in pairs if pair.fresh or pair.replays]
    fresh_pairs = [pair for pair in pairs if pair.fresh]
    in_baseline: set[str] = set()
    for pair in pairs:
        in_baseline.update(pair.old[0].metrics)
    tested = tested_metrics(in_baseline)

    changes = {}
    for name in (*tested, *shown):
        change = _change(pairs, name)
        if change is not None:
            changes[name] = change
    measured = [name for name in tested if name in changes]
    for name, p_value in _p_values(fresh_pairs, measured, settings).items():
        changes[name].p = round(p_value, 6)

    shapes = Counter(_shape(pair) for pair in fresh_pairs)
    return Comparison(
        cases=len(pairs),
        fresh_cases=len(fresh_pairs),
        metrics=changes,
        could_miss=could_miss(shapes, settings.alpha),
    )


def worsenings(
    pairs: Sequence[Pair], comparison: Comparison, settings: GateSettings
) -> Iterator[Blocker]:
    """Yields a blocker for each metric that really fell, and each that rose more than it may."""
    yield from _drops(pairs, comparison, settings)
    if comparison.cases:
        yield from _increases(pairs, settings)


def _values(samples: Sequence[Sample], name: str) -> list[float] | None:
    """Returns a metric's value in each sample, or None unless every sample has one."""
    if name == PASS_RATE.name:
        return [sample.passed for sample in samples]
    found = [sample.metrics[name] for sample in samples if name in sample.metrics]
    return found if len(found) == len(samples) else None


def _sides_of(olds: Sequence[Sample], news: Sequence[Sample], name: str) -> _Sides | None:
    old = _values(olds, name)
    new = _values(news, name)
    if not old or not new:
        return None
    return _Sides(old, new)


def _replayed_sides(pair: Pair, name: str) -> _Sides | None:
    if not pair.replays:
        return None
    olds = [replay.old for replay in pair.replays]
    news = [replay.new for replay in pair.replays]
    return _sides_of(olds, news, name)


def _sides(pair: Pair, name: str) -> _Sides | None:
    """Returns a metric's values from a case's fresh samples, or without any from its replays."""
    if pair.fresh:
        return _sides_of(pair.old, pair.fresh, name)
    return _replayed_sides(pair, name)


def _shape(pair: Pair) -> CaseShape:
    old_passes = sum(sample.passed for sample in pair.old)
    return CaseShape(old_passes, len(pair.old), len(pair.fresh))


def _average(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def _variance_of_change(sides: _Sides) -> float:
    """Estimates how much the difference between the two sides' means varies by chance."""
    both = sides.old + sides.new
    centre = _average(both)
    variance = math.fsum((value - centre) ** 2 for value in both) / (len(both) - 1)
    return variance * (1 / len(sides.old) + 1 / len(sides.new))


def _change(pairs: Sequence[Pair], name: str) -> MetricChange | None:
    """Returns how a metric's mean moved, or None if no case has the metric on both sides."""
    old_means = []
    new_means = []
    variances = []
    for pair in pairs:
        sides = _sides(pair, name)
        if sides is None:
            continue
        old_means.append(_average(sides.old))
        new_means.append(_average(sides.new))
        if pair.fresh:
            variances.append(_variance_of_change(sides))
    if not old_means:
        return None

    before = _average(old_means)
    now = _average(new_means)
    change = now - before
    margin = Z_95 * math.fsum(variances) ** 0.5 / len(old_means)
    largest_possible = metric_named(name).highest or math.inf
    low = max(change - margin, -largest_possible)
    high = min(change + margin, largest_possible)
    return MetricChange(
        baseline=round(before, 9),
        now=round(now, 9),
        change=round(change, 9),
        interval=(round(low, 9), round(high, 9)),
    )


def _tested_sides(pair: Pair, name: str, tolerance: float) -> _Sides:
    """Returns a metric's values for the permutation test, with the tolerated drop made good."""
    sides = _sides(pair, name)
    if sides is None:
        # The test needs every metric in every case. One that never varies adds nothing to it.
        return _Sides([tolerance] * len(pair.old), [tolerance] * len(pair.fresh))
    return _Sides(sides.old, [value + tolerance for value in sides.new])


def _rows(columns: Sequence[list[float]]) -> "Rows":
    """Turns a list of values for each metric into a list of values for each sample."""
    return [list(row) for row in zip(*columns, strict=True)]


def _p_values(
    fresh_pairs: Sequence[Pair], names: list[str], settings: GateSettings
) -> dict[str, float]:
    """Returns each metric's p-value for a drop, or none at all if no sample is any worse."""
    cases = []
    anything_dropped = False
    for pair in fresh_pairs:
        columns = [_tested_sides(pair, name, settings.tolerance.get(name, 0)) for name in names]
        # No shuffle can change a case whose samples are all alike.
        if all(len({*sides.old, *sides.new}) == 1 for sides in columns):
            continue
        if any(min(sides.new) < max(sides.old) for sides in columns):
            anything_dropped = True
        old_rows = _rows([sides.old for sides in columns])
        new_rows = _rows([sides.new for sides in columns])
        cases.append((old_rows, new_rows))
    if not anything_dropped:
        return {}
    from .permutation import drop_p_values

    return dict(zip(names, drop_p_values(cases, settings.alpha), strict=True))


def _from_to(name: str, old: float, new: float) -> str:
    return f"from {metric_text(name, old)} to {metric_text(name, new)}"


def _drops(
    pairs: Sequence[Pair], comparison: Comparison, settings: GateSettings
) -> Iterator[Blocker]:
    """Yields the metrics that fell by more than chance, or that fell on the very same replies."""
    # The other half of alpha goes to the decisions on single cases.
    suite_alpha = settings.alpha / 2
    for name in tested_metrics(comparison.metrics):
        change = comparison.metrics.get(name)
        if change is not None and change.p is not None and change.p <= suite_alpha:
            reason = f"fell {_from_to(name, change.baseline, change.now)} (p = {change.p:.2g})"
            yield Blocker(kind="metric", name=name, reason=reason)
            continue
        shift = _shift_on_replays(pairs, name)
        tolerance = settings.tolerance.get(name, 0)
        if shift is not None and shift.old - shift.new > tolerance + _ROUNDING_ERROR:
            from_to = _from_to(name, shift.old, shift.new)
            reason = f"fell {from_to} on the same replies: a schema or check changed"
            yield Blocker(kind="metric", name=name, reason=reason)


def _shift_on_replays(pairs: Sequence[Pair], name: str) -> _Shift | None:
    """Returns a metric's means over the samples whose replies are the baseline's own."""
    old_means = []
    new_means = []
    for pair in pairs:
        sides = _replayed_sides(pair, name)
        if sides is not None:
            old_means.append(_average(sides.old))
            new_means.append(_average(sides.new))
    if not old_means:
        return None
    return _Shift(_average(old_means), _average(new_means))


def _increases(pairs: Sequence[Pair], settings: GateSettings) -> Iterator[Blocker]:
    """Yields the metrics that `gate.max_increase` does not hold for."""
    for name, share in settings.max_increase.items():
        usage = _shift_in_usage(pairs, name)
        if usage is None:
            reason = "is unknown here or in the baseline, so gate.max_increase cannot hold"
            yield Blocker(kind="limit", name=name, reason=reason)
        elif usage.new > usage.old * (1 + share) * (1 + _ROUNDING_ERROR):
            from_to = _from_to(name, usage.old, usage.new)
            reason = f"rose {from_to} a sample; gate.max_increase allows {share:.0%}"
            yield Blocker(kind="limit", name=name, reason=reason)


def _shift_in_usage(pairs: Sequence[Pair], name: str) -> _Shift | None:
    """Returns a sample's usage or time, then and now, with every case weighing the same."""
    metric = metric_named(name)
    name_in_samples = TIME.name if metric.summary == "time" else name
    old_weights: dict[float, float] = {}
    new_weights: dict[float, float] = {}
    for pair in pairs:
        sides = _sides(pair, name_in_samples)
        if sides is not None:
            _add_case(old_weights, sides.old)
            _add_case(new_weights, sides.new)

    if metric.percentile is None:
        old = mean(old_weights, digits=12)
        new = mean(new_weights, digits=12)
    else:
        old = nearest_rank(old_weights, metric.percentile / 100)
        new = nearest_rank(new_weights, metric.percentile / 100)
    if old is None or new is None:
        return None
    return _Shift(old, new)


def _add_case(weights: dict[float, float], values: Sequence[float]) -> None:
    """Adds one case's values to the weight of each value, so that together they weigh 1."""
    for value in values:
        weights[value] = weights.get(value, 0) + 1 / len(values)
