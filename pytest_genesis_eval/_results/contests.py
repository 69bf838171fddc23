"""Which of two variants is better, if either: the gate's test, in both directions."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from .._gate.baseline import Sample
from .._gate.comparison import Pair, compare
from .._gate.result import Comparison
from .._gate.samples import to_sample
from .._records.metrics import USAGE
from .._suite.gate_settings import GateSettings
from .._suite.settings import DEFAULT_VARIANT
from .artifact import Contest, SuiteResult
from .run_pairs import changed_cases, measured_in_both, pass_share

Sides = Sequence[tuple[list[Sample], list[Sample]]]
"""For each case, a's samples and b's."""


def better_side(sides: Sides, alpha: float) -> tuple[int | None, Comparison]:
    """0 for a, 1 for b; None where neither is, or where each is in some metric."""
    settings = GateSettings.model_construct(alpha=alpha)
    forward = compare([Pair(a, b, []) for a, b in sides], settings, (*USAGE, "time"))
    backward = compare([Pair(b, a, []) for a, b in sides], settings, ())
    wins = [
        any(change.p is not None and change.p <= alpha / 2 for change in one.metrics.values())
        for one in (forward, backward)
    ]
    forward.could_miss = None
    return wins.index(True) if sum(wins) == 1 else None, forward


def _contest(a: SuiteResult, b: SuiteResult, alpha: float) -> Contest:
    sides = [
        ([*map(to_sample, x.samples)], [*map(to_sample, y.samples)])
        for x, y in measured_in_both(a, b)
    ]
    side, comparison = better_side(sides, alpha)
    names = [suite.variant or DEFAULT_VARIANT for suite in (a, b)]
    complete = not (a.counts.errored or b.counts.errored)
    changed = changed_cases(a, b)
    return Contest(
        path=a.path,
        a=names[0],
        b=names[1],
        complete=complete,
        winner=names[side] if complete and side is not None else None,
        won=[y.id for x, y in changed if pass_share(y) > pass_share(x)],
        lost=[y.id for x, y in changed if pass_share(y) < pass_share(x)],
        comparison=comparison,
    )


def contests(suites: Sequence[SuiteResult]) -> Iterator[Contest]:
    for path in dict.fromkeys(suite.path for suite in suites):
        pairs = list(combinations((suite for suite in suites if suite.path == path), 2))
        # The pairs share alpha, so that more variants do not mean more false winners.
        yield from (_contest(a, b, a.basis.settings.alpha / len(pairs)) for a, b in pairs)
