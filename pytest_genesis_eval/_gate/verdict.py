"""Decides on a suite, from its cases, its limits, its test and what differs from the ref."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from .._records.metrics import PASS_RATE, named_metrics
from .behaviour import compare_behaviour
from .case_rules import is_fixed
from .changes import about
from .comparison import real_gain, tested_changes, worsenings
from .limits import Figures, broken_limits
from .pairs import Pair
from .result import (
    Blocker,
    CaseNote,
    Comparison,
    Decision,
    Difference,
    GateOutcome,
    GateResult,
)
from .samples import CaseSamples, by_kind
from .standard import CaseStandard, Standard
from .suite_rules import run_suite_test

_SUSPICIOUS_P = 0.2


@dataclass(frozen=True, kw_only=True)
class Run:
    """Holds all that a run has measured of one suite."""

    cases: Sequence[CaseSamples]
    """These are the selected cases. One that errored or was skipped has no new samples."""
    decisions: Mapping[str, Decision]
    """pytest has reported these already, under the cases' ids."""
    figures: Figures = field(default_factory=Figures)
    figures_at_ref: Figures | None = None
    """These go by the ref's checks and categories, where the branch has changed any."""
    is_whole: bool = True
    is_shard: bool = False
    has_unreadable_file: bool = False
    left_out: Sequence[str] = ()
    """These cases had to be selected, and were not."""

    def cases_with(self, outcome: str) -> list[CaseStandard]:
        """Returns the cases whose decision has this outcome."""
        return [one.case for one in self.cases if self.decisions[one.case.id].outcome == outcome]


def decide(standard: Standard, run: Run) -> GateResult:
    """Gives the verdict on a suite, with the samples to draw next if those could change it."""
    has_baseline = standard.baseline_cases is not None
    compared = [one for one in run.cases if has_baseline and one.is_compared]
    failed = run.cases_with("failed")
    fixed = [one.case for one in compared if is_fixed(standard, one)]

    blockers = [_of_case(case, run.decisions[case.id]) for case in failed]
    blockers += _unaccepted(standard, run)
    if standard.settings.ratchet:
        reason = "this known failure is fixed; update the baseline, so that it stays fixed"
        blockers += [Blocker(kind="fixed", name=c.id, title=c.title, reason=reason) for c in fixed]

    gap = _gap_in_measurement(run)
    comparisons = []
    pairs = []
    draw_next: dict[str, list[int]] = {}
    # A part of a suite says nothing of the whole, and an outage must never read as a regression.
    if run.is_whole and gap is None:
        blockers += _broken_limits(standard, run)
        for kind in (by_kind(compared) or [[]]) if has_baseline else []:
            of_kind, comparison, wanted = run_suite_test(kind, standard.settings)
            pairs += of_kind
            comparisons.append(comparison)
            comparison.wanted_more = wanted is not None
            if wanted and not failed:  # A run that a case blocks needs no more proof.
                draw_next |= _missing_numbers(kind, wanted)
        blockers += worsenings(pairs, comparisons, standard.settings)
        blockers += _unlocked_gains(standard, pairs)

    # An accepted difference must not take the doubt with it, but a proven loss ends it.
    is_worse = any(blocker.kind in ("case", "metric") for blocker in blockers)
    is_in_doubt = bool(draw_next) and not is_worse
    behaviour = None
    if has_baseline and standard.settings.behaviour != "off" and not run.is_shard:
        behaviour, wanted_of = compare_behaviour(standard, compared)
        blocks = standard.settings.behaviour == "block"
        blocking = {case.id for case in failed}  # Their failures show how they changed.
        behaviour.unconfirmed = [note for note in behaviour.unconfirmed if note.id not in blocking]
        changes = list(behaviour.blockers()) if blocks else []
        blockers += changes
        # The suite test's samples come first, and may settle a habit too.
        if wanted_of and not (is_worse or draw_next or gap):
            draw_next = wanted_of
            behaviour.wanted_more = is_in_doubt = blocks and not changes
    for comparison in comparisons:
        if is_worse:
            comparison.wanted_more = False
        if blockers:  # What a run may have missed matters only while it lets the merge through.
            comparison.could_miss = None
    if is_in_doubt:
        gap = "The gate is in doubt, and lacks the samples that would settle it"
    gains = {one.case.id: one.pair().even_gain for one in compared if one.is_row}
    gap = gap or _gap_in_comparison(standard, run, len(compared))
    is_compared = has_baseline and (bool(compared) or run.is_shard)
    return GateResult(
        verdict=_outcome(run, blockers, gap, is_compared=is_compared),
        incomplete_because=gap,
        compared=len(compared),
        not_compared=list(_not_compared(standard, run)) if has_baseline else [],
        needs_update=list(_needing_an_update(compared)),
        regressed=[case.id for case in failed if case.baseline and case.baseline.passes],
        improved=[
            case.id
            for case in run.cases_with("passed")
            if case.baseline and not case.baseline.passes and not case.is_together
        ],
        fixed=[case.id for case in fixed],
        blocks=blockers,
        lost_rows=[case_id for case_id, gain in gains.items() if gain < -0.5],
        won_rows=[case_id for case_id, gain in gains.items() if gain > 0.5],
        comparison=comparisons[0] if comparisons else None,
        comparison_alone=comparisons[1] if len(comparisons) > 1 else None,
        behaviour=behaviour,
        suspicious=[] if blockers else _suspicious_drops(comparisons),
        draw_next=draw_next,
    )


def _of_case(case: CaseStandard, decision: Decision) -> Blocker:
    reason, is_absolute = decision.reason, decision.is_absolute
    return Blocker(
        kind="case", name=case.id, title=case.title, reason=reason, is_absolute=is_absolute
    )


def _outcome(
    run: Run, blockers: Sequence[Blocker], gap: str | None, *, is_compared: bool
) -> GateOutcome:
    if blockers:
        return "fail"
    if gap is not None:
        return "incomplete"
    if not is_compared:
        return "no-baseline"
    return "pass" if run.is_whole else "partial"


def _unlocked_gains(standard: Standard, pairs: Sequence[Pair]) -> Iterator[Blocker]:
    """Under `ratchet`, yields a blocker for a real gain that no baseline has locked in."""
    if not standard.settings.ratchet or standard.is_redrawn:
        return
    for kind in by_kind(pairs):
        gain = real_gain(kind, standard.settings)
        if gain:
            reason = (
                f"rose from {gain.baseline:.1%} to {gain.now:.1%} (p = {gain.p:.2g}); "
                "update the baseline, so that it stays there"
            )
            yield Blocker(kind="gain", name=PASS_RATE.name, reason=reason)


def _missing_numbers(cases: Sequence[CaseSamples], wanted: int) -> dict[str, list[int]]:
    return {
        one.case.id: list(range(len(one.new) + 1, wanted + 1))
        for one in cases
        if one.is_fresh and len(one.new) < wanted
    }


def open_differences(standard: Standard, run: Run) -> list[Difference]:
    """Returns the differences from the ref that the run itself has not shown to be harmless."""
    if standard.ref is None:
        return []
    blocking = {case.id for case in run.cases_with("failed")}
    fed_back = {one.case.id for one in run.cases if any(new.had_feedback for new in one.own)}
    answered_anew = {one.case.id for one in run.cases if one.has_new_answers}

    def is_open(difference: Difference) -> bool:
        if difference.needs == "nothing":
            return False
        if difference.needs == "no-feedback":
            return difference.name in fed_back
        if difference.needs == "asking-again":
            replies = (
                id for one in run.cases for new in one.new for id in new.sample.recording_ids
            )
            return not set(standard.branch_replies).isdisjoint(replies)
        if standard.is_accepted:
            return True  # The ref's standard was not applied, so nothing was shown.
        if difference.needs == "old-version":
            return difference.name in blocking
        if difference.needs == "same-answers":
            return difference.name in answered_anew
        return True

    differences = list(filter(is_open, standard.differences))
    # No case file shows that a fixture or a hook has excused a case.
    for one in run.cases:
        is_skipped = run.decisions[one.case.id].outcome == "skipped"
        if (one.xfail or is_skipped) and not one.case.may_be_excused:
            text = "the case is now marked xfail" if one.xfail else "the case is now skipped"
            differences.append(about(one.case, "case", "changed", text, "acceptance"))
    return differences


def _unaccepted(standard: Standard, run: Run) -> Iterator[Blocker]:
    """Yields a blocker for each open difference that a reviewer has not settled."""
    for difference in open_differences(standard, run):
        if standard.is_accepted and difference.needs != "redraw":
            continue
        reason = difference.text
        if difference.needs == "same-answers":
            reason += ", and the answers are not the baseline's own"
        if difference.needs == "asking-again":
            reason += ", and this run cannot ask the model again"
        is_of_a_case = difference.subject == "case" or difference.name in run.decisions
        yield Blocker(
            kind="lapsed" if is_of_a_case else "change",
            name=difference.name,
            title=difference.title,
            reason=reason,
            difference=difference,
        )


def _broken_limits(standard: Standard, run: Run) -> list[Blocker]:
    broken = list(broken_limits(standard.settings, run.figures))
    if standard.ref_settings is None or run.figures_at_ref is None:
        return broken
    names = {blocker.name for blocker in broken}
    for blocker in broken_limits(standard.ref_settings, run.figures_at_ref):
        if blocker.name not in names:
            blocker.reason = f"by the cases as they are at {standard.ref}, it {blocker.reason}"
            broken.append(blocker)
    return broken


def _gap_in_measurement(run: Run) -> str | None:
    """Says why the run has not measured what it should have, if it has not."""
    errored = len(run.cases_with("error"))
    if run.has_unreadable_file:
        return "A case file cannot be read"
    if errored:
        return f"{_cases(errored)} not measured"
    if run.left_out:
        return f"The run left out {_cases(len(run.left_out))} under the given paths"
    # One shard may hold only skipped cases. The merge of all decides.
    if run.cases and not run.is_shard and len(run.cases_with("skipped")) == len(run.cases):
        return "Every case was skipped"
    return None


def _gap_in_comparison(standard: Standard, run: Run, compared: int) -> str | None:
    """Says why a pass would mean nothing, as when most of the baseline's cases are gone."""
    unguarded = sum(1 for one in run.cases if one.case.is_bare and one.line and not one.line.first)
    if unguarded:
        return f"The baseline is too old to guard {_cases(unguarded)} without a check"
    if standard.baseline_cases is None or standard.is_accepted or not run.is_whole:
        return None
    lines = [case.baseline for case in run.cases_with("skipped") if case.baseline]
    skipped = sum(1 for line in lines if not line.excused)
    absent = len(standard.gone) + skipped
    shares_no_case = not compared and not skipped
    if shares_no_case or 2 * absent <= standard.baseline_cases:
        return None
    return f"{absent:,} of the baseline's {standard.baseline_cases:,} cases are gone or skipped"


def _not_compared(standard: Standard, run: Run) -> Iterator[CaseNote]:
    yield from standard.gone
    for title in run.left_out:
        yield CaseNote(id=title, text="left out")
    for one in run.cases:
        if one.is_compared:
            continue
        outcome = run.decisions[one.case.id].outcome
        if outcome == "error":
            why = "not measured"
        elif outcome == "skipped":
            why = "skipped"
        else:
            why = "edited" if one.case.baseline else "not in the baseline"
        yield CaseNote(id=one.case.id, title=one.case.title, text=why)


def _needing_an_update(compared: Sequence[CaseSamples]) -> Iterator[str]:
    """Says what the compared cases now have that their lines in the baseline lack."""
    cases_lacking: Counter[str] = Counter()
    for one in compared:
        if one.line is None:
            continue
        old = one.old[0]
        new = one.new[0].sample
        lacking = {*one.lost_metrics, *named_metrics(new.metrics.keys() - old.metrics.keys())}
        for check in one.new_checks.values():
            if check.metric and check.metric not in old.metrics:
                lacking.add(check.metric)
        if new.label is not None and old.label is None:
            lacking.add("the labels")
        cases_lacking.update(lacking)
    for name, count in sorted(cases_lacking.items()):
        yield f"{name} in {_cases(count)}"


def _cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count:,} cases"


def _suspicious_drops(comparisons: Sequence[Comparison]) -> list[str]:
    """Returns the metrics whose drop is unproven, and which more samples would settle.

    They would not among rows, which move between any two prompts.
    """
    return [
        name
        for comparison in comparisons
        if comparison.wanted_more or not comparison.is_of_rows
        for name, change in tested_changes(comparison)
        if change.change < 0 and (change.p or 0) <= _SUSPICIOUS_P
    ]
