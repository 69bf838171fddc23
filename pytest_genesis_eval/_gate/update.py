"""Draws a new baseline from a run, and says what that accepts."""

from pathlib import Path

from .baseline import BASELINE_VERSION, Baseline, BaselineCase, cases_by_id
from .baseline_file import DamagedBaseline, read_baseline, write_baseline
from .run_info import CaseResult, SuiteInfo
from .samples import baseline_case


def accepted_changes(old: Baseline | None, new: Baseline | None) -> list[str]:
    """Lists, in words, every way in which the new baseline may ask less than the old one did."""
    old_cases = cases_by_id(old)
    new_cases = cases_by_id(new)
    changes = []
    if old is not None and new is not None and old.gate != new.gate:
        changes.append("the [gate] settings changed")
    for case_id in old_cases:
        if case_id not in new_cases:
            changes.append(f"{case_id}: deleted")
    for case_id in sorted(new_cases):
        change = _accepted_change(old_cases.get(case_id), new_cases[case_id])
        if change is not None:
            changes.append(f"{case_id}: {change}")
    return changes


def _accepted_change(old: BaselineCase | None, new: BaselineCase) -> str | None:
    if old is None:
        return f"passes {new.passes_text}" if new.failures else None
    if new.excused and not old.excused:
        return "skipped or marked xfail"
    if new.fingerprint != old.fingerprint:
        return f"the case changed, and passes {new.passes_text}"
    if new.pass_share < old.pass_share:
        return f"passes {new.passes_text}, was {old.passes_text}"
    return None


def update_baseline(folder: Path, suite: SuiteInfo, results: list[CaseResult]) -> None:
    """Writes the baseline from a complete run, and notes in `suite` what that accepted."""
    is_whole = len(results) == suite.suite_cases
    try:
        old = read_baseline(folder)
    except DamagedBaseline:
        if not is_whole:
            raise
        old = None
    old_cases = cases_by_id(old)

    cases = {}
    prompt_hash = suite.basis.prompt_hash
    if old is not None and not is_whole:
        # A selection cannot tell a deleted case from one that it did not visit.
        cases = dict(old_cases)
        # The cases that it did not visit are still those of the old prompt.
        prompt_hash = old.prompt_hash
    for result in results:
        if result.samples:
            cases[result.id] = baseline_case(
                result.id, result.fingerprint, result.samples, excused=result.marked_xfail
            )
        elif result.id in old_cases:
            # A skipped case has no new samples, so it keeps its old ones.
            cases[result.id] = old_cases[result.id].model_copy(update={"excused": True})

    new = Baseline(
        format_version=BASELINE_VERSION,
        prompt_hash=prompt_hash,
        gate=suite.basis.settings,
        cases=list(cases.values()),
    )
    write_baseline(folder, new)
    suite.basis.accepted = accepted_changes(old, new)
