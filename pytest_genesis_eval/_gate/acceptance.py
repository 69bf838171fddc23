"""Says which differences from the ref a reviewer must accept, now that the cases have run."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from .._checks.results import FEEDBACK_KEYWORD
from .._records.record import Record
from .account import Remark, remark_lines
from .evidence import Evidence
from .result import Blocker, Difference, GateBasis
from .run_info import CaseResult


def open_differences(
    basis: GateBasis, cases: Sequence[CaseResult], evidence: Mapping[str, Evidence]
) -> list[Difference]:
    """Returns the differences from the ref that the run itself has not shown to be harmless."""
    if not (basis.ref or basis.accepted_against):
        return []
    measured = {case.id for case in cases if case.samples and not case.error}
    blocking = {case.id for case in cases if case.gate.outcome == "failed"}
    fed_back = {case.id for case in cases if any(map(_had_feedback, case.samples))}

    def is_open(difference: Difference) -> bool:
        name = difference.name
        if difference.needs == "nothing":
            return False
        if difference.needs == "no-feedback":
            return name in fed_back
        if basis.accepted_against:
            return True  # The ref's standard was not applied, so nothing was shown.
        if difference.needs == "old-version":
            return name in blocking
        if difference.needs == "same-answers":
            return name in measured and (name not in evidence or evidence[name].has_new_answers)
        return True

    return [*filter(is_open, basis.account.differences), *_newly_excused(cases)]


def _had_feedback(record: Record) -> bool:
    attempts = record.self_correction.history
    errors = [error for attempt in attempts[:-1] for error in attempt.validation_result.errors]
    return any(error.keyword == FEEDBACK_KEYWORD for error in errors)


def _newly_excused(cases: Sequence[CaseResult]) -> Iterator[Difference]:
    """Yields the cases that a fixture or a hook has excused, which no case file shows."""
    for case in cases:
        if case.may_be_excused or not (case.marked_xfail or case.status == "skipped"):
            continue
        text = "the case is now marked xfail" if case.marked_xfail else "the case is now skipped"
        yield Difference(
            subject="case",
            fate="changed",
            name=case.id,
            title=case.title,
            text=text,
            needs="acceptance",
        )


def unaccepted(
    basis: GateBasis, differences: Sequence[Difference], case_ids: Collection[str]
) -> Iterator[Blocker]:
    """Yields a blocker for each open difference that `--genesis-accept` has not settled."""
    for difference in differences:
        if basis.accepted_against and difference.needs != "redraw":
            continue
        reason = difference.text
        if difference.needs == "same-answers":
            reason += ", and the answers are not the baseline's own"
        is_of_a_case = difference.subject == "case" or difference.name in case_ids
        yield Blocker(
            kind="lapsed" if is_of_a_case else "change",
            name=difference.name,
            title=difference.title,
            reason=reason,
        )


def accepted_lines(differences: Sequence[Difference], cases: Sequence[CaseResult]) -> list[str]:
    """Lists what `--genesis-accept` lets through. An edited case has this run's own figure."""
    by_id = {case.id: case for case in cases}
    remarks = []
    for difference in differences:
        if difference.needs == "redraw":
            continue
        text = difference.text
        case = by_id.get(difference.name)
        if difference.subject == "case" and difference.fate == "changed" and case is not None:
            text += _figure(case)
        remarks.append(Remark(difference.title or difference.name, text))
    return remark_lines(remarks)


def _figure(case: CaseResult) -> str:
    records = [record for record in (*case.samples, *case.redraws) if record.error is None]
    if not records:
        return ""
    passes = sum(1 for record in records if record.passed)
    return f" (passed {passes} of {len(records)} in this run)"
