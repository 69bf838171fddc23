"""Says what became of every suite, case, check and limit, before anything is judged."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .._checks.identity import CheckInfo
from .._suite.functions import FUNCTION_KIND
from .._util.jsondata import shorten
from .matching import KnownCase, Matches, can_apply, match_checks
from .result import Account, Difference, Fate, Needs, Subject

_MOST_LINES_WITH_ONE_TEXT = 3
_QUOTED_LENGTH = 120
_OPTIONS_OF_A_LABEL = ", trim=true, ignoreCase=true"


class Accountant:
    """Draws up the account of one suite."""

    def __init__(self) -> None:
        self._counts: dict[Subject, Counter[Fate]] = defaultdict(Counter)
        self._differences: list[Difference] = []

    def account(self) -> Account:
        """Returns the account as it stands."""
        counts = {subject: dict(fates) for subject, fates in self._counts.items()}
        return Account(counts=counts, differences=self._differences)

    def count(self, subject: Subject, fate: Fate, times: int = 1) -> None:
        """Counts things that had this fate, of which there is nothing more to say."""
        if times:
            self._counts[subject][fate] += times

    def add(self, differences: Iterable[Difference]) -> None:
        """Counts and lists these differences."""
        for difference in differences:
            self.count(difference.subject, difference.fate)
            self._differences.append(difference)

    def add_cases(self, matches: Matches[KnownCase], *, may_miss_some: bool) -> None:
        """Accounts for the cases and their checks.

        `may_miss_some` says that a case which seems to be gone may be in an unreadable file.
        """
        if not may_miss_some:
            for old in matches.gone:
                self.add([about(old, "case", "gone", "the case is gone", "acceptance")])
        for old, new in matches.pairs:
            differences = list(_case_differences(old, new))
            self._differences += differences
            is_changed = any(difference.fate == "changed" for difference in differences)
            self.count("case", "changed" if is_changed else "kept")
            if old.inputs is not None:
                self._add_checks(old, new)
        self.add(about(new, "case", "added", "the case is new") for new in matches.added)

    def _add_checks(self, old: KnownCase, new: KnownCase) -> None:
        if [check.key for check in old.checks] == [check.key for check in new.checks]:
            self.count("check", "kept", len(new.checks))
            return
        matches = match_checks(old.checks, new.checks)
        for check in matches.gone:
            self.add([about(new, "check", "gone", f"{check.text} is gone", "acceptance")])
        for then, now in matches.pairs:
            if then.key == now.key:
                self.count("check", "kept")
            else:
                needs: Needs = "old-version" if can_apply(then, now) else "same-answers"
                text = _relabel_text(new, then, now) or _change_text(then, now)
                self.add([about(new, "check", "changed", text, needs)])
        self.add(about(new, "check", "added", f"{check.text} is new") for check in matches.added)

        # Told what is expected, a model passes whatever its prompt is worth.
        were_silent = [now for then, now in matches.pairs if not then.feeds_back]
        for check in (*were_silent, *matches.added):
            if check.feeds_back:
                text = f"{check.name} now tells the model of its failure, for a correction"
                self._differences.append(about(new, "check", "changed", text, "no-feedback"))


def about(
    case: KnownCase, subject: Subject, fate: Fate, text: str, needs: Needs = "nothing"
) -> Difference:
    """Makes a difference that concerns one case."""
    return Difference(
        subject=subject, fate=fate, name=case.id, title=case.title, text=text, needs=needs
    )


def _case_differences(old: KnownCase, new: KnownCase) -> Iterator[Difference]:
    if not old.asks_the_same_as(new):
        yield about(new, "case", "changed", _edit_text(old, new), "acceptance")
    elif old.id != new.id:
        text = "the case has a new id" if old.title else f"the case was named {old.id}"
        yield about(new, "case", "kept", text)
    if new.excuse and not old.excuse:
        yield about(new, "case", "changed", f"the case is now {new.excuse}", "acceptance")


def _edit_text(old: KnownCase, new: KnownCase) -> str:
    if old.inputs is None:
        return "its inputs or its checks were edited"
    if old.text == new.text:
        return "its inputs were edited"
    then = _from_first_difference(old.text, new.text)
    now = _from_first_difference(new.text, old.text)
    return f'its inputs were edited: "{then}" is now "{now}"'


def _from_first_difference(text: str, other: str) -> str:
    """Shortens a text so that what differs from the other one stays in."""
    alike = 0
    while alike < min(len(text), len(other)) and text[alike] == other[alike]:
        alike += 1
    if alike < _QUOTED_LENGTH // 2:
        return shorten(text, _QUOTED_LENGTH)
    return shorten(f"...{text[alike - _QUOTED_LENGTH // 4 :]}", _QUOTED_LENGTH)


def _relabel_text(case: KnownCase, old: CheckInfo, new: CheckInfo) -> str | None:
    """Describes a change to the check that `scoring.label` implies, which nobody has written."""
    if not any(check.kind == "scoring.label" for check in case.checks):
        return None
    labels = [
        check.detail.removesuffix(_OPTIONS_OF_A_LABEL)
        for check in (old, new)
        if (check.kind, check.path, check.written_in) == ("equals", "", "suite")
        and check.detail.endswith(_OPTIONS_OF_A_LABEL)
    ]
    return f"its label was {labels[0]}, is now {labels[1]}" if len(set(labels)) == 2 else None


def _change_text(old: CheckInfo, new: CheckInfo) -> str:
    if old.name != new.name:
        return f"{old.text} is now {new.text}"
    if old.detail != new.detail:
        return f"{old.name} was {old.detail or 'plain'}, is now {new.detail or 'plain'}"
    if new.kind == FUNCTION_KIND:
        return "the test's code changed"
    if old.code != new.code:
        return f"the code, workspace or judge behind {new.text} changed"
    return f"{new.text} changed"


class Remark(NamedTuple):
    """A report says this text of the case or the setting with this title."""

    title: str
    text: str


def remark_lines(remarks: Sequence[Remark]) -> list[str]:
    """Writes a line for each remark. What is said of many cases, it says once."""
    titles_by_text: dict[str, list[str]] = defaultdict(list)
    for title, text in remarks:
        titles_by_text[text].append(title)
    lines = []
    for text, titles in titles_by_text.items():
        if len(titles) <= _MOST_LINES_WITH_ONE_TEXT:
            lines += [f"{title}: {text}" for title in titles]
        else:
            lines.append(f"{titles[0]}, {titles[1]} and {len(titles) - 2:,} more: {text}")
    return lines
