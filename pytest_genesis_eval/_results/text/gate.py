"""Reports whether the merge is blocked, by what, and what changed."""

from collections.abc import Iterable, Iterator, Sequence

from ..._gate.result import Comparison, MetricChange
from ..._gate.run_info import CaseResult
from ..._gate.samples import answer_text
from ..._records.metrics import TIME, USAGE, metric_text
from ..._util.jsondata import parse
from ..artifact import SuiteResult
from .diff import short_diff
from .failure import failing_sample
from .next_steps import next_steps
from .parts import Code, Line, ReportPart, Table, one_line, plural

_LINES_LISTED = 10
_ACCEPTED_LISTED = 50
_CASES_EXPLAINED = 3
_DIFF_LINES_SHOWN = 4


def gate_summary(suite: SuiteResult, flags: Sequence[str] = ()) -> Iterator[ReportPart]:
    """Reports the gate's decision on a suite, the reasons for it and what to type next.

    `flags` are those that a rerun needs in order to be the same run.
    """
    gate = suite.gate
    basis = suite.basis
    yield verdict_line(suite)
    if gate.blocks:
        yield listed(block_lines(suite))

    # Where only a metric blocks, the cases that usually pass show what went wrong.
    slipped = _slipped_cases(suite) if gate.blocks else []
    changes = list(_changed_answers(slipped[:_CASES_EXPLAINED]))
    if changes:
        yield Line("What changed in their answers:")
        yield Code("\n".join(changes))
    if gate.suspicious:
        yield Line(f"A drop is suspicious but unproven: {', '.join(gate.suspicious)}.", "warning")

    blocking = [case for case in suite.cases if case.gate.outcome == "failed"]
    steps = next_steps(suite, blocking or slipped, flags)
    if steps:
        yield Line("Next:")
        yield Code("\n".join(steps))

    if basis.accepted:
        yield Line("Accepted:")
        yield listed(basis.accepted, _ACCEPTED_LISTED)
    if gate.improved:
        yield Line(f"Improved: {one_line(', '.join(gate.improved), 300)}")
    if basis.stale and gate.verdict in ("pass", "partial"):
        yield Line("The prompt or model is not the baseline's. Update it once this change stays.")
    if gate.comparison:
        yield from comparison_blocks(gate.comparison)


def verdict_line(suite: SuiteResult) -> Line:
    """Says in one line what the gate decided about a suite."""
    outcome = suite.gate.verdict
    if outcome == "fail":
        return Line(_fail_text(suite), "bad")
    if outcome == "incomplete":
        return Line(_incomplete_text(suite), "bad")
    if suite.basis.among_variants:
        return Line("Gate: no-baseline. A variant is gated only when it runs alone.", "warning")
    if outcome == "no-baseline":
        return Line("Gate: no-baseline. Nothing blocks, but nothing was compared.", "warning")
    if suite.basis.updating:
        return Line(f"Gate: {outcome}. This run draws the baseline.", "good")
    if outcome == "partial":
        selected = f"{suite.counts.cases} of {suite.suite_cases} cases"
        text = f"Gate: partial. Nothing blocks in {selected}; the suite test needs all."
        return Line(text, "warning")
    return Line("Gate: pass. The merge is not blocked.", "good")


def _fail_text(suite: SuiteResult) -> str:
    blockers = suite.gate.blocks
    cases = {blocker.name for blocker in blockers if blocker.kind in ("case", "lapsed")}
    metrics = {blocker.name for blocker in blockers if blocker.kind in ("metric", "limit")}
    causes = []
    if cases:
        causes.append(plural(len(cases), "case"))
    if metrics:
        causes.append(plural(len(metrics), "metric"))

    text = f"Gate: fail. The merge is blocked by {' and '.join(causes)}."
    if cases and suite.basis.baseline_cases is None:
        text += " With no baseline, every failure blocks."
    return text


def _incomplete_text(suite: SuiteResult) -> str:
    if suite.unreadable_files:
        cause = "A case file cannot be read"
    else:
        errored = [case for case in suite.cases if case.error is not None]
        cause = f"{plural(len(errored), 'case')} not measured"

    text = f"Gate: incomplete. {cause}, so this is no pass."
    if suite.basis.updating:
        text += " The baseline is unchanged."
    return text


def block_lines(suite: SuiteResult) -> list[str]:
    """Writes a line for each thing that blocks the merge.

    Failed cases come last: the other blockers are few, and nothing else shows them.
    """
    blockers = suite.gate.blocks
    lines = [f"{blocker.name}: {blocker.reason}" for blocker in blockers if blocker.kind != "case"]
    cases = {case.id: case for case in suite.cases}
    for blocker in blockers:
        if blocker.kind == "case":
            reason = blocker.reason or _first_failure(cases[blocker.name])
            lines.append(f"{blocker.name}: {reason}")
    return lines


def _first_failure(case: CaseResult) -> str:
    sample = failing_sample(case)
    if sample is None:
        return ""
    return one_line(sample.failures[0], 120)


def listed(lines: Sequence[str], most: int = _LINES_LISTED) -> Code:
    """Shows the first `most` lines, and says how many more there are."""
    shown = list(lines[:most])
    if len(lines) > most:
        shown.append(f"... and {len(lines) - most} more")
    return Code("\n".join(shown))


def _slipped_cases(suite: SuiteResult) -> list[CaseResult]:
    """Lists the failed cases that have passed in the baseline.

    Those that block the merge come first, and within each group those that passed most often.
    """
    slipped = [case for case in suite.cases if case.status == "failed" and _baseline_passes(case)]
    slipped.sort(key=_baseline_passes, reverse=True)
    blocking = [case for case in slipped if case.gate.outcome == "failed"]
    others = [case for case in slipped if case.gate.outcome != "failed"]
    return blocking + others


def _baseline_passes(case: CaseResult) -> int:
    return case.baseline.passes if case.baseline else 0


def _changed_answers(cases: Iterable[CaseResult]) -> Iterator[str]:
    for case in cases:
        sample = failing_sample(case)
        if sample is None or case.baseline is None or case.baseline.answer is None:
            continue
        yield f"{case.id}: {one_line(sample.failures[0], 160)}"
        change = answer_change(case.baseline.answer, answer_text(sample))
        for line in change[:_DIFF_LINES_SHOWN]:
            yield f"  {line}"


def answer_change(was: str, now: str) -> list[str]:
    """Shows how an answer changed: as a diff of two objects or two arrays, or else in full."""
    try:
        old = parse(was)
        new = parse(now)
        if isinstance(old, dict | list) and type(old) is type(new):
            return short_diff(old, new)
    except ValueError:
        pass  # One of them is not JSON.
    return [f"was: {one_line(was, 200)}", f"now: {one_line(now, 200)}"]


def comparison_blocks(
    comparison: Comparison, sides: tuple[str, str] = ("baseline", "now")
) -> Iterator[ReportPart]:
    """Reports how each metric changed. `sides` are the headings of the old and the new values."""
    if not comparison.cases:
        yield Line("No case is the same on both sides, so no metric was compared.", "warning")
        return
    any_changed = any(metric.change for metric in comparison.metrics.values())
    if not comparison.fresh_cases and not any_changed:
        yield Line("The replies are the baseline's own, and they score the same.")
        return

    rows = [_change_row(name, change) for name, change in comparison.metrics.items()]
    yield Table(["compared", *sides, "change", "95% interval"], rows)
    if comparison.could_miss:
        points = max(comparison.could_miss * 100, 1)
        yield Line(
            f"A drop in pass rate of up to about {points:.0f} points could have been missed."
        )


def _change_row(name: str, change: MetricChange) -> list[str]:
    label = name
    if name in USAGE or name == TIME.name:
        label = f"{name} a sample"  # Elsewhere these are totals.
    low, high = change.interval
    return [
        label,
        metric_text(name, change.baseline),
        metric_text(name, change.now),
        metric_text(name, change.change, signed=True),
        f"{metric_text(name, low, signed=True)} to {metric_text(name, high, signed=True)}",
    ]
