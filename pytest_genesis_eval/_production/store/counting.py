"""The database counts the stored records, and its counts are added up into tallies here."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from ..._records.metrics import (
    ACCEPTANCE,
    ATTEMPTS,
    CORRECTION_SUCCESS,
    END_TO_END,
    TIME,
    VALID_RATE,
)
from ..._records.statistics import USAGE_SUMS, Facts, Statistics, Tally, statistics, wilson
from .kept_record import Filters
from .record_rows import Shape, read_grouping, read_shape
from .records import conditions
from .tables import records, shapes

NOT_REVIEWED = "none"
"""Records without a user's action are counted under this one."""


class _Batch(NamedTuple):
    """A batch is some records that have the same shape, action and grouping."""

    size: int
    shape: Shape
    action: str | None
    usage: dict[str, float]
    """These are sums over the batch. A name is absent where no record reported it."""


@dataclass
class Group:
    """A group holds the totals of some records: all that were chosen, a category, or a tag."""

    tally: Tally = field(default_factory=Tally)
    actions: Counter[str] = field(default_factory=Counter)
    """This counts what users did with the records that did not error."""
    valid_and_accepted: int = 0
    valid_at: dict[int | None, float] = field(default_factory=lambda: defaultdict(float))
    """This weighs the cases by the attempt at which they became valid, or None for never."""
    cases: float = 0
    """Each measured record is its share of a case."""

    def add(self, batch: _Batch) -> None:
        """Adds a batch of records to the totals."""
        self.tally.add_usage(batch.usage)
        if batch.shape.errored:
            self.tally.errored += batch.size
        else:
            self.actions[batch.action or NOT_REVIEWED] += batch.size

        facts = batch.shape.facts
        if facts is None:
            return
        weight = batch.size / batch.shape.samples_of_case
        self.tally.add_facts(facts, batch.size, weight)
        self.cases += weight
        if _has_verdict(facts):
            self.valid_at[_valid_attempt(facts)] += weight

        # An answer that had no schema to meet is not invalid.
        is_invalid = facts.values.get(VALID_RATE.name) == 0
        if batch.action == "accept" and not is_invalid:
            self.valid_and_accepted += batch.size

    def statistics(self, *, reviewed_by_users: bool) -> Statistics:
        """Works out a test run's metrics, and the two rates that come from users' reviews."""
        self.tally.cases = round(self.cases)
        stats = statistics(self.tally)

        reviewable = self.actions.total()
        successes_by_metric = {
            ACCEPTANCE.name: self.actions["accept"],
            END_TO_END.name: self.valid_and_accepted,
        }
        for name, successes in successes_by_metric.items():
            if reviewed_by_users and reviewable:
                rate = successes / reviewable
                stats.metrics[name] = round(rate, 6)
                stats.intervals[name] = wilson(rate, reviewable)
            else:
                stats.metrics[name] = None
        return stats


@dataclass
class Groups:
    """These are the totals of the chosen records: as a whole, by category and by tag."""

    whole: Group = field(default_factory=Group)
    categories: dict[str, Group] = field(default_factory=lambda: defaultdict(Group))
    tags: dict[str, Group] = field(default_factory=lambda: defaultdict(Group))
    first_timestamp: int | None = None
    last_timestamp: int | None = None

    def named_by(self, grouping_text: str | None) -> list[Group]:
        """Gives the groups in which a record with this stored grouping counts."""
        found = [self.whole]
        if not grouping_text:
            return found
        grouping = read_grouping(grouping_text)
        if grouping.category:
            found.append(self.categories[grouping.category])
        for tag in grouping.tags:
            found.append(self.tags[tag])
        return found

    def widen_time_range(self, first: int, last: int) -> None:
        """Makes the range of timestamps cover these two."""
        if self.first_timestamp is None or first < self.first_timestamp:
            self.first_timestamp = first
        if self.last_timestamp is None or last > self.last_timestamp:
            self.last_timestamp = last


def _has_verdict(facts: Facts) -> bool:
    """Says whether a schema or the application has judged a record's answer valid or not."""
    verdicts = (facts.values.get(VALID_RATE.name), facts.values.get(CORRECTION_SUCCESS.name))
    return any(verdict is not None for verdict in verdicts)


def _valid_attempt(facts: Facts) -> int | None:
    """Gives the number of the attempt that ended a record's loop with a valid answer, if any."""
    values = facts.values
    if values.get(VALID_RATE.name) == 0 or values.get(CORRECTION_SUCCESS.name) == 0:
        return None
    return int(values[ATTEMPTS.name])


def count_groups(connection: Connection, filters: Filters) -> Groups:
    """Totals the records that the filters choose, without reading any of their documents."""
    groups = Groups()
    _add_shapes(groups, connection, filters)
    _add_latencies(groups, connection, filters)
    return groups


def _add_shapes(groups: Groups, connection: Connection, filters: Filters) -> None:
    """Adds all that the records measured to their groups, apart from their latencies."""
    usage_sums = [func.sum(records.c[name]).label(name) for name in USAGE_SUMS]
    batches = (
        select(
            records.c.shape,
            records.c.action,
            records.c.grouping,
            func.count().label("number"),
            func.min(records.c.timestamp).label("first"),
            func.max(records.c.timestamp).label("last"),
            *usage_sums,
        )
        .where(*conditions(filters))
        .group_by(records.c.shape, records.c.action, records.c.grouping)
        .subquery()
    )
    with_shapes = select(batches, shapes.c.json).join(shapes, shapes.c.id == batches.c.shape)

    for row in connection.execute(with_shapes).mappings():
        groups.widen_time_range(row["first"], row["last"])
        usage = {name: row[name] for name in USAGE_SUMS if row[name] is not None}
        batch = _Batch(row["number"], read_shape(row["json"]), row["action"], usage)
        for group in groups.named_by(row["grouping"]):
            group.add(batch)


def _add_latencies(groups: Groups, connection: Connection, filters: Filters) -> None:
    """Adds the weight of each latency to the groups, since shapes leave latencies out."""
    weights = (
        select(records.c.grouping, records.c.time, func.sum(records.c.timed_weight))
        .where(*conditions(filters), records.c.timed_weight > 0)
        .group_by(records.c.grouping, records.c.time)
    )
    for grouping_text, time, weight in connection.execute(weights):
        # The column holds floats, but a whole number of ms is reported without a fraction.
        latency = int(time) if time.is_integer() else time
        for group in groups.named_by(grouping_text):
            group.tally.values[TIME.name][latency] += weight
