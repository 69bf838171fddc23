"""Compares a run's samples with a baseline's, case by case, and says what got worse."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .._records.metrics import (
    MACRO_F1,
    PASS_RATE,
    TIME,
    USAGE,
    metric_named,
    metric_text,
    tested_metrics,
)
from .._records.statistics import Z_95, mean, nearest_rank
from .._suite.gate_settings import GateSettings
from .pairs import LabelComparison, Pair, Sides, average
from .power import could_miss
from .result import Blocker, Comparison, Level, MetricChange

if TYPE_CHECKING:
    from .permutation import Drops, Rows

_ROUNDING_ERROR = 1e-9
_SHARE_OF_ALPHA_FOR_A_GAIN = 0.1


def compare(
    pairs: Sequence[Pair], settings: GateSettings, shown: Sequence[str] = USAGE
) -> Comparison:
    """Runs the suite test on cases of one kind. The `shown` metrics are only reported."""
    pairs = [pair for pair in pairs if pair.fresh or pair.replays]
    fresh_pairs = [pair for pair in pairs if pair.fresh]
    in_baseline: set[str] = set()
    for pair in pairs:
        in_baseline.update(pair.old[0].metrics)

    tested = _changes(pairs, tested_metrics(in_baseline))
    labels = LabelComparison(pairs)
    drops = _test(fresh_pairs, list(tested), labels, settings)
    if drops is not None:
        _add_p_values(drops, list(tested.values()), labels)
    if labels.macro_f1 is not None:
        tested.setdefault(MACRO_F1.name, labels.macro_f1)

    # The other half of alpha goes to the decisions on single cases.
    blocks_at = settings.alpha / 2
    return Comparison(
        cases=len(pairs),
        fresh_cases=len(fresh_pairs),
        is_of_rows=any(pair.is_row for pair in pairs),
        metrics=tested | _changes(pairs, shown),
        labels=labels.by_label,
        blocks_at=blocks_at,
        weighted_p=drops.weighted_p if drops else None,
        could_miss=could_miss(fresh_pairs, blocks_at),
    )


def tested_changes(comparison: Comparison) -> Iterator[tuple[str, MetricChange]]:
    """Yields each metric and each label's score that has a p-value, under its name in messages."""
    named = list(comparison.metrics.items())
    for label, scores in comparison.labels.items():
        named += [(f"{score} of {label}", change) for score, change in scores.items()]
    for name, change in named:
        if change.p is not None:
            yield name, change


def level_of(comparison: Comparison, name: str) -> Level | None:
    """Returns where a metric or a label's score now stands, given its name in messages."""
    change = (comparison.metrics | dict(tested_changes(comparison))).get(name)
    if change is None:
        return None
    low, high = change.interval
    return Level(value=change.now, floor=change.now - (high - low) / 2 - _ROUNDING_ERROR)


def worsenings(
    pairs: Sequence[Pair], comparisons: Sequence[Comparison], settings: GateSettings
) -> Iterator[Blocker]:
    """Yields a blocker for each metric that really fell, and each that rose more than it may."""
    for comparison in comparisons:
        kind = [pair for pair in pairs if pair.is_row == comparison.is_of_rows]
        for blocker in real_drops(kind, comparison, settings):
            blocker.is_of_rows = comparison.is_of_rows
            if len(comparisons) > 1:
                among = "the rows" if comparison.is_of_rows else "the cases that are judged alone"
                blocker.reason += f", among {among}"
            yield blocker
    if any(comparison.cases for comparison in comparisons):
        yield from _increases(pairs, settings)


def real_gain(pairs: Sequence[Pair], settings: GateSettings) -> MetricChange | None:
    """Returns the change of the pass rate in the fresh cases, if it rose far beyond chance."""
    fresh = [pair for pair in pairs if pair.fresh]
    change = _change(fresh, PASS_RATE.name)
    if change is None or change.change <= 0:
        return None
    from .permutation import find_drops

    cases: list[tuple[Rows, Rows]] = [
        ([[-one.passed] for one in pair.old], [[-one.passed] for one in pair.fresh])
        for pair in fresh
    ]
    [change.p] = find_drops(cases, settings.alpha, whole=fresh[0].is_row).p_values
    return change if change.p <= _SHARE_OF_ALPHA_FOR_A_GAIN * settings.alpha else None


def _changes(pairs: Sequence[Pair], names: Sequence[str]) -> dict[str, MetricChange]:
    changes = {}
    for name in names:
        change = _change(pairs, name)
        if change is not None:
            changes[name] = change
    return changes


def _variance_of_change(sides: Sides) -> float:
    """Estimates how much the difference between the two sides' means varies by chance."""
    both = sides.old + sides.new
    centre = average(both)
    variance = math.fsum((value - centre) ** 2 for value in both) / (len(both) - 1)
    return variance * (1 / len(sides.old) + 1 / len(sides.new))


def _change(pairs: Sequence[Pair], name: str) -> MetricChange | None:
    """Returns how a metric's mean moved, or None if no case has the metric on both sides."""
    old_means = []
    new_means = []
    variances = []
    for pair in pairs:
        sides = pair.sides(name)
        if sides is None:
            continue
        old_means.append(average(sides.old))
        new_means.append(average(sides.new))
        if pair.fresh:
            # A row differs between equal prompts, however sure each of them is.
            as_row = (new_means[-1] - old_means[-1]) ** 2
            variances.append(as_row if pair.is_row else _variance_of_change(sides))
    if not old_means:
        return None

    before = average(old_means)
    now = average(new_means)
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


def _tested_sides(pair: Pair, name: str, tolerance: float) -> Sides:
    """Returns a metric's values for the permutation test, with the tolerated drop made good."""
    sides = pair.sides(name)
    if sides is None:
        # The test needs every metric in every case. One that never varies adds nothing to it.
        return Sides([tolerance] * len(pair.old), [tolerance] * len(pair.fresh))
    return Sides(sides.old, [value + tolerance for value in sides.new])


def _rows(columns: Sequence[list[float]]) -> "Rows":
    """Turns a list of values for each metric into a list of values for each sample."""
    return [list(row) for row in zip(*columns, strict=True)]


def _test(
    fresh_pairs: Sequence[Pair], names: list[str], labels: LabelComparison, settings: GateSettings
) -> "Drops | None":
    """Runs the permutation test, or returns None if no sample is any worse."""
    cases = []
    anything_dropped = False
    for pair in fresh_pairs:
        columns = [_tested_sides(pair, name, settings.tolerance.get(name, 0)) for name in names]
        if any(min(sides.new) < max(sides.old) for sides in columns):
            anything_dropped = True
        if labels.by_label:
            columns += map(Sides, labels.columns(pair, pair.old), labels.columns(pair, pair.fresh))
        # No shuffle can change a case whose samples are all alike.
        if any(len({*sides.old, *sides.new}) > 1 for sides in columns):
            old_rows = _rows([sides.old for sides in columns])
            new_rows = _rows([sides.new for sides in columns])
            cases.append((old_rows, new_rows))
    # Another wrong answer lowers a label's precision, though the sample fails as it did before.
    if not cases or not (anything_dropped or labels.by_label):
        return None
    from .permutation import find_drops

    totals = labels.totals(settings) if labels.by_label else None
    return find_drops(cases, settings.alpha, totals, whole=fresh_pairs[0].is_row)


def _add_p_values(drops: "Drops", metrics: list[MetricChange], labels: LabelComparison) -> None:
    """Gives every change its p-value, and the labels' changes their intervals."""
    scores = list(labels.changes_in_test_order())
    for change, p_value in zip([*metrics, *scores], drops.p_values, strict=True):
        change.p = round(p_value, 6)
    for change, deviation in zip(scores, drops.deviations[len(metrics) :], strict=True):
        low = max(change.change - Z_95 * deviation, -1)
        high = min(change.change + Z_95 * deviation, 1)
        change.interval = (round(low, 6), round(high, 6))


def _from_to(name: str, old: float, new: float) -> str:
    return f"from {metric_text(name, old)} to {metric_text(name, new)}"


def real_drops(
    pairs: Sequence[Pair], comparison: Comparison, settings: GateSettings
) -> Iterator[Blocker]:
    """Yields the metrics that fell by more than chance, or that fell on the very same replies."""
    proven = set()
    for name, change in tested_changes(comparison):
        if (change.p or 0) <= (comparison.blocks_at or 0) and change.change < 0:
            proven.add(name)
            unit_of = name if name in comparison.metrics else PASS_RATE.name
            reason = f"fell {_from_to(unit_of, change.baseline, change.now)} (p = {change.p:.2g})"
            yield Blocker(kind="metric", name=name, reason=reason)

    for name in tested_metrics(comparison.metrics):
        replayed = [sides for pair in pairs if (sides := pair.replayed_sides(name))]
        if name in proven or not replayed:
            continue
        old = average([average(sides.old) for sides in replayed])
        new = average([average(sides.new) for sides in replayed])
        if old - new > settings.tolerance.get(name, 0) + _ROUNDING_ERROR:
            from_to = _from_to(name, old, new)
            reason = f"fell {from_to} on the same replies: a schema, a check or other code changed"
            yield Blocker(kind="metric", name=name, reason=reason)


def _increases(pairs: Sequence[Pair], settings: GateSettings) -> Iterator[Blocker]:
    """Yields the metrics that `gate.max_increase` does not hold for."""
    for name, share in settings.max_increase.items():
        name_in_samples = TIME.name if metric_named(name).summary == "time" else name
        known = [sides for pair in pairs if (sides := pair.sides(name_in_samples))]
        old = _usage(name, [sides.old for sides in known])
        new = _usage(name, [sides.new for sides in known])
        if old is None or new is None:
            reason = "is unknown here or in the baseline, so gate.max_increase cannot hold"
            yield Blocker(kind="limit", name=name, reason=reason)
        elif new > old * (1 + share) * (1 + _ROUNDING_ERROR):
            reason = (
                f"rose {_from_to(name, old, new)} a sample; gate.max_increase allows {share:.0%}"
            )
            yield Blocker(kind="limit", name=name, reason=reason)


def _usage(name: str, values_by_case: Sequence[Sequence[float]]) -> float | None:
    """Returns a sample's usage or time, with every case weighing the same."""
    weights: dict[float, float] = {}
    for values in values_by_case:
        for value in values:
            weights[value] = weights.get(value, 0) + 1 / len(values)
    percentile = metric_named(name).percentile
    return (
        mean(weights, digits=12) if percentile is None else nearest_rank(weights, percentile / 100)
    )
