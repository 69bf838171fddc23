"""Finds which of the cases and checks that there were before are which of those there are now."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from .._checks.assertions.base import NEGATION
from .._checks.identity import CheckInfo
from .._suite.case import Case
from .._suite.contents import Entry, unnamed_title
from .._suite.standard import Standard
from .baseline import BaselineCase
from .run_info import CaseInfo

T = TypeVar("T")

_MADE_UP_ID = re.compile(r"(?P<file>.*)-(?P<hash>[0-9a-f]{8})")
_LEAST_LIKENESS_OF_AN_EDIT = 70
_MOST_TEXTS_COMPARED = 1_000_000


def ask_the_same(one: "Hashed", other: "Hashed") -> bool:
    """Says whether two cases are known to give the model the same inputs.

    A case of version 1 has only one hash, of its inputs and its checks together.
    """
    if one.inputs is None or other.inputs is None:
        return one.fingerprint == other.fingerprint
    if one.sent_inputs is not None and one.sent_inputs == other.sent_inputs:
        return True
    return one.inputs == other.inputs


@dataclass(frozen=True, kw_only=True, eq=False)
class KnownCase:
    """This much is known of a case, whether it is in the suite, at the ref or in a baseline."""

    id: str
    title: str | None
    """A case whose id was made from its inputs is called this. One with its own id has none."""
    text: str
    fingerprint: str
    inputs: str | None
    """A baseline of version 1 has no inputs, and no checks."""
    sent_inputs: str | None
    checks: Sequence[CheckInfo]
    excuse: str | None
    """This says how the case is excused, as in "skipped", if it is."""

    @classmethod
    def of_case(cls, id: str, title: str | None, case: Case, standard: Standard) -> "KnownCase":
        """Describes a case as a case file has it."""
        excuse = None
        if case.skip:
            excuse = "skipped"
        elif case.xfail:
            excuse = "marked xfail"
        return cls(
            id=id,
            title=title,
            text=standard.text,
            fingerprint=standard.fingerprint,
            inputs=standard.inputs,
            sent_inputs=standard.sent_inputs,
            checks=standard.checks,
            excuse=excuse,
        )

    @classmethod
    def of_entry(cls, entry: Entry) -> "KnownCase":
        """Describes a case of the suite as it is now."""
        title = None if entry.is_named else entry.title
        return cls.of_case(entry.task.id, title, entry.task.case, entry.standard)

    @classmethod
    def of_line(cls, line: BaselineCase) -> "KnownCase":
        """Describes a case as a baseline has it."""
        return cls(
            id=line.id,
            title=None if line.is_named else unnamed_title(line.id.rpartition("-")[0], line.text),
            text=line.text,
            fingerprint=line.fingerprint,
            inputs=line.inputs,
            sent_inputs=line.sent_inputs,
            checks=line.checks,
            excuse="skipped or marked xfail" if line.excused else None,
        )

    def asks_the_same_as(self, other: "KnownCase") -> bool:
        """Says whether two cases are known to give the model the same inputs."""
        return ask_the_same(self, other)


Hashed = KnownCase | BaselineCase | CaseInfo


class Matches(Generic[T]):
    """Pairs old things with new ones, by the surest sign first."""

    def __init__(self, olds: Sequence[T], news: Sequence[T]) -> None:
        self.pairs: list[tuple[T, T]] = []
        self.gone = list(olds)
        self.added = list(news)

    def pair_by(self, sign_of: Callable[[T], Hashable | None]) -> None:
        """Pairs those that are still single and have the same sign, in their order."""
        if not self.gone or not self.added:
            return
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for position, old in enumerate(self.gone):
            sign = sign_of(old)
            if sign is not None:
                waiting[sign].append(position)
        partners = {}
        for position, new in enumerate(self.added):
            candidates = waiting.get(sign_of(new))
            if candidates:
                partners[position] = candidates.popleft()
        self.pair_at(partners)

    def pair_at(self, partners: dict[int, int]) -> None:
        """Pairs singles by their positions: each key is one in `added`, and its value in `gone`."""
        self.pairs += [(self.gone[old], self.added[new]) for new, old in partners.items()]
        taken = set(partners.values())
        self.gone = [old for position, old in enumerate(self.gone) if position not in taken]
        self.added = [new for position, new in enumerate(self.added) if position not in partners]


def match_cases(olds: Sequence[KnownCase], news: Sequence[KnownCase]) -> Matches[KnownCase]:
    """Pairs cases by their ids and inputs, then by either alone, and last by like texts."""
    matches = Matches(olds, news)
    matches.pair_by(lambda case: (case.id, case.fingerprint))
    matches.pair_by(lambda case: case.inputs and (case.id, case.inputs))
    matches.pair_by(lambda case: case.fingerprint)
    matches.pair_by(lambda case: case.inputs)
    matches.pair_by(lambda case: case.sent_inputs and (case.id, case.sent_inputs))
    matches.pair_by(lambda case: case.sent_inputs)
    matches.pair_by(lambda case: case.id)
    matches.pair_by(_hash_in_id)
    _pair_edited_rows(matches)
    return matches


def _hash_in_id(case: KnownCase) -> str | None:
    """Returns the hash of the inputs that a made-up id ends in. Version 1 has no other."""
    made_up = _MADE_UP_ID.fullmatch(case.id)
    return made_up["hash"] if made_up else None


def _pair_edited_rows(matches: Matches[KnownCase]) -> None:
    """Pairs the cases without an id whose texts are nearly the same: an edit gave them new ids."""
    olds = {position: case.text for position, case in enumerate(matches.gone) if case.title}
    news = {position: case.text for position, case in enumerate(matches.added) if case.title}
    # Past the limit the rows read as gone and added, which needs accepting just the same.
    if not 0 < len(olds) * len(news) <= _MOST_TEXTS_COMPARED:
        return
    from rapidfuzz import fuzz, process

    closest = []
    for position, text in news.items():
        for _, likeness, old_position in process.extract(
            text, olds, scorer=fuzz.ratio, score_cutoff=_LEAST_LIKENESS_OF_AN_EDIT
        ):
            closest.append((-likeness, position, old_position))
    partners: dict[int, int] = {}
    for _, position, old_position in sorted(closest):
        if position not in partners and old_position in olds:
            partners[position] = old_position
            del olds[old_position]
    matches.pair_at(partners)


def match_checks(olds: Sequence[CheckInfo], news: Sequence[CheckInfo]) -> Matches[CheckInfo]:
    """Pairs one case's checks. The two of a pair have different keys if the check was changed."""
    matches = Matches(olds, news)
    matches.pair_by(lambda check: check.key)
    # A check that was written twice, and now once, is still there.
    new_keys = {check.key for check in news}
    matches.gone = [check for check in matches.gone if check.key not in new_keys]
    matches.pair_by(lambda check: (check.kind, check.place, check.detail))
    matches.pair_by(lambda check: (check.kind, check.place, check.written_in))
    matches.pair_by(_place_of_assertion)
    return matches


def _place_of_assertion(check: CheckInfo) -> Hashable | None:
    """Lets one type take another's place, as when `contains` is tightened to `equals`."""
    if not check.written_in or check.code:
        return None
    return check.written_in, check.place, check.kind.startswith(NEGATION)


def can_apply(old: CheckInfo, new: CheckInfo) -> bool:
    """Says whether a changed check's old version can run: it is data, or its code is unchanged."""
    return old.code is None or old.code == new.code
