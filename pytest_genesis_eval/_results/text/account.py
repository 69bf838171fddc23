"""Reports what the gate compared, what it could not, and what has changed."""

from collections import defaultdict
from collections.abc import Iterator

from ..._gate.account import Remark, remark_lines
from ..._gate.result import Account, Fate, Subject
from ..artifact import SuiteResult
from .parts import Line, ReportPart, listed, one_line, plural

_ACCEPTED_LISTED = 50
_COUNTED: tuple[Subject, ...] = ("case", "check", "limit")
_FATES: tuple[Fate, ...] = ("kept", "added", "changed", "gone")
_NAMES_LISTED = 10
_NAMES_LENGTH = 600


def account_summary(suite: SuiteResult) -> Iterator[ReportPart]:
    """Reports how many cases were compared, names the rest, and lists the differences."""
    basis = suite.basis
    if basis.is_compared:
        yield from _compared(suite)
    elif suite.left_out:
        yield Line(f"Left out: {_names(suite.left_out)}")
    if suite.gate.needs_update:
        lacking = _names(suite.gate.needs_update)
        yield Line(f"Not compared until the baseline is updated: {lacking}.", "warning")
    if basis.accepted:
        is_first = basis.updating and basis.baseline_cases is None
        yield Line("In the first baseline:" if is_first else "Accepted:")
        yield listed(basis.accepted, _ACCEPTED_LISTED)

    changes = _other_changes(suite)
    if changes:
        since = basis.ref or basis.accepted_against or "the baseline"
        verdict = ", with nothing to accept" if basis.ref else ""
        yield Line(f"Changed since {since}{verdict}:")
        yield listed(changes)
    counts = _counts_text(basis.account)
    if counts:
        yield Line(f"In all: {counts}.")
    if basis.is_compared and basis.lines_of_version_1:
        yield Line(
            "This baseline is of version 1. A new one would also guard the checks that hold in a "
            "known failure, remember which cases were reliable, go on comparing a case whose "
            "checks were edited, and compare a classifier by label. --genesis-update-baseline "
            "draws it, from the recordings where there are any."
        )


def _compared(suite: SuiteResult) -> Iterator[ReportPart]:
    gate = suite.gate
    total = gate.compared + len(gate.not_compared)
    where = f" of the merge base with {suite.basis.ref}" if suite.basis.ref else ""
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
    basis = suite.basis
    blocking = {blocker.name for blocker in suite.gate.blocks}
    remarks = []
    for difference in basis.account.differences:
        if difference.subject == "case" and difference.fate in ("added", "gone"):
            continue
        if difference.needs == "no-feedback":
            continue  # The check's own change is listed.
        if difference.needs != "nothing":
            if basis.updating or basis.accepted_against:
                continue
            if basis.ref and difference.name in blocking:
                continue
        remarks.append(Remark(difference.title or difference.name, difference.text))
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
