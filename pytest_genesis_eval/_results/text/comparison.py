"""Reports how the metrics moved, and how far the suite test went to find out."""

from collections.abc import Iterator

from ..._gate.comparison import tested_changes
from ..._gate.result import Comparison, MetricChange
from ..._records.metrics import PASS_RATE, TIME, USAGE, metric_text
from ..._util.jsondata import shorten
from ..artifact import SuiteResult
from .parts import Line, ReportPart, Table, plural

_LABEL_SCORES_SHOWN = 5


def comparison_blocks(
    comparison: Comparison, sides: tuple[str, str] = ("baseline", "now")
) -> Iterator[ReportPart]:
    """Reports how each metric changed. `sides` are the headings of the old and the new values."""
    if not comparison.cases:
        yield Line("No case is the same on both sides, so no metric was compared.", "warning")
        return
    any_changed = any(metric.change for metric in comparison.metrics.values())
    if not comparison.fresh_cases and not any_changed:
        yield Line("The replies are the baseline's own in every compared case, and score the same.")
        return

    rows = [_metric_row(name, change) for name, change in comparison.metrics.items()]
    rows += _rows_of_fallen_labels(comparison)
    yield Table(["compared", *sides, "change", "95% interval"], rows)
    if comparison.could_miss:
        points = max(comparison.could_miss * 100, 1)
        yield Line(
            f"A drop in pass rate of up to about {points:.0f} points could have been missed."
        )


def _metric_row(name: str, change: MetricChange) -> list[str]:
    heading = name
    if name in USAGE or name == TIME.name:
        heading = f"{name} a sample"  # Elsewhere these are totals.
    return _row(heading, name, change)


def _rows_of_fallen_labels(comparison: Comparison) -> list[list[str]]:
    """Shows the labels' precisions and recalls that fell most."""
    fallen = []
    for label, scores in comparison.labels.items():
        for score in ("precision", "recall"):
            if scores[score].change < 0:
                fallen.append((f"{score} of {shorten(label, 40)}", scores[score]))
    fallen.sort(key=lambda named: named[1].change)
    return [_row(name, PASS_RATE.name, change) for name, change in fallen[:_LABEL_SCORES_SHOWN]]


def _row(heading: str, unit_of: str, change: MetricChange) -> list[str]:
    low, high = (metric_text(unit_of, end, signed=True) for end in change.interval)
    return [
        heading,
        metric_text(unit_of, change.baseline),
        metric_text(unit_of, change.now),
        metric_text(unit_of, change.change, signed=True),
        f"{low} to {high}",
    ]


def unproven_lines(comparison: Comparison) -> Iterator[Line]:
    """Explains each interval that lies wholly below zero, though its drop does not block."""
    if comparison.blocks_at is None:
        return
    unproven = [
        f"{name} (p = {change.p:.2g})"
        for name, change in tested_changes(comparison)
        if change.interval[1] < 0 and (change.p or 0) > comparison.blocks_at
    ]
    if unproven:
        yield Line(
            f"The interval is below zero for {', '.join(unproven[:_LABEL_SCORES_SHOWN])}, and yet "
            "the drop is unproven. An interval is a rough estimate for one metric alone. The gate "
            "goes by p, which allows for all the metrics tested, and it blocks at "
            f"p <= {comparison.blocks_at:g}."
        )


def looks_lines(suite: SuiteResult, comparison: Comparison) -> Iterator[Line]:
    """Says whether the gate drew more samples because it was in doubt, or would have liked to."""
    first = max((len(case.samples) for case in suite.cases), default=0)
    samples = comparison.samples or first
    if comparison.fresh_cases and samples > first:
        yield Line(
            f"The first samples looked worse, so the gate compared {samples} of each case. "
            f"The figures below count only {plural(first, 'sample')} of each."
        )
    if suite.failed_draw:
        yield Line(suite.failed_draw.message, "bad")
    elif comparison.wanted_more:
        because = f" ({suite.no_more_samples.rstrip('.')})" if suite.no_more_samples else ""
        yield Line(
            f"The gate was in doubt and could draw no more samples{because}, so this last look "
            f"used all of the alpha that was left: it blocks at p <= {comparison.blocks_at:g}.",
            "warning",
        )
