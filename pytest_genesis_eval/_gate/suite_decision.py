"""Decides the gate's outcome for one suite, from its account, cases, limits and the suite test."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from .._records.metrics import named_metrics
from .acceptance import accepted_lines, open_differences, unaccepted
from .comparison import tested_changes, worsenings
from .evidence import Evidence
from .limits import Figures, broken_limits, figures_at_ref, without_partial_costs
from .looks import Series, run_suite_test
from .result import Blocker, CaseNote, Comparison, GateBasis, GateOutcome, GateResult
from .run_info import CaseResult, SuiteInfo

_SUSPICIOUS_P = 0.2


def judge_suite(info: SuiteInfo, cases: Sequence[CaseResult], figures: Figures) -> GateResult:
    """Collects all that blocks a suite, and notes in `info` what `--genesis-accept` let pass."""
    basis = info.basis
    failed = [case for case in cases if case.gate.outcome == "failed"]
    blockers = [
        Blocker(kind="case", name=case.id, title=case.title, reason=case.gate.reason)
        for case in failed
    ]
    evidence = {}
    if basis.is_compared:
        evidence = {case.id: Evidence.of(case) for case in cases if case.samples and not case.error}
    series = _compared_series(evidence)

    differences = open_differences(basis, cases, evidence)
    blockers.extend(unaccepted(basis, differences, {case.id for case in cases}))
    if basis.accepted_against:
        basis.accepted = accepted_lines(differences, cases)
    fixed = [one.case for one in evidence.values() if one.is_fixed(basis)]
    if basis.settings.ratchet:
        reason = "this known failure is fixed; update the baseline, so that it stays fixed"
        blockers += [Blocker(kind="fixed", name=c.id, title=c.title, reason=reason) for c in fixed]

    is_whole = len(cases) == info.suite_cases
    gap = _gap_in_measurement(info, cases)
    comparison = None
    # A part of a suite says nothing of the whole, and an outage must never read as a regression.
    if is_whole and gap is None and not (basis.updating or basis.among_variants or info.is_gone):
        blockers.extend(_broken_limits(basis, cases, figures))
        if basis.is_compared:
            finding = run_suite_test(list(series.values()), basis.settings)
            comparison = finding.comparison
            blockers.extend(worsenings(finding.pairs, comparison, basis.settings))
            comparison.wanted_more = finding.wants is not None and not blockers

    # What a run may have missed, or nearly found, matters only while it lets the merge through.
    suspicious = []
    if comparison is not None:
        if blockers:
            comparison.could_miss = None
        else:
            suspicious = _suspicious_drops(comparison)

    if comparison is None or not comparison.wanted_more:
        info.no_more_samples = None
        info.failed_draw = None
    elif info.failed_draw:
        gap = "The gate was in doubt, and the further samples could not be measured"
    gap = gap or _gap_in_comparison(info, cases, len(series))
    return GateResult(
        verdict=_outcome(info, blockers, gap, is_whole=is_whole, compared=len(series)),
        incomplete_because=gap,
        compared=len(series),
        not_compared=list(_not_compared(info, cases, series)) if basis.is_compared else [],
        needs_update=list(_needing_an_update(list(evidence.values()))),
        regressed=[case.id for case in failed if case.baseline and case.baseline.passes],
        improved=[case.id for case in cases if _has_improved(case)],
        fixed=[case.id for case in fixed],
        blocks=blockers,
        comparison=comparison,
        suspicious=suspicious,
    )


def _compared_series(evidence: Mapping[str, Evidence]) -> dict[str, Series]:
    compared = {}
    for case_id, one in evidence.items():
        series = one.series()
        if series is not None and series.pair().is_compared:
            compared[case_id] = series
    return compared


def _not_compared(
    info: SuiteInfo, cases: Sequence[CaseResult], compared: Mapping[str, Series]
) -> Iterator[CaseNote]:
    yield from info.basis.missing
    for title in info.left_out:
        yield CaseNote(id=title, text="left out")
    for case in cases:
        if case.id in compared:
            continue
        if case.error:
            why = "not measured"
        elif case.status == "skipped":
            why = "skipped"
        elif case.baseline is None:
            why = "not in the baseline"
        else:
            why = "edited"
        yield CaseNote(id=case.id, title=case.title, text=why)


def _needing_an_update(evidence: Sequence[Evidence]) -> Iterator[str]:
    """Says what the compared cases now have that their lines in the baseline lack."""
    cases_lacking: Counter[str] = Counter()
    for one in evidence:
        pairing = one.rules.known
        if pairing is None:
            continue
        old = pairing.old[0]
        new = one.seen[0].sample
        lacking = {*pairing.lost_metrics, *named_metrics(new.metrics.keys() - old.metrics.keys())}
        for check in pairing.new_checks.values():
            if check.metric and check.metric not in old.metrics:
                lacking.add(check.metric)
        if new.label is not None and old.label is None:
            lacking.add("the labels")
        cases_lacking.update(lacking)
    for name, count in sorted(cases_lacking.items()):
        yield f"{name} in {_cases(count)}"


def _gap_in_measurement(info: SuiteInfo, cases: Sequence[CaseResult]) -> str | None:
    """Says why the run has not measured what it should have, if it has not."""
    errored = sum(1 for case in cases if case.error)
    if info.unreadable_files:
        return "A case file cannot be read"
    if errored:
        return f"{_cases(errored)} not measured"
    if info.left_out:
        return f"The run left out {_cases(len(info.left_out))} under the given paths"
    # One shard may hold only skipped cases. The merge of all decides.
    if cases and not info.is_shard and all(case.status == "skipped" for case in cases):
        return "Every case was skipped"
    return None


def _gap_in_comparison(info: SuiteInfo, cases: Sequence[CaseResult], compared: int) -> str | None:
    """Says so if most of the baseline's cases are gone or skipped: a pass would mean nothing."""
    basis = info.basis
    if not basis.is_compared or basis.accepted_against or len(cases) < info.suite_cases:
        return None
    absent = len(basis.missing)
    for case in cases:
        if case.status == "skipped" and case.baseline and not case.baseline.excused:
            absent += 1
    shares_no_case = not compared and absent == len(basis.missing)
    if shares_no_case or 2 * absent <= (basis.baseline_cases or 0):
        return None
    return f"{absent:,} of the baseline's {basis.baseline_cases:,} cases are gone or skipped"


def _cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count:,} cases"


def _broken_limits(
    basis: GateBasis, cases: Sequence[CaseResult], figures: Figures
) -> list[Blocker]:
    broken = list(broken_limits(basis.settings, without_partial_costs(figures, cases)))
    if basis.ref_settings is None or not any(case.at_ref for case in cases):
        return broken
    names = {blocker.name for blocker in broken}
    at_ref = without_partial_costs(figures_at_ref(cases), cases)
    for blocker in broken_limits(basis.ref_settings, at_ref):
        if blocker.name not in names:
            blocker.reason = f"by the cases as they are at {basis.ref}, it {blocker.reason}"
            broken.append(blocker)
    return broken


def _outcome(
    info: SuiteInfo, blockers: Sequence[Blocker], gap: str | None, *, is_whole: bool, compared: int
) -> GateOutcome:
    basis = info.basis
    if blockers:
        return "fail"
    if gap is not None:
        return "incomplete"
    shares_no_case = basis.baseline_cases is None or (not compared and not info.is_shard)
    if shares_no_case and not basis.updating:
        return "no-baseline"
    if not is_whole:
        return "partial"
    return "pass"


def _suspicious_drops(comparison: Comparison) -> list[str]:
    """Returns the metrics whose drop is unproven, and which more samples would settle."""
    return [
        name
        for name, change in tested_changes(comparison)
        if change.change < 0 and (change.p or 0) <= _SUSPICIOUS_P
    ]


def _has_improved(case: CaseResult) -> bool:
    """Says whether a case passes that never did in the baseline."""
    return case.status == "passed" and case.baseline is not None and case.baseline.passes == 0
