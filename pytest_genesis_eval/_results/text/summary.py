"""Sums up a suite's results in about 25 lines, with a classifier's scores by label."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..._gate.result import Decision
from ..._records.labels import OTHER_ANSWER, Confusion, Labels, LabelScore
from ..._records.metrics import (
    COST,
    FIRST_SHOT,
    INTENT,
    MACRO_F1,
    MEAN_TIME,
    METRICS,
    PASS_RATE,
    RATES,
    SCORES,
    TOKENS,
    metric_named,
    metric_text,
    named_metrics,
)
from ..._records.statistics import CorrectionGain, ErrorCount, Statistics
from ..._util.jsondata import shorten
from ..advice import misses
from ..artifact import Calls, SuiteResult
from .failure import datasets_summary
from .parts import Line, ReportPart, Table, plural

_CATEGORIES_SHOWN = 6
_CATEGORY_COLUMNS = (PASS_RATE.name, FIRST_SHOT.name, INTENT.name)
_ERRORS_SHOWN = 3
# For each excuse, or else outcome, these words follow the number of one failed case and of several.
_KINDS_OF_FAILURE = {
    "failed": ("blocks the merge", "block the merge"),
    "known-failure": ("known failure, as in the baseline", "known failures, as in the baseline"),
    "flaky": ("flaky case, taken for noise", "flaky cases, taken for noise"),
    "row": ("row, judged with the others", "rows, judged with the others"),
    "marked": ("marked xfail",) * 2,
    "update": ("excused while the baseline is drawn",) * 2,
    "variants": ("excused while variants are compared",) * 2,
    "error": ("could not be judged",) * 2,
}
_LABELS_SHOWN = 10
_CONFUSIONS_SHOWN = 3
_WIDEST_MATRIX = 100
_NARROWEST_COLUMN = 5
_GAP = 2


def title(suite: SuiteResult) -> str:
    """Names a suite, its variant and its model, for the heading of its report."""
    if suite.variant:
        return f"genesis: {suite.path} [{suite.variant}] on {suite.model}"
    return f"genesis: {suite.path} on {suite.model}"


def summary(suite: SuiteResult) -> Iterator[ReportPart]:
    """Reports a suite's counts, metrics, weak spots and usage, leaving out what it has none of."""
    yield _counts_line(suite)
    failed = failed_cases_text(case.gate for case in suite.cases if case.status == "failed")
    if failed:
        yield Line(failed)
    yield from datasets_summary(suite.cases)
    if suite.measured_cases:
        yield _rates_and_targets(suite)
        yield _means_line(suite.metrics)
        categories = _categories_table(suite.by_category)
        if categories.rows:
            yield categories
    if suite.labels:
        yield from labels_summary(suite.labels)
    if suite.top_errors:
        yield _errors_table(suite.top_errors)
    if suite.correction.invalid_at_first:
        yield _correction_line(suite.correction)
    for warning in (*suite.warnings, *_unseen_requests(suite)):
        yield Line(f"Warning: {warning}", "warning")
    for advice in suite.advice:
        yield Line(f"Advice: {advice}", "warning")
    yield _usage_line("Calls", suite.calls, suite.metrics[TOKENS.name], suite.metrics[COST.name])
    judge = suite.judge
    if judge:
        yield _usage_line("Judge's calls", judge.calls, judge.total_tokens, judge.cost)


def _unseen_requests(suite: SuiteResult) -> Iterator[str]:
    """Names the cases in which an application's requests to its model were not all seen."""
    findings = {"none": "No request to a model was seen", "some": "Only some requests were seen"}
    for seen, finding in findings.items():
        names = [
            case.shown_as
            for case in suite.cases
            if any(
                attempt.requests_seen == seen
                for sample in case.samples
                for attempt in sample.self_correction.history
            )
        ]
        if names:
            yield (
                f"{finding} in {shorten(', '.join(names), 200)}. "
                "Any others were live, and are neither recorded nor counted."
            )


def metrics_table(
    metrics: Mapping[str, float | None],
    intervals: Mapping[str, Sequence[float]],
    targets: Mapping[str, float],
) -> Table:
    """Shows each metric that has a value, with its interval and its target where it has them."""
    rows = []
    for name, value in metrics.items():
        if value is None:
            continue
        value_text = metric_text(name, value)
        interval_text = ""
        interval = intervals.get(name)
        if interval:
            low, high = interval
            interval_text = f"{low:.0%} to {high:.0%}"
        target_text = ""
        if name in targets:
            target_text = _target_text(name, value, targets[name])
        rows.append([name, value_text, interval_text, target_text])
    return Table(["metric", "value", "95% interval", "target"], rows)


def _target_text(name: str, value: float, target: float) -> str:
    relation = ">" if metric_named(name).higher_is_better else "<="
    outcome = "MISSED (advice only, blocks nothing)" if misses(name, value, target) else "met"
    return f"{relation} {metric_text(name, target)} {outcome}"


def _counts_line(suite: SuiteResult) -> Line:
    counts = suite.counts
    text = (
        f"{plural(counts.cases, 'case')}: {counts.passed} passed, {counts.failed} failed, "
        f"{counts.errored} errored, {counts.skipped} skipped"
    )
    if suite.measured_samples > suite.measured_cases:
        text += f" ({suite.measured_samples} samples)"
    return Line(text)


def failed_cases_text(decisions: Iterable[Decision]) -> str | None:
    """Counts the failed cases by what the gate made of them, unless it has excused none."""
    counts: Counter[str] = Counter(decision.excuse or decision.outcome for decision in decisions)
    unexcused = counts.keys() & {"failed", "error"}
    if unexcused == counts.keys():
        return None
    parts = [
        f"{counts[kind]:,} {of_one if counts[kind] == 1 else of_several}"
        for kind, (of_one, of_several) in _KINDS_OF_FAILURE.items()
        if counts[kind]
    ]
    text = f"Failed cases: {'; '.join(parts)}."
    return text if unexcused else f"{text} pytest counts these as xfailed."


def _rates_and_targets(suite: SuiteResult) -> Table:
    """Shows every rate, and then the other metrics that have a target."""
    targets = suite.targets.model_dump(exclude_none=True)
    metrics = {name: suite.metrics.get(name) for name in (*RATES, *targets)}
    table = metrics_table(metrics, suite.intervals, targets)
    if suite.counts.errored:
        _say_what_was_measured(table, suite)
    return table


def _say_what_was_measured(table: Table, suite: SuiteResult) -> None:
    """Gives each rate's base, since it leaves out the cases that errored."""
    measured = suite.measured_cases
    errored = f"{suite.counts.errored:,} errored"
    for row in table.rows:
        name, value = row[0], suite.metrics.get(row[0])
        if name == PASS_RATE.name and value is not None:
            row[1] = f"{round(value * measured, 1):,g} of {measured:,} measured, {errored}"
        elif name in suite.intervals:
            row[1] += f" of those measured, {errored}"


def _means_line(metrics: Mapping[str, float | None]) -> Line:
    """Shows every mean that is not a rate: the scores, the assertions' metrics, then the rest."""
    names = [*SCORES, *named_metrics(metrics)]
    for metric in METRICS.values():
        if metric.summary == "mean" and metric.name not in (*RATES, *SCORES):
            names.append(metric.name)

    means = []
    for name in names:
        value = metrics.get(name)
        if value is not None:
            means.append(f"{name} {metric_text(name, value)}")
    return Line(f"Means: {', '.join(means)}")


def _categories_table(categories: Mapping[str, Statistics]) -> Table:
    """Shows the categories that have the lowest pass rates."""
    measured = {name: stats for name, stats in categories.items() if stats.measured_cases}
    columns = []
    for column in _CATEGORY_COLUMNS:
        if any(stats.metrics[column] is not None for stats in measured.values()):
            columns.append(column)

    weakest_first = sorted(measured, key=lambda name: measured[name].metrics[PASS_RATE.name] or 0)
    rows = []
    for name in weakest_first[:_CATEGORIES_SHOWN]:
        stats = measured[name]
        values = [metric_text(column, stats.metrics[column]) for column in columns]
        rows.append([shorten(name, 40), str(stats.measured_cases), *values])

    heading = "category"
    if len(rows) < len(measured):
        heading = f"weakest of {len(measured)} categories"
    return Table([heading, "cases", *columns], rows)


def _errors_table(errors: Sequence[ErrorCount]) -> Table:
    rows = [[str(item.count), shorten(item.error, 100)] for item in errors[:_ERRORS_SHOWN]]
    return Table(["times", "top errors, over all attempts"], rows)


def _correction_line(gain: CorrectionGain) -> Line:
    prices = []
    if gain.tokens_per_rescue is not None:
        prices.append(f"{metric_text(TOKENS.name, gain.tokens_per_rescue)} tokens")
    if gain.time_per_rescue is not None:
        prices.append(metric_text(MEAN_TIME.name, gain.time_per_rescue))
    if gain.cost_per_rescue is not None:
        prices.append(metric_text(COST.name, gain.cost_per_rescue))

    text = f"Correction rescued {gain.rescued} of {plural(gain.invalid_at_first, 'invalid answer')}"
    if prices:
        text += f", for {' and '.join(prices)} a rescue"
    return Line(f"{text}.")


def _usage_line(label: str, calls: Calls, tokens: float | None, cost: float | None) -> Line:
    tokens_text = "unknown" if tokens is None else metric_text(TOKENS.name, tokens)
    cost_text = "unknown" if cost is None else metric_text(COST.name, cost)
    return Line(
        f"{label}: {calls.live:,} live, {calls.replayed:,} replayed. "
        f"Tokens: {tokens_text}. Cost: {cost_text}."
    )


def labels_summary(labels: Labels) -> Iterator[ReportPart]:
    """Shows the scores, and then the confusion matrix or, where that is too wide, its worst."""
    yield _scores_table(labels.by_label)
    if labels.macro_f1 is not None:
        yield Line(f"{MACRO_F1.name}: {_share(labels.macro_f1)}")
    if not labels.confusions:
        return
    matrix = _matrix_table(labels.matrix)
    if matrix.rows and _width(matrix) <= _WIDEST_MATRIX:
        yield matrix
        if any("." in count for row in matrix.rows for count in row[1:]):
            yield Line("A case whose samples gave several answers is split among them.")
    else:
        yield _confusions_line(labels.confusions)


def _share(value: float | None) -> str:
    return metric_text(MACRO_F1.name, value)


def _scores_table(scores: Mapping[str, LabelScore]) -> Table:
    """Shows the labels that have the lowest recall."""
    weakest_first = sorted(scores, key=lambda label: scores[label].recall)
    rows = []
    for label in weakest_first[:_LABELS_SHOWN]:
        score = scores[label]
        shares = [_share(value) for value in (score.precision, score.recall, score.f1)]
        rows.append([shorten(label, 40), f"{score.cases:g}", *shares])

    heading = "label"
    if len(rows) < len(scores):
        heading = f"weakest of {len(scores)} labels"
    return Table([heading, "cases", "precision", "recall", "f1"], rows)


def _matrix_table(matrix: Mapping[str, Mapping[str, float]]) -> Table:
    if len(matrix) > _LABELS_SHOWN:
        return Table([], [])
    answers = list(matrix)
    if any(OTHER_ANSWER in counts for counts in matrix.values()):
        answers.append(OTHER_ANSWER)
    rows = []
    for label, counts in matrix.items():
        rows.append([label, *(f"{round(counts.get(answer, 0), 1):g}" for answer in answers)])
    return Table(["true label / answer", *answers], rows)


def _width(table: Table) -> int:
    columns = zip(table.headers, *table.rows, strict=True)
    return sum(max(_NARROWEST_COLUMN, *map(len, column)) + _GAP for column in columns)


def _confusions_line(confusions: Sequence[Confusion]) -> Line:
    commonest = [
        f"{confusion.expected} as {confusion.answered} ({confusion.cases:g})"
        for confusion in confusions[:_CONFUSIONS_SHOWN]
    ]
    return Line(f"Confused: {'; '.join(commonest)}")
