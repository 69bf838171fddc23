"""Two runs of a suite are set side by side here, for the dashboard's page that compares them."""

from typing import TypedDict

from ..._gate.comparison import compare, worsenings
from ..._gate.result import Comparison
from ..._gate.run_info import CaseResult
from ..._gate.samples import answer_text
from ..._results.artifact import SuiteResult
from ..._results.run_pairs import measured_in_both, pair_runs, pass_share, passes
from ..._util.jsondata import shorten

_LONGEST_ANSWER = 400


class Side(TypedDict):
    """A side shows how one case fared in one of the two runs."""

    status: str
    passes: str
    answer: str


class CaseSides(TypedDict):
    """This shows one case in both runs, and whether its share of passes changed."""

    id: str
    changed: bool
    old: Side
    new: Side


class SideBySide(TypedDict):
    """This compares two runs of a suite, by their metrics and case by case."""

    comparison: Comparison
    worse: list[str]
    cases: list[CaseSides]


def side_by_side(old: SuiteResult, new: SuiteResult) -> SideBySide:
    """Compares two runs under the new one's gate settings, on the cases that both measured."""
    pairs = pair_runs(old, new)
    settings = new.basis.settings
    comparison = compare(pairs, settings)
    blockers = worsenings(pairs, comparison, settings)
    return SideBySide(
        comparison=comparison,
        worse=[f"{blocker.name} {blocker.reason}" for blocker in blockers],
        cases=_cases(old, new),
    )


def _cases(old: SuiteResult, new: SuiteResult) -> list[CaseSides]:
    """Lists the changed cases, from the largest drop to the largest gain, and then the others."""
    changed = []
    unchanged = []
    for before, after in sorted(measured_in_both(old, new), key=_gain):
        has_changed = pass_share(before) != pass_share(after)
        sides = CaseSides(id=after.id, changed=has_changed, old=_side(before), new=_side(after))
        if has_changed:
            changed.append(sides)
        else:
            unchanged.append(sides)
    return changed + unchanged


def _gain(pair: tuple[CaseResult, CaseResult]) -> float:
    before, after = pair
    return pass_share(after) - pass_share(before)


def _side(case: CaseResult) -> Side:
    case_passed = case.status == "passed"
    typical_sample = next(sample for sample in case.samples if sample.passed == case_passed)
    return Side(
        status=case.status,
        passes=passes(case),
        answer=shorten(answer_text(typical_sample), _LONGEST_ANSWER),
    )
