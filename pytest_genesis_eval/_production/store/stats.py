"""Statistics of stored records. The database counts; the definitions are a test run's."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from sqlalchemy import Connection, Double, cast, func, select

from ..._records.metrics import SCORES, TIMES, USAGE
from ..._records.statistics import Statistics, statistics, wilson
from ..._records.tally import USAGE_SUMS, Facts, Tally
from ..._results.advice import advice, missed_targets
from ..._suite.settings import Targets
from .database import Database
from .experiment import Arm, experiment_stats
from .kept_record import Filters
from .records import conditions
from .tables import records, shapes

_DAY = 86_400_000
_DAYS = 60


@dataclass
class _Group:
    tally: Tally = field(default_factory=Tally)
    actions: Counter[str] = field(default_factory=Counter)
    """Of the records that did not error."""
    successes: int = 0
    cases: float = 0

    def add(self, row: Any) -> None:
        listed, errored, samples = json.loads(row.json)
        self.tally.add_usage({n: v for n in USAGE_SUMS if (v := getattr(row, n)) is not None})
        self.tally.errored += errored * row.number
        self.actions[row.action or "none"] += (not errored) * row.number
        if listed:
            facts = Facts(*listed)
            self.tally.add_facts(facts, row.number, row.number / samples)
            self.cases += row.number / samples
            self.successes += row.number * (
                row.action == "accept" and facts.values.get("validRate") != 0
            )

    def statistics(self, *, reviewed_by_users: bool) -> Statistics:
        self.tally.cases = round(self.cases)
        stats, total = statistics(self.tally), self.actions.total() * reviewed_by_users
        for name, count in (
            ("userAcceptanceRate", self.actions["accept"]),
            ("e2eSuccessRate", self.successes),
        ):
            stats.metrics[name] = round(count / total, 6) if total else None
            stats.intervals |= {name: wilson(count / total, total)} if total else {}
        return stats


@dataclass
class _Groups:
    whole: _Group = field(default_factory=_Group)
    categories: dict[str, _Group] = field(default_factory=lambda: defaultdict(_Group))
    tags: dict[str, _Group] = field(default_factory=lambda: defaultdict(_Group))
    times: set[int] = field(default_factory=set)
    """The first and the last."""

    def of(self, grouping: str | None) -> Iterator[_Group]:
        yield self.whole
        category, tags = json.loads(grouping) if grouping else (None, ())
        yield from [self.categories[category]] if category else ()
        yield from (self.tags[tag] for tag in tags)


def _count(connection: Connection, filters: Filters) -> _Groups:
    c, groups = records.c, _Groups()
    by_shape = (
        select(c.shape, c.action, c.grouping, func.count().label("number"))
        .add_columns(func.min(c.timestamp).label("first"), func.max(c.timestamp).label("last"))
        .add_columns(*(func.sum(c[name]).label(name) for name in USAGE_SUMS))
        .where(*conditions(filters))
        .group_by(c.shape, c.action, c.grouping)
        .subquery()
    )
    for row in connection.execute(
        select(by_shape, shapes.c.json).join(shapes, shapes.c.id == by_shape.c.shape)
    ):
        groups.times = {
            min(row.first, *groups.times, row.last),
            max(row.first, *groups.times, row.last),
        }
        for group in groups.of(row.grouping):
            group.add(row)
    by_time = select(c.grouping, c.time, func.sum(c.timed_weight)).where(
        *conditions(filters), c.timed_weight > 0
    )
    for grouping, time, weight in connection.execute(by_time.group_by(c.grouping, c.time)):
        for group in groups.of(grouping):
            group.tally.values["time"][int(time) if time.is_integer() else time] += weight
    return groups


def _arms(connection: Connection, filters: Filters) -> dict[str, Arm]:
    c = records.c
    rate = cast(func.count().filter(c.action == "accept"), Double) / func.count()
    users = (
        select(c.variant, func.count().label("number"), rate.label("rate"))
        .where(*conditions(filters), c.variant.is_not(None), ~c.errored)
        .group_by(c.variant, c.cluster)
        .subquery()
        .c
    )
    sums = (
        func.sum(users.number),
        func.count(),
        func.sum(users.rate),
        func.sum(users.rate * users.rate),
    )
    rows = connection.execute(
        select(users.variant, *sums).group_by(users.variant).order_by(users.variant)
    )
    return {name: Arm(int(number), *rest) for name, number, *rest in rows}


def _laid_out(group: _Group, stats: Statistics) -> dict[str, Any]:
    data, metrics, reviewable = stats.model_dump(mode="json"), stats.metrics, group.actions.total()
    rates = (
        "userAcceptanceRate",
        "e2eSuccessRate",
        "firstShotCorrectness",
        "validRate",
        "passRate",
    )
    gain = {key: value for key, value in data["correction"].items() if key != "rescuedCases"}
    return {
        "totalRecords": reviewable + stats.errored_samples,
        "errored": stats.errored_samples,
        "unfinished": reviewable - stats.measured_samples,
        "notReviewed": group.actions["none"],
        "userActions": {action: group.actions[action] for action in ("accept", "reject", "modify")},
        **{name: metrics[name] for name in rates},
        "intervals": data["intervals"],
        "selfCorrection": {
            name: metrics[name] for name in ("correctionSuccessRate", "averageAttempts")
        }
        | {"attempts": data["attempts"], **gain},
        "scores": {
            name: {"mean": metrics[name], "buckets": data["scoreBuckets"].get(name, {})}
            for name in SCORES
        },
        "errorAnalysis": {"topErrors": data["topErrors"], "errorTypes": data["errorTypes"]},
        "performance": {name: metrics[name] for name in (*TIMES, *USAGE)},
    }


def stats_of(
    database: Database, filters: Filters, targets: Targets, max_attempts: int
) -> dict[str, Any]:
    with database.reading() as connection:
        groups, live = _count(connection, filters), filters.source == "production"
        arms = _arms(connection, filters) if live else {}
    whole = groups.whole.statistics(reviewed_by_users=live)
    categories = {
        n: g.statistics(reviewed_by_users=live) for n, g in sorted(groups.categories.items())
    }
    return _laid_out(groups.whole, whole) | {
        "timeRange": {
            "start": min(groups.times, default=None),
            "end": max(groups.times, default=None),
        },
        "byCategory": {
            n: _laid_out(groups.categories[n], stats) for n, stats in categories.items()
        },
        "byTag": {
            n: _laid_out(g, g.statistics(reviewed_by_users=live))
            for n, g in sorted(groups.tags.items())
        },
        "experiment": experiment_stats(arms),
        "targets": targets.model_dump(exclude_none=True),
        "missedTargets": missed_targets(whole.metrics, targets),
        "advice": advice(whole, categories, targets, max_attempts),
    }


def by_day(database: Database) -> list[dict[str, Any]]:
    """Production's rates on each of its last days (UTC), oldest first."""
    c = records.c
    day = (c.timestamp // _DAY).label("day")
    counts = (
        func.count().filter(c.action == "accept"),
        func.count(),
        func.count().filter(c.valid),
        func.count(c.valid),
    )
    query = select(day, *counts).where(c.source == "production", ~c.errored).group_by("day")
    with database.reading() as connection:
        rows = connection.execute(query.order_by(day.desc()).limit(_DAYS)).all()
    days = []
    for number, accepted, total, valid, validated in reversed(rows):
        shares = {"userAcceptanceRate": (accepted, total), "validRate": (valid, validated)}
        days.append(
            {
                "label": (date(1970, 1, 1) + timedelta(number)).isoformat(),
                "metrics": {name: k / n for name, (k, n) in shares.items() if n},
                "intervals": {name: wilson(k / n, n) for name, (k, n) in shares.items() if n},
            }
        )
    return days
