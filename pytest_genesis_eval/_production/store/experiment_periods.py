"""The records are told apart into experiments here, each with the time for which it ran.

A record names its experiment by a key. Those of the first release have none, so their experiments
are found from the times at which each variant served with each setup.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from .tables import records

_GAPS_OF_SLACK = 5
_LEAST_RECORDS_TO_DATE = 10
"""Fewer records say little of when a variant began and ended, and are too few for a winner."""


class Span(NamedTuple):
    """A span is the time over which one variant served with one setup, in one experiment."""

    key: str | None
    variant: str | None
    setup: str | None
    first: int
    last: int
    records: int

    @property
    def suite(self) -> str:
        """Gives the name of the suite that served, with which a setup starts."""
        return (self.setup or "").rpartition("@")[0]

    @property
    def slack(self) -> int:
        """Estimates how long it may have run before its first request, or after its last."""
        mean_gap = (self.last - self.first) // max(self.records - 1, 1)
        return _GAPS_OF_SLACK * mean_gap


class Period(NamedTuple):
    """A period is the time over which some variants ran together as one experiment."""

    key: str | None
    spans: list[Span]
    start: int
    end: int
    is_running: bool


def find_periods(connection: Connection, chosen: Sequence[ColumnElement[bool]]) -> list[Period]:
    """Finds the experiments among the chosen records, with the one that ended last in front."""
    names = (records.c.experiment, records.c.variant, records.c.setup)
    times = (func.min(records.c.timestamp), func.max(records.c.timestamp))
    was_served = records.c.setup.is_not(None) | records.c.variant.is_not(None)
    query = select(*names, *times, func.count()).where(*chosen, was_served).group_by(*names)

    spans_by_suite: dict[str, list[Span]] = defaultdict(list)
    for row in connection.execute(query):
        span = Span(*row)
        spans_by_suite[span.suite].append(span)

    periods: list[Period] = []
    for spans in spans_by_suite.values():
        periods.extend(_periods_of_suite(spans))
    return sorted(periods, key=lambda period: period.end, reverse=True)


def _periods_of_suite(spans: list[Span]) -> Iterator[Period]:
    """Yields a suite's experiments. The one that served its latest request is still running."""
    latest = max(spans, key=lambda span: (span.last, span.first))
    spans_by_key: dict[str | None, list[Span]] = defaultdict(list)
    for span in spans:
        if span.variant:
            spans_by_key[span.key].append(span)

    for key, arms in spans_by_key.items():
        if key is None:
            yield from _periods_without_keys(arms, latest)
        else:
            start = min(arm.first for arm in arms)
            end = max(arm.last for arm in arms)
            yield Period(key, arms, start, end, is_running=key == latest.key)


def _periods_without_keys(spans: list[Span], latest: Span) -> Iterator[Period]:
    """Yields a period for each set of spans that ran together. No two periods overlap."""
    groups = list(_overlapping(spans))
    previous_end = -1
    for arms, next_arms in zip(groups, [*groups[1:], None], strict=True):
        start, end = _time_together(arms)
        start = max(start, previous_end + 1)
        if next_arms is not None:
            next_start = min(arm.first for arm in next_arms if arm not in arms)
            end = min(end, next_start - 1)
        previous_end = end
        yield Period(None, arms, start, end, is_running=next_arms is None and latest in arms)


def _time_together(arms: list[Span]) -> tuple[int, int]:
    """Estimates the start and the end of the time in which all these spans ran."""
    start = min(arm.first for arm in arms)
    end = max(arm.last for arm in arms)
    for arm in arms:
        if arm.records >= _LEAST_RECORDS_TO_DATE:
            start = max(start, arm.first - arm.slack)
            end = min(end, arm.last + arm.slack)
    return start, end


def _overlapping(spans: list[Span]) -> Iterator[list[Span]]:
    """Yields, oldest first, each largest set of spans that all have some moment in common."""
    together: list[Span] = []
    for span in sorted(spans, key=lambda span: span.first):
        still_serving = [other for other in together if other.last >= span.first]
        if len(still_serving) < len(together):
            yield together
        together = [*still_serving, span]
    yield together
