"""Production's rates are counted day by day here, for the dashboard's chart."""

from datetime import date, timedelta
from typing import TypedDict

from sqlalchemy import func, select

from ..._records.metrics import ACCEPTANCE, VALID_RATE
from ..._records.statistics import wilson
from .database import Database
from .tables import records

_MS_PER_DAY = 86_400_000
_MOST_DAYS = 60
_EPOCH = date(1970, 1, 1)


class DayStats(TypedDict):
    """These are one day's rates by metric name, without those that the day did not measure."""

    label: str
    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]]


def by_day(database: Database) -> list[DayStats]:
    """Gives production's rates on each of the last days (UTC) that have records, oldest first."""
    day_number = (records.c.timestamp // _MS_PER_DAY).label("day")
    newest_days = (
        select(
            day_number,
            func.count().filter(records.c.action == "accept"),
            func.count(),
            func.count().filter(records.c.valid),
            func.count(records.c.valid),  # this leaves out the nulls, which were not validated
        )
        .where(records.c.source == "production", ~records.c.errored)
        .group_by("day")
        .order_by(day_number.desc())
        .limit(_MOST_DAYS)
    )
    with database.reading() as connection:
        rows = connection.execute(newest_days).all()

    days = []
    for days_since_epoch, accepted, total, valid, validated in reversed(rows):
        label = (_EPOCH + timedelta(days=days_since_epoch)).isoformat()
        day = DayStats(label=label, metrics={}, intervals={})
        _add_rate(day, ACCEPTANCE.name, accepted, total)
        _add_rate(day, VALID_RATE.name, valid, validated)
        days.append(day)
    return days


def _add_rate(day: DayStats, name: str, successes: int, total: int) -> None:
    if total == 0:
        return
    rate = successes / total
    day["metrics"][name] = rate
    day["intervals"][name] = wilson(rate, total)
