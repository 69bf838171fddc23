"""Lines up two runs of a suite, case by case."""

from collections.abc import Iterator

from .._gate.matching import ask_the_same
from .._gate.pairs import Pair
from .._gate.run_info import CaseResult
from .._gate.samples import Pairing, to_sample
from .._gating.update import line_of
from .artifact import SuiteResult

CaseInBoth = tuple[CaseResult, CaseResult]
"""Holds one case's result in the old run, and its result in the new one."""


def measured_in_both(old: SuiteResult, new: SuiteResult) -> Iterator[CaseInBoth]:
    """Yields the cases that passed or failed in both runs, in the order of the new run."""
    old_cases = _measured_by_id(old)
    for case_id, new_case in _measured_by_id(new).items():
        if case_id in old_cases:
            yield old_cases[case_id], new_case


def _measured_by_id(suite: SuiteResult) -> dict[str, CaseResult]:
    return {case.id: case for case in suite.cases if case.status in ("passed", "failed")}


def pair_runs(old: SuiteResult, new: SuiteResult) -> list[Pair]:
    """Pairs the cases for the gate's comparison, with the old run as the baseline."""
    pairs = []
    for before, after in measured_in_both(old, new):
        is_same = ask_the_same(before, after)
        samples = [to_sample(record, after.checks) for record in after.samples]
        if {check.key for check in before.checks} == {check.key for check in after.checks}:
            # There is nothing to line up, and making a baseline's line for each case is slow.
            old_samples = [to_sample(record, before.checks) for record in before.samples]
        else:
            pairing = Pairing(line_of(before), after.checks, is_same=is_same)
            old_samples = pairing.old
            samples = [pairing.lined_up(sample) for sample in samples]
        pair = Pair.of(
            old_samples,
            samples,
            is_same=is_same,
            label=after.label,
            in_any_case=after.label_in_any_case,
        )
        pairs.append(pair)
    return pairs


def changed_cases(old: SuiteResult, new: SuiteResult) -> list[CaseInBoth]:
    """Lists the cases whose share of passes differs between the runs, the largest drop first."""
    changed = [case for case in measured_in_both(old, new) if _gain(case) != 0]
    return sorted(changed, key=_gain)


def _gain(case: CaseInBoth) -> float:
    before, after = case
    return pass_share(after) - pass_share(before)


def pass_count(case: CaseResult) -> int:
    """Counts the samples of a case that passed."""
    return sum(1 for sample in case.samples if sample.passed)


def pass_share(case: CaseResult) -> float:
    """Returns the share of a case's samples that passed, from 0 to 1."""
    return pass_count(case) / len(case.samples)


def passes(case: CaseResult) -> str:
    """Says how many of a case's samples passed, as in "3 of 5"."""
    return f"{pass_count(case)} of {len(case.samples)}"
