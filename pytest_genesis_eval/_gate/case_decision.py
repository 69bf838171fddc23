"""The decision on one case."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from math import comb

from .baseline import BaselineCase, Sample
from .result import GateBasis
from .run_info import Decision
from .samples import twin_of


@dataclass(frozen=True)
class CaseRules:
    fingerprint: str
    baseline: BaselineCase | None = None
    strict: bool = False
    pass_rate: float | None = None
    xfail: str | None = None


@cache
def failures_needed(passes: int, samples: int, cases: int, alpha: float) -> int:
    """The shortest run of failures that is rarer by chance than this case's part of alpha."""
    return next(
        m
        for m in count(1)
        if comb(samples, passes) / comb(samples + m, passes) <= alpha / 2 / cases
    )


def holds(samples: Sequence[Sample], pass_rate: float | None) -> bool:
    return sum(sample.passed for sample in samples) / len(samples) >= (pass_rate or 1)


def _failed(reason: str = "") -> Decision:
    return Decision(outcome="failed", reason=reason)


def _excused(reason: str) -> Decision:
    return Decision(outcome="xfail", reason=reason)


async def decide(
    basis: GateBasis,
    rules: CaseRules,
    samples: Sequence[Sample],
    redraw: Callable[[], Awaitable[Sample]],
) -> Decision:
    if holds(samples, rules.pass_rate):
        return Decision(outcome="passed")
    if rules.xfail or basis.updating:
        return _excused(rules.xfail or "accepted into the baseline")
    if basis.among_variants:
        return _excused("variants are being compared")
    if rules.pass_rate:
        return _failed(f"under {rules.pass_rate:.0%} of its samples passed")
    if basis.baseline_cases is None:
        return _failed()

    old = rules.baseline
    twins = [(sample, twin_of(sample, old)) for sample in samples]
    if any(twin and twin.passed and not sample.passed for sample, twin in twins):
        return _failed("the same reply passed in the baseline, so a schema or check changed")
    fresh = [sample for sample, twin in twins if twin is None]
    if old and all(sample.passed for sample in fresh):
        return _excused(_as_before(old))
    if rules.strict:
        return _failed("strict: one failure blocks")

    if old is None or old.fingerprint != rules.fingerprint:
        old, passes = None, (drawn := basis.settings.baseline_samples)
    elif (passes := old.passes) < (drawn := len(old.samples)) - 1 or not passes:
        return _excused(_as_before(old))
    needed = failures_needed(passes, drawn, max(basis.baseline_cases, 1), basis.settings.alpha)
    failures, passed = len(fresh), any(sample.passed for sample in samples)
    while not passed and failures < needed:
        passed = (await redraw()).passed
        failures += not passed
    if passed:
        return _excused(_as_before(old) if old else "flaky, not in the baseline")
    before = f"passed {old.record} in the baseline" if old else "new or changed"
    return _failed(f"{before}, and now failed {failures} times in a row")


def _as_before(old: BaselineCase) -> str:
    return f"flaky, {old.record} in the baseline" if old.passes else "known failure"
