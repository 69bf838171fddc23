"""Finds which of two variants is better, if either, with the gate's test in both directions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from .._gate.baseline import Sample
from .._gate.comparison import compare
from .._gate.pairs import Pair
from .._gate.result import Comparison
from .._gate.run_info import CaseResult
from .._gate.samples import to_sample
from .._records.metrics import TIME, USAGE
from .._suite.gate_settings import GateSettings
from .._suite.settings import DEFAULT_VARIANT
from .artifact import Contest, SuiteResult
from .run_pairs import changed_cases, measured_in_both, pass_share

Sides = Sequence[tuple[list[Sample], list[Sample]]]
"""Holds, for each case, the samples of side a and those of side b."""

_SIDE_A = 0
_SIDE_B = 1


def contests(suites: Sequence[SuiteResult]) -> Iterator[Contest]:
    """Yields a contest for every two variants of the same suite."""
    variants_by_path: dict[str, list[SuiteResult]] = defaultdict(list)
    for suite in suites:
        variants_by_path[suite.path].append(suite)

    for variants in variants_by_path.values():
        pairs = list(combinations(variants, 2))
        for suite_a, suite_b in pairs:
            # The pairs share alpha, so that more variants do not mean more false winners.
            alpha = suite_a.basis.settings.alpha / len(pairs)
            yield _contest(suite_a, suite_b, alpha)


def better_side(sides: Sides, alpha: float) -> tuple[int | None, Comparison]:
    """Returns the side that is better beyond noise, and the comparison of b with a.

    The side is 0 for a and 1 for b. It is None where neither is better, or each is in some metric.
    """
    settings = GateSettings.model_construct(alpha=alpha)
    a_to_b = compare([Pair(a, b, []) for a, b in sides], settings, (*USAGE, TIME.name))
    b_to_a = compare([Pair(b, a, []) for a, b in sides], settings, ())
    a_to_b.could_miss = None

    a_is_better = _shows_a_drop(a_to_b, alpha)
    b_is_better = _shows_a_drop(b_to_a, alpha)
    if a_is_better and not b_is_better:
        return _SIDE_A, a_to_b
    if b_is_better and not a_is_better:
        return _SIDE_B, a_to_b
    return None, a_to_b


def _shows_a_drop(comparison: Comparison, alpha: float) -> bool:
    # Each of the two directions gets half of alpha.
    changes = comparison.metrics.values()
    return any(change.p is not None and change.p <= alpha / 2 for change in changes)


def _contest(suite_a: SuiteResult, suite_b: SuiteResult, alpha: float) -> Contest:
    sides = [
        (_samples(case_a), _samples(case_b))
        for case_a, case_b in measured_in_both(suite_a, suite_b)
    ]
    side, comparison = better_side(sides, alpha)

    name_a = suite_a.variant or DEFAULT_VARIANT
    name_b = suite_b.variant or DEFAULT_VARIANT
    complete = not (suite_a.counts.errored or suite_b.counts.errored)
    winner = None
    if complete and side is not None:
        winner = name_a if side == _SIDE_A else name_b

    won = []
    lost = []
    for case_a, case_b in changed_cases(suite_a, suite_b):
        if pass_share(case_b) > pass_share(case_a):
            won.append(case_b.id)
        else:
            lost.append(case_b.id)

    return Contest(
        path=suite_a.path,
        a=name_a,
        b=name_b,
        complete=complete,
        winner=winner,
        won=won,
        lost=lost,
        comparison=comparison,
    )


def _samples(case: CaseResult) -> list[Sample]:
    return [to_sample(record) for record in case.samples]
