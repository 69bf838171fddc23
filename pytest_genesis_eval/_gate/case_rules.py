"""Decides whether one case blocks the merge. docs/gate-rules.md has the same order.

A guard is a reliable case, or a reliable check in a case that is not. Each rule goes from the
samples so far to an answer, or to what it wants drawn next.
"""

from collections.abc import Sequence
from functools import cache
from math import comb

from .._suite.functions import file_in_id
from .baseline import WHOLE_CASE, BaselineCase, Sample, TrackRecord, is_reliable
from .half_broken import Draw, half_broken
from .result import Decision, Excuse
from .samples import CaseSamples, NewSample
from .standard import CaseRules, Standard

ACCEPTED = Decision(outcome="xfail", reason="accepted into the baseline", excuse="update")
_ORDINARY = CaseRules(fingerprint="")
_MOST_FAILURES_AFTER_A_SHORT_RECORD = 20


def decide_case(standard: Standard, samples: CaseSamples) -> Decision | Draw:
    """Decides a case by its own rules, and by the ref's where it has others there."""
    case = samples.case
    all_rules = [case.rules or _ORDINARY, *([case.at_ref] if case.at_ref else [])]
    decisions = [_decide_by(rules, standard, samples) for rules in all_rules]
    for decision in decisions:
        if isinstance(decision, Decision) and decision.outcome == "failed":
            return decision
    for decision in decisions:
        if not isinstance(decision, Decision):
            return decision
    # A case that meets its own checks has passed, unless the ref's block it.
    return Decision(outcome="passed") if has_passed(samples) else decisions[0]


def decide_for_update(standard: Standard, samples: CaseSamples) -> Decision | Draw:
    """Accepts a failure, once redraws have shown whether it is noise or the end of a guard."""
    decision = _without_the_gate(samples)
    if decision is None and samples.line and None in _faults(standard, samples).values():
        return "again"
    return decision or ACCEPTED


def decide_among_variants(standard: Standard, samples: CaseSamples) -> Decision:
    """Lets no case block, since the variants are compared with each other."""
    return _without_the_gate(samples) or _excused("variants", "variants are being compared")


def has_passed(samples: CaseSamples) -> bool:
    """Says whether enough of the run's own samples passed the case's own checks."""
    return _is_enough([one.passed_own for one in samples.own], samples.case.rules or _ORDINARY)


def _is_enough(passes: Sequence[bool], rules: CaseRules) -> bool:
    return sum(passes) / len(passes) >= (rules.pass_rate or 1)


def _without_the_gate(samples: CaseSamples) -> Decision | None:
    if has_passed(samples):
        return Decision(outcome="passed")
    return _excused("marked", samples.xfail) if samples.xfail else None


def _decide_by(rules: CaseRules, standard: Standard, samples: CaseSamples) -> Decision | Draw:
    if _is_enough([one.passed for one in samples.own], rules):
        return Decision(outcome="passed")
    crash = _decide_new_exception(standard, samples)
    if samples.xfail:
        return crash or _excused("marked", samples.xfail)
    if rules.pass_rate:
        reason = f"under {rules.pass_rate:.0%} of its samples passed"
        is_own = rules is samples.case.rules and not has_passed(samples)
        return Decision(outcome="failed", reason=reason, is_absolute=is_own)
    if standard.baseline_cases is None:
        return _failed("")
    if samples.case.is_admitted:  # Redraws could only show what already blocks.
        return _excused("known-failure", "known failure on this branch")
    if not samples.is_row and any(
        _fails_on_a_reply_that_passed(WHOLE_CASE, one) for one in samples.own
    ):
        return _failed(_same_reply_text(samples, WHOLE_CASE))
    if rules.strict and any(_is_news(WHOLE_CASE, one) for one in samples.own):
        return _failed("strict: one failure blocks")
    if isinstance(crash, Decision):
        return crash

    faults = _faults(standard, samples)
    for guard, fault in faults.items():
        if fault is not None:
            return _broken(samples, guard, fault)
    if faults:
        return "again"
    return _decide_half_broken(standard, samples) or crash or _excused_as_before(samples)


def _decide_new_exception(standard: Standard, samples: CaseSamples) -> Decision | Draw | None:
    """Guards every case against an exception that its line lacks, whatever else is excused."""
    kinds = samples.new_exceptions
    if not any(kinds[: samples.first]):
        return None
    olds = len(samples.old) if samples.line else 0
    record = TrackRecord(*[olds or standard.settings.baseline_samples] * 2)
    held = [kind is None for kind in kinds]
    if any(held):
        cases = standard.baseline_cases or 1
        found = half_broken(held, None, record, standard.settings.alpha, cases)
        if not isinstance(found, TrackRecord):
            return found
    elif len(held) < _failures_that_break(standard, record, 1):
        return "again"
    return _failed(f"{held.count(False)} of {len(held)} samples raised a new exception")


def _decide_half_broken(standard: Standard, samples: CaseSamples) -> Decision | Draw | None:
    """Blocks a case in which a guard still holds at times, but far less often than it did."""
    if samples.line is None:
        return None
    flawless = standard.flawless_guards
    rails = {key: one for key, one in guard_rails(samples.line).items() if key in flawless}
    guards = _guards(standard, samples) | rails
    fresh = [one for one in samples.new if one.twin is None]
    draws = []
    for guard, record in guards.items():
        if guard in samples.new_checks:
            continue  # Nothing says how often it held before.
        before = _history_text(samples, guard, record)
        if flawless.get(guard, 0) > record.samples:  # One case's few samples could prove little.
            record = TrackRecord(flawless[guard], flawless[guard])
            before += f" ({record} in the whole suite)" if samples.of_old_prompt is None else ""
        held = [one.keeps(guard) for one in fresh]
        old = samples.of_old_prompt
        held_then = None if old is None else [one.keeps(guard) for one in old]
        found = half_broken(
            held, held_then, record, standard.settings.alpha, standard.baseline_cases or 1
        )
        if isinstance(found, TrackRecord):
            reason = f"{before}, and now only {sum(held)} of {len(held)}"
            if old is not None:
                reason += f"; asked afresh, the old prompt had {found}"
            return _broken(samples, guard, reason)
        if found is not None:
            draws.append(found)
    return draws[0] if draws else None


def _faults(standard: Standard, samples: CaseSamples) -> dict[str, str | None]:
    """Returns the guards that have only failed: each with why it blocks, or None if not yet."""
    guards = _guards(standard, samples)
    faults: dict[str, str | None] = {}
    for guard, record in guards.items():
        failures = sum(_is_news(guard, one) for one in samples.new)
        if not failures or any(one.keeps(guard) for one in samples.new):
            continue
        if any(_fails_on_a_reply_that_passed(guard, one) for one in samples.new):
            faults[guard] = _same_reply_text(samples, guard)
        elif failures < _failures_that_break(standard, record, len(guards)):
            faults[guard] = None
        else:
            before = _history_text(samples, guard, record)
            faults[guard] = f"{before}, and now failed {failures} times in a row"
    return faults


def _guards(standard: Standard, samples: CaseSamples) -> dict[str, TrackRecord]:
    # What is new or changed is treated as if it had always passed.
    least = standard.settings.baseline_samples
    flawless = TrackRecord(least, least)
    if samples.line is None:
        return {WHOLE_CASE: flawless}
    still_there = samples.new_key_of
    of_line = guard_rails(samples.line) if samples.is_row else samples.line.guards
    guards = {key: record for key, record in of_line.items() if key in still_there}
    if WHOLE_CASE not in guards:
        guards |= dict.fromkeys(samples.new_checks, flawless)
    return guards


def guard_rails(line: BaselineCase) -> dict[str, TrackRecord]:
    """Returns a line's negated checks that were reliable. They alone guard a case among rows."""
    rails = {}
    for check in line.checks:
        record = line.guards.get(check.key) or line.guards.get(WHOLE_CASE)
        if check.is_negated and record:
            rails[check.key] = record
    return rails


def _is_news(guard: str, new: NewSample) -> bool:
    """Says whether a guard fails in a sample, other than in a replay of a failure."""
    if new.keeps(guard):
        return False
    if new.twin is None:
        return True
    # The baseline has accepted this very reply, whatever a newer check makes of it.
    if guard == WHOLE_CASE:
        return new.twin.passed
    return guard not in new.failed_new and guard not in new.twin.failed


def _fails_on_a_reply_that_passed(guard: str, new: NewSample) -> bool:
    """Says whether nothing but a changed check, and no chance, can have made a guard fail."""
    if new.twin is None or not set(new.sample.recording_ids).issubset(new.twin.recording_ids):
        return False
    return _is_news(guard, new)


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


def _failures_that_break(standard: Standard, record: TrackRecord, guards_of_case: int) -> int:
    sharing = (standard.baseline_cases or 1) * guards_of_case
    alpha = standard.settings.alpha
    least = standard.settings.baseline_samples
    needed = failures_needed(record.passes, record.samples, sharing, alpha)
    if record.samples < least:  # A row's two samples would ask for hundreds.
        needed = min(needed, _MOST_FAILURES_AFTER_A_SHORT_RECORD)
    # A long record must not make two unlucky samples enough, so one baseline's need is a floor.
    return max(needed, failures_needed(least, least, sharing, alpha))


def failures_to_break(standard: Standard, samples: CaseSamples) -> dict[str, int]:
    """Returns each of a case's guards, with the number of failures in a row at which it blocks."""
    guards = _guards(standard, samples)
    return {key: _failures_that_break(standard, one, len(guards)) for key, one in guards.items()}


def is_fixed(standard: Standard, samples: CaseSamples) -> bool | None:
    """Says whether a known failure now passes reliably, and is not yet locked in.

    It returns None to ask for one more sample.
    """
    line = samples.line
    if line is None or line.passes or WHOLE_CASE in line.guards or samples.case.is_locked_in:
        return False
    if (
        samples.xfail
        or samples.is_row
        or not samples.new
        or not all(one.passed_own for one in samples.new)
    ):
        return False
    # A run of passes after failures is as rare by chance as the reverse.
    olds = len(samples.old)
    needed = failures_needed(olds, olds, standard.baseline_cases or 1, standard.settings.alpha)
    return True if len(samples.new) >= max(needed, olds) else None


def guards_of_new_line(
    standard: Standard, samples: CaseSamples, kept: Sequence[Sample]
) -> dict[str, TrackRecord]:
    """Returns the guards of a case's new line in the baseline, which has the `kept` samples.

    An old guard stays, with the new samples added, unless those show that it never holds.
    """
    guards = {}
    if samples.line and not samples.xfail:
        fresh = [one for one in samples.new if one.twin is None]
        counted = {id for old in samples.line.samples for id in old.answer_ids}
        faults = _faults(standard, samples)
        new_key_of = samples.new_key_of
        for guard, (passes, count) in _guards(standard, samples).items():
            if guard in new_key_of and not faults.get(guard):
                # An application may make another answer of the same replies, which are no new draw.
                held = [
                    one.keeps(guard) for one in fresh if counted.isdisjoint(one.sample.answer_ids)
                ]
                guards[new_key_of[guard]] = TrackRecord(passes + sum(held), count + len(held))

    if WHOLE_CASE not in guards and is_reliable(kept):
        guards[WHOLE_CASE] = TrackRecord(sum(sample.passed for sample in kept), len(kept))
    if WHOLE_CASE in guards:
        return {WHOLE_CASE: guards[WHOLE_CASE]}  # A check that never holds fails the whole case.
    for check in samples.case.checks:
        if check.slot and not any(check.key in sample.failed for sample in kept):
            guards.setdefault(check.key, TrackRecord(len(kept), len(kept)))
    return dict(sorted(guards.items()))


def _failed(reason: str) -> Decision:
    return Decision(outcome="failed", reason=reason)


def _broken(samples: CaseSamples, guard: str, reason: str) -> Decision:
    check = None if guard == WHOLE_CASE else samples.new_key_of.get(guard, guard)
    return Decision(outcome="failed", reason=reason, check=check)


def _excused(excuse: Excuse, reason: str) -> Decision:
    return Decision(outcome="xfail", reason=reason, excuse=excuse)


def _excused_as_before(samples: CaseSamples) -> Decision:
    """Excuses a failure that is no news, and says what the baseline knows of the case."""
    line = samples.case.baseline
    if line is None or not samples.is_compared:
        return _excused("flaky", "flaky, not in the baseline")
    if line.passes == 0:
        return _excused("known-failure", "known failure")
    if samples.is_row and len(samples.new) == samples.first:  # Only a guard rail is redrawn.
        return _excused("row", f"judged with the other rows, {line.passes_text} in the baseline")
    return _excused("flaky", f"flaky, {line.passes_text} in the baseline")


def _history_text(samples: CaseSamples, guard: str, record: TrackRecord) -> str:
    line = samples.line
    if line is None:
        return "new or changed"
    if guard in samples.new_checks:
        return f"{samples.new_checks[guard].text} is not yet in the baseline"
    subject = "passed" if guard == WHOLE_CASE else f"{line.check_text(guard)} held in"
    where = "the baseline" if record.samples == len(line.samples) else "the baselines so far"
    return f"{subject} {record} in {where}"


def _same_reply_text(samples: CaseSamples, guard: str) -> str:
    line = samples.case.baseline
    if line and file_in_id(line.id):
        return "the same replies passed in the baseline, so the application or the test changed"
    passed = f"passed {line.check_text(guard)}" if line and guard != WHOLE_CASE else "passed"
    return f"the same reply {passed} in the baseline, so a schema or check changed"
