"""Decides whether one case blocks the merge. docs/gate.md lists the rules in the same order."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import comb

from .baseline import BaselineCase, Sample
from .result import GateBasis
from .run_info import Decision
from .samples import twin_of

Redraw = Callable[[], Awaitable[Sample]]
"""Draws one more sample of the case."""


@dataclass(frozen=True)
class CaseRules:
    """The decision on a case depends on these facts about it, beside its samples."""

    fingerprint: str
    baseline: BaselineCase | None = None
    strict: bool = False
    """One fresh failure blocks, with no redraw."""
    pass_rate: float | None = None
    """This share of the samples must pass. Without it, all must."""
    xfail: str | None = None
    """The case is expected to fail, for this reason."""


@cache
def failures_needed(passes: int, samples: int, cases: int, alpha: float) -> int:
    """Returns the shortest run of failures that is rarer by chance than a case's part of alpha.

    The case passed `passes` of its `samples` in a baseline that has `cases` cases.
    """
    # Half of alpha goes to the suite test, and the cases share the other half.
    allowed_chance = alpha / 2 / cases
    failures = 1
    # This is the chance that all the passes fall among the baseline's samples by luck alone.
    while comb(samples, passes) / comb(samples + failures, passes) > allowed_chance:
        failures += 1
    return failures


def holds(samples: Sequence[Sample], pass_rate: float | None) -> bool:
    """Says whether enough samples passed: the share `pass_rate`, or without one all of them."""
    passes = sum(sample.passed for sample in samples)
    return passes / len(samples) >= (pass_rate or 1)


async def decide(
    basis: GateBasis, rules: CaseRules, samples: Sequence[Sample], redraw: Redraw
) -> Decision:
    """Decides a case's outcome, and redraws it where a failure may be only bad luck."""
    if holds(samples, rules.pass_rate):
        return Decision(outcome="passed")
    if rules.xfail:
        return _excused(rules.xfail)
    if basis.updating:
        return _excused("accepted into the baseline")
    if basis.among_variants:
        return _excused("variants are being compared")
    if rules.pass_rate:
        return _failed(f"under {rules.pass_rate:.0%} of its samples passed")
    if basis.baseline_cases is None:
        return _failed()

    old = rules.baseline
    fresh = []
    for sample in samples:
        twin = twin_of(sample, old)
        if twin is None:
            fresh.append(sample)
        elif twin.passed and not sample.passed:
            return _failed("the same reply passed in the baseline, so a schema or check changed")
    if old is not None and all(sample.passed for sample in fresh):
        # Only replays failed, and they failed in the baseline too.
        return _excused_as_before(old)
    if rules.strict:
        return _failed("strict: one failure blocks")

    if old is not None and old.fingerprint != rules.fingerprint:
        old = None  # The baseline says nothing about a case that has changed.
    if old is not None and not _was_reliable(old):
        return _excused_as_before(old)
    if any(sample.passed for sample in samples):
        return _excused_as_before(old)
    return await _decide_by_redraws(basis, old, len(fresh), redraw)


def _was_reliable(old: BaselineCase) -> bool:
    return old.passes > 0 and old.failures <= 1


async def _decide_by_redraws(
    basis: GateBasis, old: BaselineCase | None, failures: int, redraw: Redraw
) -> Decision:
    """Redraws a case that has only failed, until it passes or has failed too often for chance."""
    settings = basis.settings
    if old is None:
        # A new or changed case is treated as if it had always passed.
        old_passes = settings.baseline_samples
        old_samples = settings.baseline_samples
        before = "new or changed"
    else:
        old_passes = old.passes
        old_samples = len(old.samples)
        before = f"passed {old.passes_text} in the baseline"
    cases = basis.baseline_cases or 1
    needed = failures_needed(old_passes, old_samples, cases, settings.alpha)
    while failures < needed:
        sample = await redraw()
        if sample.passed:
            return _excused_as_before(old)
        failures += 1
    return _failed(f"{before}, and now failed {failures} times in a row")


def _failed(reason: str = "") -> Decision:
    return Decision(outcome="failed", reason=reason)


def _excused(reason: str) -> Decision:
    return Decision(outcome="xfail", reason=reason)


def _excused_as_before(old: BaselineCase | None) -> Decision:
    """Excuses a failure that is no news, and says what the baseline knows of the case."""
    if old is None:
        return _excused("flaky, not in the baseline")
    if old.passes == 0:
        return _excused("known failure")
    return _excused(f"flaky, {old.passes_text} in the baseline")
