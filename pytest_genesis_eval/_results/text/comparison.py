"""Reports what the gate compared, what has changed, and how the metrics moved."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..._gate.comparison import tested_changes
from ..._gate.result import Account, Comparison, Fate, MetricChange, Subject
from ..._records.metrics import PASS_RATE, TIME, USAGE, metric_text
from ..._util.jsondata import shorten
from ..artifact import Contest, SuiteResult
from .parts import Line, ReportPart, Table, listed, one_line, plural, remark_lines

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


def more_samples_lines(suite: SuiteResult, comparison: Comparison) -> Iterator[Line]:
    """Says whether the gate drew more samples because it was in doubt, or would have liked to."""
    of_kind = [case for case in suite.cases if case.is_together == comparison.is_of_rows]
    first = max((len(case.samples) for case in of_kind or suite.cases), default=0)
    samples = comparison.samples or first
    if comparison.fresh_cases and samples > first:
        yield Line(
            f"The first samples looked worse, so the gate compared {samples} of each case. "
            f"The figures below count only {plural(first, 'sample')} of each."
        )
    cause = suite.failed_draw.message if suite.failed_draw else suite.no_more_samples
    if cause:
        yield Line(f"The gate was in doubt and could draw no more samples: {cause}", "bad")


_ACCEPTED_LISTED = 50
_COUNTED: tuple[Subject, ...] = ("case", "check", "limit")
_FATES: tuple[Fate, ...] = ("kept", "added", "changed", "gone")
_NAMES_LISTED = 10
_NAMES_LENGTH = 600


def account_summary(suite: SuiteResult) -> Iterator[ReportPart]:
    """Reports how many cases were compared, names the rest, and lists the differences."""
    setup = suite.setup
    if setup.is_compared:
        yield from _compared(suite)
    elif suite.left_out:
        yield Line(f"Left out: {_names(suite.left_out)}")
    if suite.gate.needs_update:
        lacking = _names(suite.gate.needs_update)
        yield Line(f"Not compared until the baseline is updated: {lacking}.", "warning")
    if setup.accepted:
        is_first = setup.updating and setup.baseline_cases is None
        yield Line("In the first baseline:" if is_first else "Accepted:")
        yield listed(setup.accepted, _ACCEPTED_LISTED)

    changes = _other_changes(suite)
    if changes:
        since = setup.ref or setup.accepted_against or "the baseline"
        verdict = ", with nothing to accept" if setup.ref else ""
        yield Line(f"Changed since {since}{verdict}:")
        yield listed(changes)
    counts = _counts_text(setup.account)
    if counts:
        yield Line(f"In all: {counts}.")
    if setup.is_compared and setup.lines_of_version_1:
        yield Line(
            "This baseline is of version 1. A new one would also guard the checks that hold in a "
            "known failure, remember which cases were reliable, go on comparing a case whose "
            "checks were edited, and compare a classifier by label. --genesis-update-baseline "
            "draws it, from the recordings where there are any."
        )


def _compared(suite: SuiteResult) -> Iterator[ReportPart]:
    gate = suite.gate
    total = gate.compared + len(gate.not_compared)
    where = f" of the merge base with {suite.setup.ref}" if suite.setup.ref else ""
    yield Line(
        f"The gate compared {gate.compared:,} of {plural(total, 'case')} with the baseline{where}."
    )

    names_by_reason = defaultdict(list)
    for note in gate.not_compared:
        names_by_reason[note.text].append(note.title or note.id)
    if names_by_reason:
        yield listed([f"{reason}: {_names(names)}" for reason, names in names_by_reason.items()])


def _names(names: list[str]) -> str:
    text = one_line(", ".join(names[:_NAMES_LISTED]), _NAMES_LENGTH)
    if len(names) > _NAMES_LISTED:
        text += f" and {len(names) - _NAMES_LISTED:,} more"
    return text


def _other_changes(suite: SuiteResult) -> list[str]:
    """Lists the differences that neither block nor were accepted, and that nothing else names."""
    setup = suite.setup
    blocking = {blocker.name for blocker in suite.gate.blocks}
    remarks = []
    for difference in setup.account.differences:
        if difference.subject == "case" and difference.fate in ("added", "gone"):
            continue
        if difference.needs == "no-feedback":
            continue  # The check's own change is listed.
        if difference.needs == "asking-again":
            continue  # Unless they block or were accepted, the run did not use them.
        if difference.needs != "nothing":
            if setup.updating or setup.accepted_against:
                continue
            if setup.ref and difference.name in blocking:
                continue
        remarks.append((difference.title or difference.name, difference.text))
    return remark_lines(remarks)


def _counts_text(account: Account) -> str:
    """Counts the cases, checks and limits by their fates, unless all of one sort were kept."""
    parts = []
    for subject in _COUNTED:
        fates = account.counts.get(subject, {})
        if fates.keys() - {"kept"}:
            ordered = [fate for fate in _FATES if fate in fates]
            text = ", ".join(f"{plural(fates[fate], subject)} {fate}" for fate in ordered)
            parts.append(f"{text} (built-in ones included)" if subject == "check" else text)
    return "; ".join(parts)


def contest_summary(contest: Contest) -> Iterator[ReportPart]:
    """Reports a contest: its winner, the cases that b won and lost, and the metrics of both."""
    yield Line(f"genesis: {contest.path}: {contest.a} against {contest.b}", "title")
    yield _winner_line(contest)
    yield Line(f"{contest.b} won {_cases_text(contest.won)}")
    yield Line(f"{contest.b} lost {_cases_text(contest.lost)}")
    yield from comparison_blocks(contest.comparison, (contest.a, contest.b))


def _winner_line(contest: Contest) -> Line:
    if not contest.complete:
        return Line("No winner can be named: some cases were not measured.", "bad")
    if contest.winner:
        return Line(f"{contest.winner} is better, beyond noise.", "good")
    return Line("No clear winner. More cases or --genesis-samples may show one.", "warning")


def _cases_text(case_ids: Sequence[str]) -> str:
    count = plural(len(case_ids), "case")
    if not case_ids:
        return f"{count}."
    return f"{count}: {one_line(', '.join(case_ids), 200)}"
