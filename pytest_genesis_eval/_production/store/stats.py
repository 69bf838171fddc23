"""The statistics of stored records are put together here, by a test run's definitions."""

from collections.abc import Mapping
from typing import Any, get_args

from ..._records.metrics import (
    ACCEPTANCE,
    ATTEMPTS,
    CORRECTION_SUCCESS,
    END_TO_END,
    FIRST_SHOT,
    PASS_RATE,
    SCORES,
    TIMES,
    USAGE,
    VALID_RATE,
)
from ..._records.statistics import ErrorCount, Statistics
from ..._results.advice import advice, missed_targets
from ..._suite.settings import Targets
from .counting import NOT_REVIEWED, Group, count_groups
from .database import Database
from .experiment_counts import count_experiments
from .kept_record import Action, Filters
from .stats_types import (
    CorrectionStats,
    ErrorAnalysis,
    ErrorTotal,
    GroupStats,
    ScoreStats,
    StoreStats,
    TimeRange,
    TopError,
)


def stats_of(
    database: Database,
    filters: Filters,
    targets: Targets,
    max_attempts: int,
    suite: str | None = None,
) -> dict[str, Any]:
    """Gives the statistics of the records that the filters choose, laid out as `StoreStats`."""
    is_production = filters.source == "production"
    with database.reading() as connection:
        groups = count_groups(connection, filters)
        experiments = count_experiments(connection, filters, suite)

    whole = groups.whole.statistics(reviewed_by_users=is_production)
    by_category = _statistics_by_name(groups.categories, reviewed_by_users=is_production)
    by_tag = _statistics_by_name(groups.tags, reviewed_by_users=is_production)

    result: StoreStats = {
        **_group_stats(groups.whole, whole),
        "timeRange": TimeRange(start=groups.first_timestamp, end=groups.last_timestamp),
        "byCategory": {
            name: _group_stats(groups.categories[name], stats)
            for name, stats in by_category.items()
        },
        "byTag": {name: _group_stats(groups.tags[name], stats) for name, stats in by_tag.items()},
        "experiment": experiments.running,
        "finishedExperiments": experiments.finished,
        "targets": targets.model_dump(exclude_none=True),
        "missedTargets": missed_targets(whole.metrics, targets),
        "advice": advice(whole, by_category, targets, max_attempts, groups.whole.actions),
    }
    return dict(result)


def _statistics_by_name(
    groups: Mapping[str, Group], *, reviewed_by_users: bool
) -> dict[str, Statistics]:
    return {
        name: groups[name].statistics(reviewed_by_users=reviewed_by_users)
        for name in sorted(groups)
    }


def _group_stats(group: Group, stats: Statistics) -> GroupStats:
    metrics = stats.metrics
    reviewable = group.actions.total()
    return GroupStats(
        totalRecords=reviewable + stats.errored_samples,
        errored=stats.errored_samples,
        unfinished=reviewable - stats.measured_samples,
        notReviewed=group.actions[NOT_REVIEWED],
        userActions={action: group.actions[action] for action in get_args(Action)},
        userAcceptanceRate=metrics[ACCEPTANCE.name],
        e2eSuccessRate=metrics[END_TO_END.name],
        firstShotCorrectness=metrics[FIRST_SHOT.name],
        validRate=metrics[VALID_RATE.name],
        passRate=metrics[PASS_RATE.name],
        intervals=_intervals(stats),
        selfCorrection=_correction_stats(group, stats),
        scores={name: _score_stats(name, stats) for name in SCORES},
        errorAnalysis=ErrorAnalysis(
            topErrors=_top_errors(group, stats), errorTypes=stats.error_types
        ),
        performance={name: metrics[name] for name in (*TIMES, *USAGE)},
    )


def _intervals(stats: Statistics) -> dict[str, list[float]]:
    # An end that was cut off at zero is an int, which JSON would write without its fraction.
    return {name: [float(low), float(high)] for name, (low, high) in stats.intervals.items()}


def _correction_stats(group: Group, stats: Statistics) -> CorrectionStats:
    gain = stats.correction
    # The keys are text, so that the SDK gives the same as the API's JSON.
    cases_by_attempts = {str(number): cases for number, cases in stats.attempts.items()}
    rescued_by_attempt = {str(number): count for number, count in gain.rescued_by_attempt.items()}
    judged = sum(group.valid_at.values())
    return CorrectionStats(
        correctionSuccessRate=stats.metrics[CORRECTION_SUCCESS.name],
        averageAttempts=stats.metrics[ATTEMPTS.name],
        attempts=cases_by_attempts,
        validAtAttempt={
            str(number): _share(group.valid_at.get(number, 0), judged)
            for number in stats.attempts
            if judged
        },
        neverValid=_share(group.valid_at.get(None, 0), judged) if judged else None,
        invalidAtFirst=gain.invalid_at_first,
        rescued=gain.rescued,
        rescuedByAttempt=rescued_by_attempt,
        extraTokens=gain.extra_tokens,
        extraTime=gain.extra_time,
        extraCost=gain.extra_cost,
        tokensPerRescue=gain.tokens_per_rescue,
        timePerRescue=gain.time_per_rescue,
        costPerRescue=gain.cost_per_rescue,
        survivingErrors=_error_totals(gain.surviving_errors),
    )


def _score_stats(name: str, stats: Statistics) -> ScoreStats:
    return ScoreStats(mean=stats.metrics[name], buckets=stats.score_buckets.get(name, {}))


def _top_errors(group: Group, stats: Statistics) -> list[TopError]:
    total = group.tally.errors.total()
    return [
        TopError(error=item.error, count=item.count, share=_share(item.count, total))
        for item in stats.top_errors
    ]


def _share(part: float, whole: float) -> float:
    return round(part / whole, 6)


def _error_totals(counts: list[ErrorCount]) -> list[ErrorTotal]:
    return [ErrorTotal(error=item.error, count=item.count) for item in counts]
