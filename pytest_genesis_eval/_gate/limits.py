"""Holds a run to the absolute limits `gate.min` and `gate.max`, which need no baseline."""

from collections.abc import Iterator, Mapping
from typing import Literal

from .._records.metrics import CORRECTION_SUCCESS, metric_text
from .._records.statistics import Statistics
from .._suite.gate_settings import GateSettings, Limits
from .result import Blocker

_Bound = Literal["min", "max"]


def broken_limits(
    settings: GateSettings, stats: Statistics, categories: Mapping[str, Statistics]
) -> Iterator[Blocker]:
    """Yields a blocker for each limit that the suite, or one of its categories, does not meet."""
    yield from _broken_in(settings, stats, where="")
    for category, limits in settings.category.items():
        yield from _broken_in(limits, categories.get(category), where=f" in {category}")


def _broken_in(limits: Limits, stats: Statistics | None, where: str) -> Iterator[Blocker]:
    tables: dict[_Bound, dict[str, float]] = {"min": limits.min, "max": limits.max}
    for bound, table in tables.items():
        for name, limit in table.items():
            problem = _problem(stats, name, bound, limit)
            if problem is not None:
                reason = f"{problem}{where}; its {bound} is {metric_text(name, limit)}"
                yield Blocker(kind="limit", name=name, reason=reason)


def _problem(stats: Statistics | None, name: str, bound: _Bound, limit: float) -> str | None:
    """Says how a metric misses one limit, or returns None if the limit holds."""
    if stats is None:
        return "was not measured"  # The category has no cases.
    value = stats.metrics.get(name)
    if value is None:
        if name == CORRECTION_SUCCESS.name:
            return None  # Nothing needed correcting.
        return "was not measured"
    too_low = bound == "min" and value < limit
    too_high = bound == "max" and value > limit
    if too_low or too_high:
        return f"is {metric_text(name, value)}"
    return None
