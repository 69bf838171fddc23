"""The database counts the users of each experiment's variants here."""

from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Double, cast, func, or_, select

from .experiment import Arm, experiment_stats
from .experiment_periods import Period, find_periods
from .kept_record import Filters
from .records import conditions
from .stats_types import ExperimentStats
from .tables import records

ArmsByKey = dict[str | None, dict[str, Arm]]
"""Holds, by each experiment's key, its arms in the order of their variants' names."""


class Experiments(NamedTuple):
    """These are the figures of the running experiment, and of the finished ones, newest first."""

    running: ExperimentStats | None
    finished: list[ExperimentStats]


def count_experiments(connection: Connection, filters: Filters, suite: str | None) -> Experiments:
    """Gives the figures of each experiment in the filters' range of time.

    The other filters are left out, since to choose records by their outcome would pick the winner.
    Where several suites have an experiment running, that of `suite` is given, or else the latest.
    """
    if filters.source != "production":
        return Experiments(None, [])
    chosen = conditions(Filters(start_time=filters.start_time, end_time=filters.end_time))
    periods = find_periods(connection, chosen)
    periods.sort(key=lambda period: period.is_running and period.spans[0].suite != suite)

    arms_by_key: ArmsByKey = {}
    if any(period.key for period in periods):
        arms_by_key = _count_arms(connection, [*chosen, records.c.experiment.is_not(None)])

    running = None
    finished = []
    for period in periods:
        if period.key is None:
            arms = _count_arms(connection, [*chosen, *_within(period)])[None]
        else:
            arms = arms_by_key[period.key]
        if not arms:
            continue
        if not period.is_running:
            finished.append(experiment_stats(arms))
        elif running is None:
            running = experiment_stats(arms)
    return Experiments(running, finished)


def _within(period: Period) -> list[ColumnElement[bool]]:
    """Gives the conditions that choose the records of an experiment which has no key."""
    # A setup that was left and then taken up again spans the one between, which started later.
    by_start = sorted(period.spans, key=lambda span: span.first)
    setup_by_variant = {span.variant: span.setup for span in by_start}
    is_of_an_arm = [
        (records.c.variant == variant) & (records.c.setup == setup)
        for variant, setup in setup_by_variant.items()
    ]
    return [
        records.c.experiment.is_(None),
        records.c.timestamp.between(period.start, period.end),
        or_(*is_of_an_arm),
    ]


def _count_arms(connection: Connection, chosen: list[ColumnElement[bool]]) -> ArmsByKey:
    """Sums up each variant's users. A request that the variant did not serve is not accepted."""
    was_served = ~records.c.errored & ~records.c.by_fallback
    accepted = func.count().filter(was_served, records.c.action == "accept")
    names = (records.c.experiment, records.c.variant, records.c.cluster)
    by_user = (
        select(
            *names,
            func.count().label("number"),
            (cast(accepted, Double) / func.count()).label("rate"),
            func.count().filter(records.c.errored).label("errored"),
            func.count().filter(records.c.by_fallback).label("by_fallback"),
            func.min(records.c.timestamp).label("first"),
            func.max(records.c.timestamp).label("last"),
        )
        .where(*chosen, records.c.variant.is_not(None))
        .group_by(*names)
        .subquery()
    )
    is_user = by_user.c.cluster.is_not(None)
    by_variant = (
        select(
            by_user.c.experiment,
            by_user.c.variant,
            func.sum(by_user.c.number).label("records"),
            func.count().filter(is_user).label("users"),
            func.sum(by_user.c.rate).filter(is_user).label("total"),
            func.sum(by_user.c.rate * by_user.c.rate).filter(is_user).label("squares"),
            func.sum(by_user.c.errored).label("errored"),
            func.sum(by_user.c.by_fallback).label("by_fallback"),
            func.sum(by_user.c.number).filter(~is_user).label("anonymous"),
            # The requests from nobody are all in one row of `by_user`.
            func.max(by_user.c.rate).filter(~is_user).label("anonymous_rate"),
            func.min(by_user.c.first).label("first"),
            func.max(by_user.c.last).label("last"),
        )
        .group_by(by_user.c.experiment, by_user.c.variant)
        .order_by(by_user.c.variant)
    )
    arms: ArmsByKey = defaultdict(dict)
    for row in connection.execute(by_variant):
        # PostgreSQL gives a sum of counts as a decimal, and a sum of nothing is null.
        arms[row.experiment][row.variant] = Arm(
            records=int(row.records),
            users=row.users,
            total=row.total or 0,
            squares=row.squares or 0,
            errored=int(row.errored),
            by_fallback=int(row.by_fallback),
            anonymous=int(row.anonymous or 0),
            anonymous_rate=row.anonymous_rate or 0,
            first_timestamp=row.first,
            last_timestamp=row.last,
        )
    return arms
