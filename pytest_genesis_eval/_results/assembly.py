"""Puts cases' results together into a suite's."""

from collections import Counter, defaultdict

from .._gate.run_info import CaseResult, SuiteInfo
from .._gate.suite_decision import judge_suite
from .._records.statistics import statistics
from .._records.tally import Tally, known_sum
from .advice import advice
from .artifact import Calls, Counts, JudgeUsage, SuiteResult
from .labels import label_scores


def _calls(cases: list[CaseResult], live_calls: int) -> Calls:
    replayed = Counter(
        attempt.replayed
        for case in cases
        for sample in (*case.samples, *case.redraws)
        for attempt in sample.self_correction.history
    )
    return Calls(live=max(replayed[False], live_calls), replayed=replayed[True])


def _judge_usage(cases: list[CaseResult]) -> JudgeUsage | None:
    records = (record for case in cases for record in (*case.samples, *case.redraws))
    if not (calls := [call for record in records for call in record.judge_calls]):
        return None
    replayed = sum(call.replayed for call in calls)
    return JudgeUsage(
        calls=Calls(live=len(calls) - replayed, replayed=replayed),
        total_tokens=known_sum(call.tokens for call in calls),
        cost=known_sum(call.cost for call in calls),
    )


def assemble_suite(info: SuiteInfo, cases: list[CaseResult], live_calls: int = 0) -> SuiteResult:
    """`live_calls` also counts those made ahead for cases that were then never reached."""
    cases = sorted(cases, key=lambda case: (case.file, case.line, case.id))
    whole = Tally()
    categories: dict[str, Tally] = defaultdict(Tally)
    tags: dict[str, Tally] = defaultdict(Tally)
    for case in cases:
        groups = [tags[tag] for tag in set(case.tags)]
        for tally in (whole, *groups, *([categories[case.category]] if case.category else ())):
            tally.add_case(case.samples)
    stats = statistics(whole)
    by_category = {name: statistics(categories[name]) for name in sorted(categories)}
    return SuiteResult(
        **dict(info),
        **dict(stats),
        counts=Counts(cases=len(cases), **Counter[str](case.status for case in cases)),
        calls=_calls(cases, live_calls),
        judge=_judge_usage(cases),
        gate=judge_suite(info, cases, stats, by_category),
        advice=advice(stats, by_category, info.targets, info.max_attempts),
        by_category=by_category,
        by_tag={name: statistics(tags[name]) for name in sorted(tags)},
        labels=label_scores(cases),
        cases=cases,
    )
