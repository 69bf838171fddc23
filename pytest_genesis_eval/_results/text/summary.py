"""A suite's results in about 25 lines."""

from collections.abc import Iterator, Mapping, Sequence

from ..._records.metrics import RATES, SCORES, metric_text, named_metrics
from ..._records.statistics import Statistics
from ..._util.jsondata import shorten
from ..advice import CEILINGS, misses
from ..artifact import Calls, Labels, SuiteResult
from .parts import Line, ReportPart, Table, plural

_CATEGORIES_SHOWN = 6
_LABELS_SHOWN = 10


def _counts(suite: SuiteResult) -> Line:
    counts = suite.counts
    text = (
        f"{plural(counts.cases, 'case')}: {counts.passed} passed, {counts.failed} failed, "
        f"{counts.errored} errored, {counts.skipped} skipped"
    )
    if suite.measured_samples > suite.measured_cases:
        text += f" ({suite.measured_samples} samples)"
    return Line(text)


def metrics_table(
    metrics: Mapping[str, float | None],
    intervals: Mapping[str, Sequence[float]],
    targets: Mapping[str, float],
    errored: int,
) -> Table:
    rows = []
    for name, value in metrics.items():
        if value is None:
            continue
        interval, target = intervals.get(name), ""
        if name in targets:
            target = f"{'<=' if name in CEILINGS else '>'} {metric_text(name, targets[name])}"
            target += " MISSED" if misses(name, value, targets[name]) else " met"
        unmeasured = f" ({errored} errored)" if interval and errored else ""
        bounds = f"{interval[0]:.0%} to {interval[1]:.0%}" if interval else ""
        rows.append([name, metric_text(name, value) + unmeasured, bounds, target])
    return Table(["metric", "value", "95% interval", "target"], rows)


def _metrics(suite: SuiteResult) -> Table:
    targets = suite.targets.model_dump(exclude_none=True)
    metrics = {n: suite.metrics[n] for n in (*RATES, *CEILINGS) if n in RATES or n in targets}
    return metrics_table(metrics, suite.intervals, targets, suite.counts.errored)


def _categories(categories: dict[str, Statistics]) -> Table:
    measured = {name: stats for name, stats in categories.items() if stats.measured_cases}
    weakest = sorted(measured, key=lambda name: measured[name].metrics["passRate"] or 0)
    columns = [
        column
        for column in ("passRate", "firstShotCorrectness", "intentMatch")
        if any(stats.metrics[column] is not None for stats in measured.values())
    ]
    rows = [
        [shorten(name, 40), str(measured[name].measured_cases)]
        + [metric_text(column, measured[name].metrics[column]) for column in columns]
        for name in weakest[:_CATEGORIES_SHOWN]
    ]
    title = "category" if len(rows) == len(measured) else f"weakest of {len(measured)} categories"
    return Table([title, "cases", *columns], rows)


def _labels(labels: Labels) -> Iterator[ReportPart]:
    weakest = sorted(labels.by_label.items(), key=lambda pair: pair[1].recall)[:_LABELS_SHOWN]
    rows = [
        [
            shorten(name, 40),
            f"{s.cases:g}",
            *(metric_text("passRate", r) for r in (s.precision, s.recall)),
        ]
        for name, s in weakest
    ]
    total = len(labels.by_label)
    yield Table(
        [
            "label" if total == len(rows) else f"weakest of {total} labels",
            "cases",
            "precision",
            "recall",
        ],
        rows,
    )
    if confusions := labels.confusions[:3]:
        yield Line(
            "Confused: "
            + "; ".join(f"{c.expected} as {c.answered} ({c.cases:g})" for c in confusions)
        )


def _correction(suite: SuiteResult) -> Line:
    gain = suite.correction
    text = f"Correction rescued {gain.rescued} of {plural(gain.invalid_at_first, 'invalid answer')}"
    each = [
        metric_text(name, value) + unit
        for name, value, unit in (
            ("totalTokens", gain.tokens_per_rescue, " tokens"),
            ("meanTime", gain.time_per_rescue, ""),
            ("cost", gain.cost_per_rescue, ""),
        )
        if value is not None
    ]
    return Line(f"{text}, for {' and '.join(each)} a rescue." if each else f"{text}.")


def _usage(title: str, calls: Calls, tokens: float | None, cost: float | None) -> Line:
    return Line(
        f"{title}: {calls.live:,} live, {calls.replayed:,} replayed. "
        f"Tokens: {'unknown' if tokens is None else metric_text('totalTokens', tokens)}. "
        f"Cost: {'unknown' if cost is None else metric_text('cost', cost)}."
    )


def title(suite: SuiteResult) -> str:
    return f"genesis: {suite.path}{f' [{suite.variant}]' if suite.variant else ''} on {suite.model}"


def summary(suite: SuiteResult) -> Iterator[ReportPart]:
    yield _counts(suite)
    if suite.measured_cases:
        yield _metrics(suite)
        means = [
            (n, suite.metrics[n])
            for n in (*SCORES, *named_metrics(suite.metrics), "averageAttempts")
        ]
        yield Line(
            "Means: " + ", ".join(f"{n} {metric_text(n, v)}" for n, v in means if v is not None)
        )
        if (categories := _categories(suite.by_category)).rows:
            yield categories
    if suite.labels:
        yield from _labels(suite.labels)
    if suite.top_errors:
        rows = [[str(item.count), shorten(item.error, 100)] for item in suite.top_errors[:3]]
        yield Table(["times", "top errors, over all attempts"], rows)
    if suite.correction.invalid_at_first:
        yield _correction(suite)
    yield from (Line(f"Advice: {line}", "warning") for line in suite.advice)
    yield _usage("Calls", suite.calls, suite.metrics["totalTokens"], suite.metrics["cost"])
    if judge := suite.judge:
        yield _usage("Judge's calls", judge.calls, judge.total_tokens, judge.cost)
