"""Puts the results of a suite's cases together into the suite's result."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from .._checks.results import JudgeCall
from .._gate.limits import Figures, labelled
from .._gate.run_info import CaseResult, SuiteInfo
from .._gate.suite_decision import judge_suite
from .._records.labels import label_scores
from .._records.record import Record
from .._records.statistics import Statistics, Tally, statistics
from .._util.sums import known_sum
from .advice import advice
from .artifact import Calls, Counts, JudgeUsage, SuiteResult


def assemble_suite(info: SuiteInfo, cases: list[CaseResult], live_calls: int = 0) -> SuiteResult:
    """Works out a suite's statistics, advice and gate from its cases, given in any order.

    `live_calls` is how many calls reached the model. It can be more than the cases show, since it
    also counts those made ahead for cases that were then never reached.
    """
    cases = sorted(cases, key=lambda case: (case.file, case.line, case.id))

    whole = Tally()
    categories: dict[str, Tally] = defaultdict(Tally)
    tags: dict[str, Tally] = defaultdict(Tally)
    for case in cases:
        whole.add_case(case.samples)
        if case.category:
            categories[case.category].add_case(case.samples)
        for tag in set(case.tags):
            tags[tag].add_case(case.samples)

    stats = statistics(whole)
    by_category = _statistics_by_name(categories)
    labels = label_scores([labelled(case, case.samples) for case in cases if case.label])
    figures = Figures(stats.metrics, {n: one.metrics for n, one in by_category.items()}, labels)
    gate = judge_suite(info, cases, figures)  # First, since it leaves notes in `info`.
    return SuiteResult(
        **dict(info),
        **dict(stats),
        counts=_counts(cases),
        calls=_calls(cases, live_calls),
        judge=_judge_usage(cases),
        gate=gate,
        advice=advice(stats, by_category, info.targets, info.max_attempts),
        by_category=by_category,
        by_tag=_statistics_by_name(tags),
        labels=labels,
        cases=cases,
    )


def _statistics_by_name(tallies: Mapping[str, Tally]) -> dict[str, Statistics]:
    return {name: statistics(tallies[name]) for name in sorted(tallies)}


def _counts(cases: list[CaseResult]) -> Counts:
    statuses = Counter(case.status for case in cases)
    return Counts(
        cases=len(cases),
        passed=statuses["passed"],
        failed=statuses["failed"],
        errored=statuses["errored"],
        skipped=statuses["skipped"],
    )


def _all_records(cases: list[CaseResult]) -> Iterator[Record]:
    """Yields the samples and also the redraws, which are in no metric but did make calls."""
    for case in cases:
        yield from case.samples
        yield from case.redraws


def _calls(cases: list[CaseResult], live_calls: int) -> Calls:
    live = 0
    replayed = 0
    for record in _all_records(cases):
        attempts = [one for one in record.self_correction.history if one.requests_seen != "none"]
        for call in (call for attempt in attempts for call in attempt.calls):
            if call.replayed:
                replayed += 1
            else:
                live += 1
    return Calls(live=max(live, live_calls), replayed=replayed)


def _judge_usage(cases: list[CaseResult]) -> JudgeUsage | None:
    calls: list[JudgeCall] = []
    for record in _all_records(cases):
        calls.extend(record.judge_calls)
    if not calls:
        return None
    replayed = sum(1 for call in calls if call.replayed)
    return JudgeUsage(
        calls=Calls(live=len(calls) - replayed, replayed=replayed),
        total_tokens=known_sum(call.tokens for call in calls),
        cost=known_sum(call.cost for call in calls),
    )
