"""Is the merge blocked; by what; what changed; and what to type next."""

import shlex
from collections.abc import Iterable, Iterator, Sequence

from ..._gate.result import Comparison
from ..._gate.run_info import CaseResult
from ..._gate.samples import answer_text
from ..._records.metrics import USAGE, metric_text
from ..._util.jsondata import parse
from ..artifact import Contest, SuiteResult
from .diff import short_diff
from .failure import failing_sample
from .parts import Code, Line, ReportPart, Table, one_line, plural

_NAMED = 10
_EXPLAINED = 3


def listed(lines: Sequence[str], most: int = _NAMED) -> Code:
    more = [f"... and {len(lines) - most} more"] if len(lines) > most else []
    return Code("\n".join([*lines[:most], *more]))


def verdict_line(suite: SuiteResult) -> Line:
    gate, basis = suite.gate, suite.basis
    if gate.verdict == "fail":
        cases = {block.name for block in gate.blocks if block.kind in ("case", "lapsed")}
        metrics = {block.name for block in gate.blocks if block.kind in ("metric", "limit")}
        causes = [plural(len(s), noun) for s, noun in ((cases, "case"), (metrics, "metric")) if s]
        bare = " With no baseline, every failure blocks." * (
            basis.baseline_cases is None and bool(cases)
        )
        return Line(f"Gate: fail. The merge is blocked by {' and '.join(causes)}.{bare}", "bad")
    if gate.verdict == "incomplete":
        lost = plural(sum(case.error is not None for case in suite.cases), "case")
        cause = "A case file cannot be read" if suite.unreadable_files else f"{lost} not measured"
        kept = " The baseline is unchanged." * basis.updating
        return Line(f"Gate: incomplete. {cause}, so this is no pass.{kept}", "bad")
    if basis.among_variants:
        return Line("Gate: no-baseline. A variant is gated only when it runs alone.", "warning")
    if gate.verdict == "no-baseline":
        return Line("Gate: no-baseline. Nothing blocks, but nothing was compared.", "warning")
    if basis.updating:
        return Line(f"Gate: {gate.verdict}. This run draws the baseline.", "good")
    if gate.verdict == "partial":
        part = f"{suite.counts.cases} of {suite.suite_cases} cases"
        return Line(
            f"Gate: partial. Nothing blocks in {part}; the suite test needs all.", "warning"
        )
    return Line("Gate: pass. The merge is not blocked.", "good")


def block_lines(suite: SuiteResult) -> list[str]:
    """Metrics first: they are few, and nothing else shows them."""
    cases = {case.id: case for case in suite.cases}
    lines = []
    for block in sorted(suite.gate.blocks, key=lambda block: block.kind == "case"):
        sample = failing_sample(cases[block.name]) if block.kind == "case" else None
        reason = block.reason or (one_line(sample.failures[0], 120) if sample else "")
        lines.append(f"{block.name}: {reason}")
    return lines


def answer_change(was: str, now: str) -> list[str]:
    try:
        old, new = parse(was), parse(now)
        if isinstance(old, dict | list) and type(old) is type(new):
            return short_diff(old, new)
    except ValueError:
        pass
    return [f"was: {one_line(was, 200)}", f"now: {one_line(now, 200)}"]


def _changed_answers(cases: Iterable[CaseResult]) -> Iterator[str]:
    for case in cases:
        if (sample := failing_sample(case)) and case.baseline and case.baseline.answer is not None:
            yield f"{case.id}: {one_line(sample.failures[0], 160)}"
            yield from (
                f"  {line}" for line in answer_change(case.baseline.answer, answer_text(sample))[:4]
            )


def comparison_blocks(
    comparison: Comparison, sides: tuple[str, str] = ("baseline", "now")
) -> Iterator[ReportPart]:
    if not comparison.cases:
        yield Line("No case is the same on both sides, so no metric was compared.", "warning")
        return
    if not comparison.fresh_cases and not any(c.change for c in comparison.metrics.values()):
        yield Line("The replies are the baseline's own, and they score the same.")
        return
    rows = [
        [
            f"{name} a sample" if name in (*USAGE, "time") else name,
            metric_text(name, change.baseline),
            metric_text(name, change.now),
            metric_text(name, change.change, signed=True),
            " to ".join(metric_text(name, end, signed=True) for end in change.interval),
        ]
        for name, change in comparison.metrics.items()
    ]
    yield Table(["compared", *sides, "change", "95% interval"], rows)
    if comparison.could_miss:
        points = f"{max(comparison.could_miss * 100, 1):.0f}"
        yield Line(f"A drop in pass rate of up to about {points} points could have been missed.")


def _next_steps(
    suite: SuiteResult, blocked: Sequence[CaseResult], flags: Sequence[str]
) -> list[str]:
    def command(purpose: str, target: str, *more: str) -> str:
        return f"{shlex.join(['pytest', target, *flags, *more])}  # {purpose}"

    gate, basis, steps = suite.gate, suite.basis, []
    if blocked:
        steps.append(command("rerun one case", blocked[0].node_id))
    if gate.suspicious or any(block.kind == "metric" for block in gate.blocks):
        samples = max(5, 2 * max(len(case.samples) for case in suite.cases))
        steps.append(command("take more samples", suite.path, "--genesis-samples", str(samples)))
    if gate.verdict in ("fail", "no-baseline") and not basis.among_variants:
        purpose = "draw a baseline" if basis.baseline_cases is None else "accept the change"
        steps.append(command(f"{purpose}, then commit it", suite.path, "--genesis-update-baseline"))
        if basis.ref and gate.blocks:
            steps.append("# and run CI with --genesis-accept, which a reviewer's label adds")
    return steps


def gate_summary(suite: SuiteResult, flags: Sequence[str] = ()) -> Iterator[ReportPart]:
    """`flags` are those that a rerun needs in order to be the same run."""
    gate, basis = suite.gate, suite.basis
    yield verdict_line(suite)
    if gate.blocks:
        yield listed(block_lines(suite))
    blocked = [case for case in suite.cases if case.gate.outcome == "failed"]
    # Where only a metric blocks, the cases that usually pass show what went wrong.
    slipped = [
        c
        for c in suite.cases
        if gate.blocks and c.status == "failed" and c.baseline and c.baseline.passes
    ]
    slipped.sort(
        key=lambda c: (c.gate.outcome != "failed", -(c.baseline.passes if c.baseline else 0))
    )
    if changed := list(_changed_answers(slipped[:_EXPLAINED])):
        yield Line("What changed in their answers:")
        yield Code("\n".join(changed))
    if gate.suspicious:
        yield Line(f"A drop is suspicious but unproven: {', '.join(gate.suspicious)}.", "warning")
    if steps := _next_steps(suite, blocked or slipped, flags):
        yield Line("Next:")
        yield Code("\n".join(steps))
    if basis.accepted:
        yield Line("Accepted:")
        yield listed(basis.accepted, 50)
    if gate.improved:
        yield Line(f"Improved: {one_line(', '.join(gate.improved), 300)}")
    if basis.stale and gate.verdict in ("pass", "partial"):
        yield Line("The prompt or model is not the baseline's. Update it once this change stays.")
    if gate.comparison:
        yield from comparison_blocks(gate.comparison)


def contest_blocks(contest: Contest) -> Iterator[ReportPart]:
    yield Line(f"genesis: {contest.path}: {contest.a} against {contest.b}", "title")
    if not contest.complete:
        yield Line("No winner can be named: some cases were not measured.", "bad")
    elif contest.winner:
        yield Line(f"{contest.winner} is better, beyond noise.", "good")
    else:
        yield Line("No clear winner. More cases or --genesis-samples may show one.", "warning")
    for word, ids in (("won", contest.won), ("lost", contest.lost)):
        named = f": {one_line(', '.join(ids), 200)}" if ids else "."
        yield Line(f"{contest.b} {word} {plural(len(ids), 'case')}{named}")
    yield from comparison_blocks(contest.comparison, (contest.a, contest.b))
