"""Decides the gate's outcome for one suite, from its cases, its limits and the suite test."""

from collections.abc import Iterator, Mapping, Sequence

from .._records.statistics import Statistics
from .comparison import Pair, compare, worsenings
from .limits import broken_limits
from .result import Blocker, Comparison, GateBasis, GateOutcome, GateResult
from .run_info import CaseResult, SuiteInfo
from .samples import to_sample

_SUSPICIOUS_P = 0.2


def judge_suite(
    info: SuiteInfo,
    cases: Sequence[CaseResult],
    stats: Statistics,
    categories: Mapping[str, Statistics],
) -> GateResult:
    """Collects all that blocks a suite, given its cases and its statistics, also by category."""
    basis = info.basis
    failed = [case for case in cases if case.gate.outcome == "failed"]
    blockers = [Blocker(kind="case", name=case.id, reason=case.gate.reason) for case in failed]
    if basis.ref:
        blockers.extend(_lapsed(basis, cases))

    is_whole = len(cases) == info.suite_cases
    is_complete = not info.unreadable_files and not any(case.error for case in cases)
    is_gated = not basis.updating and not basis.among_variants
    comparison = None
    # A part of a suite says nothing of the whole, and an outage must never read as a regression.
    if is_whole and is_complete and is_gated:
        blockers.extend(broken_limits(basis.settings, stats, categories))
        if basis.baseline_cases is not None:
            pairs = _pairs_with_baseline(cases)
            comparison = compare(pairs, basis.settings)
            blockers.extend(worsenings(pairs, comparison, basis.settings))

    # What a run may have missed, or nearly found, matters only while it lets the merge through.
    suspicious = []
    if comparison is not None:
        if blockers:
            comparison.could_miss = None
        else:
            suspicious = _suspicious_drops(comparison)

    return GateResult(
        verdict=_outcome(basis, blockers, is_whole=is_whole, is_complete=is_complete),
        regressed=[case.id for case in failed if case.baseline and case.baseline.passes],
        improved=[case.id for case in cases if _has_improved(case)],
        blocks=blockers,
        comparison=comparison,
        suspicious=suspicious,
    )


def _outcome(
    basis: GateBasis, blockers: Sequence[Blocker], *, is_whole: bool, is_complete: bool
) -> GateOutcome:
    if blockers:
        return "fail"
    if not is_complete:
        return "incomplete"
    if basis.baseline_cases is None and not basis.updating:
        return "no-baseline"
    if not is_whole:
        return "partial"
    return "pass"


def _lapsed(basis: GateBasis, cases: Sequence[CaseResult]) -> Iterator[Blocker]:
    """Yields the cases that passed at the ref, and that the branch no longer holds to that."""
    ways = dict.fromkeys(basis.deleted, "deleted")
    for case in cases:
        if case.baseline is None or not case.baseline.is_protected:
            continue
        if case.marked_xfail:
            ways[case.id] = "marked xfail"
        elif case.status == "skipped":
            ways[case.id] = "skipped"
        elif case.fingerprint != case.baseline.fingerprint:
            ways[case.id] = "changed"
    for case_id, way in ways.items():
        reason = f"passed at {basis.ref}, and is now {way}"
        yield Blocker(kind="lapsed", name=case_id, reason=reason)


def _pairs_with_baseline(cases: Sequence[CaseResult]) -> list[Pair]:
    pairs = []
    for case in cases:
        if case.baseline is not None:
            samples = [to_sample(record) for record in case.samples]
            pairs.append(Pair.of(case.baseline, case.fingerprint, samples))
    return pairs


def _suspicious_drops(comparison: Comparison) -> list[str]:
    """Returns the metrics whose drop is unproven, and which more samples would settle."""
    return [
        name
        for name, change in comparison.metrics.items()
        if change.p is not None and change.p <= _SUSPICIOUS_P
    ]


def _has_improved(case: CaseResult) -> bool:
    """Says whether a case passes that never did in the baseline."""
    return case.status == "passed" and case.baseline is not None and case.baseline.passes == 0
