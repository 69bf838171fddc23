"""Says what the gate made of the cases that failed, all of which pytest may call "xfailed"."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ..._gate.run_info import Decision


class FailedCase(NamedTuple):
    """This much of a failed case tells why it blocks or does not."""

    decision: Decision
    is_marked_xfail: bool


class _Kind(NamedTuple):
    """These words follow the number of the failed cases of one kind."""

    after_one: str
    after_several: str


_BLOCKING = _Kind("blocks the merge", "block the merge")
_KNOWN = _Kind("known failure, as in the baseline", "known failures, as in the baseline")
_FLAKY = _Kind("flaky case, taken for noise", "flaky cases, taken for noise")
_MARKED = _Kind("marked xfail", "marked xfail")
_IN_UPDATE = _Kind("excused while the baseline is drawn", "excused while the baseline is drawn")
_IN_CONTEST = _Kind("excused while variants are compared", "excused while variants are compared")
_UNDECIDED = _Kind("could not be judged", "could not be judged")
_IN_ORDER = (_BLOCKING, _KNOWN, _FLAKY, _MARKED, _IN_UPDATE, _IN_CONTEST, _UNDECIDED)
_KIND_OF_REASON = {
    "known failure": _KNOWN,
    "accepted into the baseline": _IN_UPDATE,
    "variants are being compared": _IN_CONTEST,
}


def failed_cases_text(cases: Iterable[FailedCase]) -> str | None:
    """Counts the failed cases by kind, or returns None if the gate has excused none of them."""
    counts = Counter(_kind(case) for case in cases)
    if set(counts) <= {_BLOCKING, _UNDECIDED}:
        return None
    parts = []
    for kind in _IN_ORDER:
        if counts[kind] == 1:
            parts.append(f"1 {kind.after_one}")
        elif counts[kind] > 1:
            parts.append(f"{counts[kind]:,} {kind.after_several}")
    text = f"Failed cases: {'; '.join(parts)}."
    if _BLOCKING in counts or _UNDECIDED in counts:
        return text
    return f"{text} pytest counts these as xfailed."


def _kind(case: FailedCase) -> _Kind:
    decision = case.decision
    if decision.outcome == "failed":
        return _BLOCKING
    if decision.outcome != "xfail":
        return _UNDECIDED
    # An author's reason may be any text, even one of the gate's own.
    if case.is_marked_xfail:
        return _MARKED
    if decision.reason.startswith("flaky, "):
        return _FLAKY
    # The first release did not note marks, so there any other reason is an author's.
    return _KIND_OF_REASON.get(decision.reason, _MARKED)
