"""Finds which of the cases and checks that there were before are which of those there are now."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from .._checks.identity import CheckInfo
from .baseline import Baseline
from .result import CaseNote
from .standard import CaseStandard, Standard

T = TypeVar("T")

_MADE_UP_ID = re.compile(r"(?P<file>.*)-(?P<hash>[0-9a-f]{8})")
_LEAST_LIKENESS_OF_AN_EDIT = 70
_MOST_TEXTS_COMPARED = 1_000_000
_MOST_FORMER_IDS = 5


class Matches(Generic[T]):
    """Pairs old things with new ones, by the surest sign first."""

    def __init__(self, olds: Sequence[T], news: Sequence[T]) -> None:
        self.counterparts: list[T | None] = [None] * len(news)
        """Each new thing has its old one here, at its own position."""
        self.gone = dict(enumerate(olds))
        """This and `added` hold those that are still single, by their positions."""
        self.added = dict(enumerate(news))
        self._news = news

    @property
    def pairs(self) -> list[tuple[T, T]]:
        """Each of these is an old thing and its new one."""
        both = zip(self.counterparts, self._news, strict=True)
        return [(old, new) for old, new in both if old is not None]

    def pair(self, old_position: int, new_position: int) -> None:
        """Pairs two that are still single."""
        self.counterparts[new_position] = self.gone.pop(old_position)
        del self.added[new_position]

    def pair_by(self, sign_of: Callable[[T], Hashable | None]) -> None:
        """Pairs those that are still single and have the same sign, in their order."""
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for position, old in self.gone.items():
            sign = sign_of(old)
            if sign is not None:
                waiting[sign].append(position)
        for position, new in list(self.added.items()):
            candidates = waiting.get(sign_of(new))
            if candidates:
                self.pair(candidates.popleft(), position)


def match_cases(
    olds: Sequence[CaseStandard], news: Sequence[CaseStandard]
) -> Matches[CaseStandard]:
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


def _hash_in_id(case: CaseStandard) -> str | None:
    """Returns the hash of the inputs that a made-up id ends in."""
    made_up = _MADE_UP_ID.fullmatch(case.id)
    return made_up["hash"] if made_up else None


def _pair_edited_rows(matches: Matches[CaseStandard]) -> None:
    """Pairs the cases without an id whose texts are nearly the same: an edit gave them new ids."""
    olds = {position: case.text for position, case in matches.gone.items() if case.title}
    news = {position: case.text for position, case in matches.added.items() if case.title}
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
    for _, position, old_position in sorted(closest):
        if position in matches.added and old_position in matches.gone:
            matches.pair(old_position, position)


def match_checks(olds: Sequence[CheckInfo], news: Sequence[CheckInfo]) -> Matches[CheckInfo]:
    """Pairs one case's checks. The two of a pair have different keys if the check was changed."""
    matches = Matches(olds, news)
    matches.pair_by(lambda check: check.key)
    # A check that was written twice, and now once, is still there.
    new_keys = {check.key for check in news}
    matches.gone = {at: check for at, check in matches.gone.items() if check.key not in new_keys}
    matches.pair_by(lambda check: (check.kind, check.place, check.detail))
    matches.pair_by(lambda check: (check.kind, check.place, check.written_in))
    matches.pair_by(_place_of_assertion)
    return matches


def _place_of_assertion(check: CheckInfo) -> Hashable | None:
    """Lets one type take another's place, as when `contains` is tightened to `equals`."""
    if not check.written_in or check.code:
        return None
    return check.written_in, check.place, check.is_negated


def can_apply(old: CheckInfo, new: CheckInfo) -> bool:
    """Says whether a changed check's old version can run: it is data, or its code is unchanged."""
    return old.code is None or old.code == new.code


def former_ids(case: CaseStandard, old: CaseStandard) -> list[str]:
    """Returns the other ids under which a case may have recordings, if it was this old one."""
    ids = dict.fromkeys([*case.former_ids, old.id, *old.former_ids])
    ids.pop(case.id, None)
    return list(ids)[:_MOST_FORMER_IDS]


def with_baseline(standard: Standard, baseline: Baseline | None) -> Standard:
    """Returns a standard in which each case has its line of this baseline, and of no other."""
    lines = Standard.of_baseline(baseline).cases if baseline else []
    matches = match_cases(lines, standard.cases)
    cases = []
    for case, old in zip(standard.cases, matches.counterparts, strict=True):
        if old is not None:
            case = case.but(
                baseline=old.baseline,
                former_ids=former_ids(case, old),
                may_be_excused=bool(case.excused or old.excused),
            )
        elif case.baseline is not None:
            case = case.but(baseline=None)
        cases.append(case)
    gone = [CaseNote(id=old.id, title=old.title, text="gone") for old in matches.gone.values()]
    return replace(
        standard,
        cases=cases,
        baseline_cases=len(lines) if baseline else None,
        gone=[] if standard.may_lack_cases else gone,
    )
