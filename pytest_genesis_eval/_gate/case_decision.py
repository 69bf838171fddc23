"""Decides whether one case blocks the merge. docs/gate.md lists the rules in the same order.

Every function here goes from the samples so far to an answer, or to a request for one more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import comb
from typing import Literal, NamedTuple

from .._suite.functions import file_in_id
from .baseline import WHOLE_CASE, Sample, TrackRecord
from .result import GateBasis
from .run_info import Decision
from .samples import Observation, Pairing, twin_of


@dataclass(frozen=True)
class CaseRules:
    """The decision on a case depends on these facts about it, beside its samples."""

    pairing: Pairing | None = None
    strict: bool = False
    """One fresh failure blocks, with no redraw."""
    pass_rate: float | None = None
    """This share of the samples must pass. Without it, all must."""
    xfail: str | None = None
    """The case is expected to fail, for this reason."""

    @property
    def known(self) -> Pairing | None:
        """This is the pairing, unless the baseline says nothing of the case as it is now."""
        return self.pairing if self.pairing and self.pairing.is_same else None


class Standing(NamedTuple):
    """A guard, which is a reliable case or a reliable check, stands like this in a run."""

    state: Literal["holds", "open", "broken"]
    """It is `open` while it has only failed, and not yet too often for chance."""
    reason: str = ""


@cache
def failures_needed(passes: int, samples: int, guards: int, alpha: float) -> int:
    """Returns the shortest run of failures that is rarer by chance than one guard's part of alpha.

    The guard held in `passes` of its `samples`, and shares alpha with so many `guards`.
    """
    # Half of alpha goes to the suite test, and the cases share the other half.
    allowed_chance = alpha / 2 / guards
    failures = 1
    # This is the chance that all the passes fall among the baseline's samples by luck alone.
    while comb(samples, passes) / comb(samples + failures, passes) > allowed_chance:
        failures += 1
    return failures


def holds(passes: Sequence[bool], pass_rate: float | None) -> bool:
    """Says whether enough samples passed: the share `pass_rate`, or without one all of them."""
    return sum(passes) / len(passes) >= (pass_rate or 1)


def keeps(guard: str, seen: Observation) -> bool:
    """Says whether a guard held in one new sample."""
    if guard == WHOLE_CASE:
        return seen.passed
    return guard not in seen.sample.failed and guard not in seen.failed_new


def _kept_then(guard: str, old: Sample) -> bool:
    return old.passed if guard == WHOLE_CASE else guard not in old.failed


def _twin(rules: CaseRules, seen: Observation) -> Sample | None:
    return twin_of(seen.sample, rules.pairing.old) if rules.pairing else None


def _is_news(rules: CaseRules, guard: str, seen: Observation) -> bool:
    """Says whether a guard fails in a sample, other than in a replay of a failure."""
    if keeps(guard, seen):
        return False
    twin = _twin(rules, seen)
    if twin is None:
        return True
    # The baseline has accepted this very reply, whatever a newer check makes of it.
    return guard not in seen.failed_new and _kept_then(guard, twin)


def _fails_on_a_reply_that_passed(rules: CaseRules, guard: str, seen: Observation) -> bool:
    """Says whether nothing but a changed check, and no chance, can have made a guard fail."""
    twin = _twin(rules, seen)
    if twin is None or not set(seen.sample.recording_ids).issubset(twin.recording_ids):
        return False
    return _is_news(rules, guard, seen)


def _guards(basis: GateBasis, rules: CaseRules) -> dict[str, TrackRecord]:
    known = rules.known
    samples = basis.settings.baseline_samples
    # What is new or changed is treated as if it had always passed.
    flawless = TrackRecord(samples, samples)
    if known is None:
        return {WHOLE_CASE: flawless}
    still_there = {WHOLE_CASE, *known.old_key_of.values()}
    guards = {key: record for key, record in known.line.guards.items() if key in still_there}
    if WHOLE_CASE not in guards:
        guards |= dict.fromkeys(known.new_checks, flawless)
    return guards


def _history_text(rules: CaseRules, guard: str, record: TrackRecord) -> str:
    if rules.known is None:
        return "new or changed"
    if guard in rules.known.new_checks:
        return f"{rules.known.new_checks[guard].text} is not yet in the baseline"
    line = rules.known.line
    subject = "passed" if guard == WHOLE_CASE else f"{line.check_text(guard)} held in"
    where = "the baseline" if record.samples == len(line.samples) else "the baselines so far"
    return f"{subject} {record.passes} of {record.samples} in {where}"


def _failures_that_break(basis: GateBasis, record: TrackRecord, guards_of_case: int) -> int:
    sharing = (basis.baseline_cases or 1) * guards_of_case
    alpha = basis.settings.alpha
    least = basis.settings.baseline_samples
    # A long record must not make two unlucky samples enough, so one baseline's need is a floor.
    return max(
        failures_needed(record.passes, record.samples, sharing, alpha),
        failures_needed(least, least, sharing, alpha),
    )


def failures_to_break(basis: GateBasis, rules: CaseRules) -> dict[str, int]:
    """Returns each of a case's guards, with the number of failures in a row at which it blocks."""
    guards = _guards(basis, rules)
    return {guard: _failures_that_break(basis, one, len(guards)) for guard, one in guards.items()}


def standings(
    basis: GateBasis, rules: CaseRules, seen: Sequence[Observation]
) -> dict[str, Standing]:
    """Says how each of a case's guards stands after these samples."""
    guards = _guards(basis, rules)
    found = {}
    for guard, record in guards.items():
        failures = sum(_is_news(rules, guard, one) for one in seen)
        needed = _failures_that_break(basis, record, len(guards))
        if not failures or any(keeps(guard, one) for one in seen):
            found[guard] = Standing("holds")
        elif any(_fails_on_a_reply_that_passed(rules, guard, one) for one in seen):
            found[guard] = Standing("broken", _same_reply_text(rules, guard))
        elif failures < needed:
            found[guard] = Standing("open")
        else:
            before = _history_text(rules, guard, record)
            found[guard] = Standing("broken", f"{before}, and now failed {failures} times in a row")
    return found


def _same_reply_text(rules: CaseRules, guard: str) -> str:
    if rules.pairing and file_in_id(rules.pairing.line.id):
        return "the same replies passed in the baseline, so the application or the test changed"
    passed = "passed"
    if guard != WHOLE_CASE and rules.pairing:
        passed = f"passed {rules.pairing.line.check_text(guard)}"
    return f"the same reply {passed} in the baseline, so a schema or check changed"


def decide(
    basis: GateBasis,
    rules: CaseRules,
    samples: Sequence[Observation],
    redraws: Sequence[Observation] = (),
) -> Decision | None:
    """Decides a case's outcome, or returns None to ask for one more redraw."""
    if holds([one.passed for one in samples], rules.pass_rate):
        return Decision(outcome="passed")
    if rules.xfail:
        return _excused(rules.xfail)
    if basis.updating:
        return _decide_in_update(basis, rules, [*samples, *redraws])
    if basis.among_variants:
        return _excused("variants are being compared")
    if rules.pass_rate:
        return _failed(f"under {rules.pass_rate:.0%} of its samples passed")
    if basis.baseline_cases is None:
        return _failed()

    if any(_fails_on_a_reply_that_passed(rules, WHOLE_CASE, one) for one in samples):
        return _failed(_same_reply_text(rules, WHOLE_CASE))
    if rules.strict and any(_is_news(rules, WHOLE_CASE, one) for one in samples):
        return _failed("strict: one failure blocks")

    found = standings(basis, rules, [*samples, *redraws]).values()
    for standing in found:
        if standing.state == "broken":
            return _failed(standing.reason)
    if any(standing.state == "open" for standing in found):
        return None
    return _excused_as_before(rules, samples)


def decide_by_all(
    basis: GateBasis,
    all_rules: Sequence[CaseRules],
    samples: Sequence[Observation],
    redraws: Sequence[Observation] = (),
) -> Decision | None:
    """Decides a case that must satisfy several sets of rules, such as its own and the ref's."""
    decisions = [decide(basis, rules, samples, redraws) for rules in all_rules]
    for decision in decisions:
        if decision is not None and decision.outcome == "failed":
            return decision
    return None if None in decisions else decisions[0]


def _decide_in_update(
    basis: GateBasis, rules: CaseRules, seen: Sequence[Observation]
) -> Decision | None:
    """Accepts a failure, once redraws have shown whether it is noise or the end of a guard."""
    if rules.known is not None:
        found = standings(basis, rules, seen).values()
        if any(standing.state == "open" for standing in found):
            return None
    return _excused("accepted into the baseline")


def is_fixed(basis: GateBasis, rules: CaseRules, seen: Sequence[Observation]) -> bool | None:
    """Says whether a known failure now passes reliably, or returns None to ask for a redraw."""
    known = rules.known
    if known is None or rules.xfail or known.line.passes or WHOLE_CASE in known.line.guards:
        return False
    if not seen or not all(one.passed or one.fails_only_at_ref for one in seen):
        return False
    # A run of passes after failures is as rare by chance as the reverse.
    olds = len(known.old)
    needed = failures_needed(olds, olds, basis.baseline_cases or 1, basis.settings.alpha)
    return True if len(seen) >= max(needed, olds) else None


def _failed(reason: str = "") -> Decision:
    return Decision(outcome="failed", reason=reason)


def _excused(reason: str) -> Decision:
    return Decision(outcome="xfail", reason=reason)


def _excused_as_before(rules: CaseRules, samples: Sequence[Observation]) -> Decision:
    """Excuses a failure that is no news, and says what the baseline knows of the case."""
    pairing = rules.pairing
    if pairing is None or not (pairing.is_same or any(_twin(rules, one) for one in samples)):
        return _excused("flaky, not in the baseline")
    if pairing.line.passes == 0:
        return _excused("known failure")
    return _excused(f"flaky, {pairing.line.passes_text} in the baseline")
