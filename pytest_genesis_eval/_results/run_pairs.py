"""Two runs of a suite, lined up case by case."""

from collections.abc import Iterator

from .._gate.comparison import Pair
from .._gate.run_info import CaseResult
from .._gate.samples import baseline_case, to_sample
from .artifact import SuiteResult


def measured_in_both(old: SuiteResult, new: SuiteResult) -> Iterator[tuple[CaseResult, CaseResult]]:
    olds, news = (
        {c.id: c for c in s.cases if c.status in ("passed", "failed")} for s in (old, new)
    )
    return ((olds[id], case) for id, case in news.items() if id in olds)


def pair_runs(old: SuiteResult, new: SuiteResult) -> list[Pair]:
    return [
        Pair.of(
            baseline_case(before.id, before.fingerprint, before.samples, excused=False),
            after.fingerprint,
            [to_sample(record) for record in after.samples],
        )
        for before, after in measured_in_both(old, new)
    ]


def pass_share(case: CaseResult) -> float:
    return sum(bool(sample.passed) for sample in case.samples) / len(case.samples)


def passes(case: CaseResult) -> str:
    return f"{sum(bool(sample.passed) for sample in case.samples)} of {len(case.samples)}"


def changed_cases(old: SuiteResult, new: SuiteResult) -> list[tuple[CaseResult, CaseResult]]:
    """Those whose share of passes differs, the largest drop first."""
    changed = [(a, b) for a, b in measured_in_both(old, new) if pass_share(a) != pass_share(b)]
    return sorted(changed, key=lambda pair: pass_share(pair[1]) - pass_share(pair[0]))
