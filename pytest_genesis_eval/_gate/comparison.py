"""Compares a run's samples with a baseline's, case by case."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._records.metrics import SCORES, USAGE, metric_text, tested_metrics
from .._records.statistics import Z_95, mean, nearest_rank
from .._suite.gate_settings import GateSettings
from .baseline import BaselineCase, Sample
from .result import Blocker, Comparison, MetricChange
from .samples import twin_of

_Z_POWER = 0.84  # found four times in five


@dataclass
class Pair:
    """One case on both sides."""

    old: list[Sample]
    fresh: list[Sample]
    fixed: list[tuple[Sample, Sample]]
    """Replays of the baseline's replies, each after the sample that it replays."""

    @classmethod
    def of(cls, old: BaselineCase, fingerprint: str, samples: Sequence[Sample]) -> "Pair":
        twins = [(twin_of(sample, old), sample) for sample in samples]
        # Fresh answers to a changed case say nothing about the prompt.
        fresh = [new for twin, new in twins if twin is None and old.fingerprint == fingerprint]
        return cls(old.samples, fresh, [(twin, new) for twin, new in twins if twin])


def _values(samples: Sequence[Sample], name: str) -> list[float] | None:
    """None unless every sample has the metric."""
    if name == "passRate":
        return [sample.passed for sample in samples]
    found = [sample.metrics[name] for sample in samples if name in sample.metrics]
    return found if len(found) == len(samples) else None


def _average(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def _sides(pair: Pair, name: str) -> tuple[list[float], list[float]] | None:
    olds = pair.old if pair.fresh else [old for old, _ in pair.fixed]
    news = pair.fresh or [new for _, new in pair.fixed]
    old, new = _values(olds, name), _values(news, name)
    return (old, new) if old and new else None


def _change(pairs: Sequence[Pair], name: str) -> MetricChange | None:
    olds, news, variances = [], [], []
    for pair in pairs:
        if sides := _sides(pair, name):
            old, new = sides
            olds.append(_average(old))
            news.append(_average(new))
            if pair.fresh:
                centre = _average(both := old + new)
                spread = math.fsum((value - centre) ** 2 for value in both) / (len(both) - 1)
                variances.append(spread * (1 / len(old) + 1 / len(new)))
    if not olds:
        return None
    change, margin = _average(news) - _average(olds), Z_95 * math.fsum(variances) ** 0.5 / len(olds)
    most = 100 if name in SCORES else 1 if name in tested_metrics([name]) else math.inf
    return MetricChange(
        baseline=round(_average(olds), 9),
        now=round(_average(news), 9),
        change=round(change, 9),
        interval=(round(max(change - margin, -most), 9), round(min(change + margin, most), 9)),
    )


def _p_values(pairs: Sequence[Pair], names: list[str], settings: GateSettings) -> dict[str, float]:
    cases, dropped = [], False
    for pair in pairs:
        if not pair.fresh:
            continue
        old_columns, new_columns, varies = [], [], False
        for name in names:
            allowed = settings.tolerance.get(name, 0)
            old, new = _sides(pair, name) or ([allowed] * len(pair.old), [0] * len(pair.fresh))
            new = [value + allowed for value in new]
            varies |= len({*old, *new}) > 1
            dropped |= min(new) < max(old)
            old_columns.append(old)
            new_columns.append(new)
        if varies:
            old_rows, new_rows = (
                [list(r) for r in zip(*c, strict=True)] for c in (old_columns, new_columns)
            )
            cases.append((old_rows, new_rows))
    if not dropped:
        return {}
    from .permutation import drop_p_values

    return dict(zip(names, drop_p_values(cases, settings.alpha), strict=True))


def _could_miss(pairs: Sequence[Pair], alpha: float) -> float | None:
    """The drop in pass rate, spread over all cases, that is found four times in five."""
    from statistics import NormalDist

    shapes = Counter(
        (sum(s.passed for s in p.old), len(p.old), len(p.fresh)) for p in pairs if p.fresh
    )
    if not shapes:
        return None
    critical = NormalDist().inv_cdf(1 - alpha / 4)  # the metrics count as about two tests
    for percent in range(1, 101):
        drop = shuffling = sampling = 0.0
        for (passes, olds, news), cases in shapes.items():
            before = passes / olds
            after = before * (1 - percent / 100)
            # Few samples understate a case's variance by this factor.
            old_noise = before * (1 - before) * olds / max(olds - 1, 1)
            new_noise = (
                old_noise * after / before + after * (before - after) / before if passes else 0
            )
            noise = old_noise / olds + new_noise / news
            within = (olds - 1) * old_noise + (news - 1) * new_noise
            inverse = 1 / olds + 1 / news
            drop += cases * (before - after)
            sampling += cases * noise
            shuffling += (
                cases * (within * inverse + noise + (before - after) ** 2) / (olds + news - 1)
            )
        if drop > critical * shuffling**0.5 + _Z_POWER * sampling**0.5:
            break
    return round(drop / shapes.total(), 4)


def compare(
    pairs: Sequence[Pair], settings: GateSettings, shown: Sequence[str] = USAGE
) -> Comparison:
    pairs = [pair for pair in pairs if pair.fresh or pair.fixed]
    known = {name for pair in pairs for name in pair.old[0].metrics}
    names = tested_metrics(known)
    changes = {n: change for n in (*names, *shown) if (change := _change(pairs, n))}
    for name, p in _p_values(pairs, [name for name in names if name in changes], settings).items():
        changes[name].p = round(p, 6)
    return Comparison(
        cases=len(pairs),
        fresh_cases=sum(bool(pair.fresh) for pair in pairs),
        metrics=changes,
        could_miss=_could_miss(pairs, settings.alpha),
    )


def _fixed_change(pairs: Sequence[Pair], name: str) -> tuple[float, float] | None:
    """The means, then and now, over the samples whose replies are the baseline's own."""
    sides = [both for pair in pairs if (both := _sides(Pair([], [], pair.fixed), name))]
    if not sides:
        return None
    return _average([_average(old) for old, _ in sides]), _average(
        [_average(new) for _, new in sides]
    )


def _usage(pairs: Sequence[Pair], name: str) -> tuple[float, float] | None:
    """A sample's usage then and now, with every case weighing the same."""
    timed = name in ("meanTime", "p50", "p90", "p99")
    weights: tuple[dict[float, float], dict[float, float]] = ({}, {})
    for pair in pairs:
        for side, values in zip(
            weights, _sides(pair, "time" if timed else name) or (), strict=False
        ):
            for value in values:
                side[value] = side.get(value, 0) + 1 / len(values)
    percentile = timed and name != "meanTime"
    old, new = (
        nearest_rank(w, int(name[1:]) / 100) if percentile else mean(w, 12) for w in weights
    )
    return None if old is None or new is None else (old, new)


def _from_to(name: str, old: float, new: float) -> str:
    return f"from {metric_text(name, old)} to {metric_text(name, new)}"


def worsenings(
    pairs: Sequence[Pair], comparison: Comparison, settings: GateSettings
) -> Iterator[Blocker]:
    for name in tested_metrics(comparison.metrics):
        change, fixed = comparison.metrics.get(name), _fixed_change(pairs, name)
        if change and change.p is not None and change.p <= settings.alpha / 2:
            reason = f"fell {_from_to(name, change.baseline, change.now)} (p = {change.p:.2g})"
            yield Blocker(kind="metric", name=name, reason=reason)
        elif fixed and fixed[0] - fixed[1] > settings.tolerance.get(name, 0) + 1e-9:
            reason = f"fell {_from_to(name, *fixed)} on the same replies: a schema or check changed"
            yield Blocker(kind="metric", name=name, reason=reason)
    for name, share in settings.max_increase.items() if comparison.cases else ():
        if (usage := _usage(pairs, name)) is None:
            reason = "is unknown here or in the baseline, so gate.max_increase cannot hold"
            yield Blocker(kind="limit", name=name, reason=reason)
        elif usage[1] > usage[0] * (1 + share) * (1 + 1e-9):
            reason = f"rose {_from_to(name, *usage)} a sample; gate.max_increase allows {share:.0%}"
            yield Blocker(kind="limit", name=name, reason=reason)
