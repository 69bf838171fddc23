"""Drawing a new baseline, and saying what that accepts."""

from pathlib import Path

from .baseline import BASELINE_VERSION, Baseline
from .baseline_file import DamagedBaseline, read_baseline, write_baseline
from .run_info import CaseResult, SuiteInfo
from .samples import baseline_case


def accepted_changes(old: Baseline | None, new: Baseline | None) -> list[str]:
    """Whatever `new` asks less of than `old` did."""
    olds = {case.id: case for case in old.cases} if old else {}
    news = {case.id: case for case in new.cases} if new else {}
    changes = ["the [gate] settings changed"] if old and new and old.gate != new.gate else []
    changes += [f"{id}: deleted" for id in olds if id not in news]
    for id, case in sorted(news.items()):
        before = olds.get(id)
        if before is None:
            if case.passes < len(case.samples):
                changes.append(f"{id}: passes {case.record}")
        elif case.excused and not before.excused:
            changes.append(f"{id}: skipped or marked xfail")
        elif case.fingerprint != before.fingerprint:
            changes.append(f"{id}: the case changed, and passes {case.record}")
        elif case.passes / len(case.samples) < before.passes / len(before.samples):
            changes.append(f"{id}: passes {case.record}, was {before.record}")
    return changes


def update_baseline(folder: Path, suite: SuiteInfo, results: list[CaseResult]) -> None:
    """Writes the baseline from a complete run, and notes in `suite` what that accepted."""
    is_whole = len(results) == suite.suite_cases
    try:
        old = read_baseline(folder)
    except DamagedBaseline:
        if not is_whole:
            raise
        old = None
    olds = {case.id: case for case in old.cases} if old else {}
    # A selection cannot tell a deleted case from one that it did not visit.
    cases = {} if is_whole else dict(olds)
    for case in results:
        if case.samples:
            cases[case.id] = baseline_case(
                case.id, case.fingerprint, case.samples, excused=case.marked_xfail
            )
        elif case.id in olds:
            cases[case.id] = olds[case.id].model_copy(update={"excused": True})
    new = Baseline(
        format_version=BASELINE_VERSION,
        prompt_hash=old.prompt_hash if old and not is_whole else suite.basis.prompt_hash,
        gate=suite.basis.settings,
        cases=list(cases.values()),
    )
    write_baseline(folder, new)
    suite.basis.accepted = accepted_changes(old, new)
