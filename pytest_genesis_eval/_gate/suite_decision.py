"""The verdict on one suite, and the exit status of a run."""

from collections.abc import Iterator, Mapping, Sequence

from .._records.metrics import metric_text
from .._records.statistics import Statistics
from .._suite.gate_settings import Limits
from .comparison import Pair, compare, worsenings
from .result import Blocker, Comparison, GateOutcome, GateResult
from .run_info import CaseResult, SuiteInfo
from .samples import to_sample

_SUSPICIOUS_P = 0.2


def _lapsed(info: SuiteInfo, cases: Sequence[CaseResult]) -> Iterator[Blocker]:
    """Cases that passed at the ref, and that the branch no longer holds to that."""
    ways = dict.fromkeys(info.basis.deleted, "deleted")
    for case in cases:
        if (old := case.baseline) and old.passes and not old.excused:
            if case.status == "skipped" or case.marked_xfail:
                ways[case.id] = "marked xfail" if case.marked_xfail else "skipped"
            elif case.fingerprint != old.fingerprint:
                ways[case.id] = "changed"
    for id, way in ways.items():
        yield Blocker(
            kind="lapsed", name=id, reason=f"passed at {info.basis.ref}, and is now {way}"
        )


def _outside_limits(limits: Limits, stats: Statistics | None, where: str = "") -> Iterator[Blocker]:
    for word, table in (("min", limits.min), ("max", limits.max)):
        for name, limit in table.items():
            value, bound = stats.metrics.get(name) if stats else None, metric_text(name, limit)
            if value is None and stats and name == "correctionSuccessRate":
                continue  # nothing needed correcting
            if value is None or (value < limit if word == "min" else value > limit):
                found = "was not measured" if value is None else f"is {metric_text(name, value)}"
                yield Blocker(
                    kind="limit", name=name, reason=f"{found}{where}; its {word} is {bound}"
                )


def suspicious_drops(comparison: Comparison, blocks: Sequence[Blocker]) -> list[str]:
    drops = comparison.metrics.items() if not blocks else ()
    return [name for name, change in drops if change.p and change.p <= _SUSPICIOUS_P]


def judge_suite(
    info: SuiteInfo,
    cases: Sequence[CaseResult],
    stats: Statistics,
    categories: Mapping[str, Statistics],
) -> GateResult:
    basis = info.basis
    failed = [case for case in cases if case.gate.outcome == "failed"]
    blocks = [Blocker(kind="case", name=case.id, reason=case.gate.reason) for case in failed]
    blocks += _lapsed(info, cases) if basis.ref else ()
    incomplete = info.unreadable_files or any(case.error for case in cases)
    whole = len(cases) == info.suite_cases
    comparison = None
    # A part of a suite says nothing of the whole, and an outage must never read as a regression.
    if whole and not incomplete and not (basis.updating or basis.among_variants):
        blocks += _outside_limits(basis.settings, stats)
        for name, limits in basis.settings.category.items():
            blocks += _outside_limits(limits, categories.get(name), f" in {name}")
        if basis.baseline_cases is not None:
            pairs = [
                Pair.of(case.baseline, case.fingerprint, [to_sample(r) for r in case.samples])
                for case in cases
                if case.baseline
            ]
            comparison = compare(pairs, basis.settings)
            blocks += worsenings(pairs, comparison, basis.settings)
            comparison.could_miss = None if blocks else comparison.could_miss

    verdicts: dict[GateOutcome, object] = {
        "fail": blocks,
        "incomplete": incomplete,
        "no-baseline": basis.baseline_cases is None and not basis.updating,
        "partial": not whole,
        "pass": True,
    }
    return GateResult(
        verdict=next(verdict for verdict, applies in verdicts.items() if applies),
        regressed=[case.id for case in failed if case.baseline and case.baseline.passes],
        improved=[
            c.id for c in cases if c.status == "passed" and c.baseline and not c.baseline.passes
        ],
        blocks=blocks,
        comparison=comparison,
        suspicious=suspicious_drops(comparison, blocks) if comparison else [],
    )
