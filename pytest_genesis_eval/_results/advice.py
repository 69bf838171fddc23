"""Targets, and what the data says about the ones that were missed."""

from collections.abc import Mapping

from .._records.statistics import ErrorCount, Statistics
from .._suite.settings import Targets
from .._util.jsondata import shorten

CEILINGS = ("p90", "cost")


def misses(name: str, value: float, target: float) -> bool:
    return value > target if name in CEILINGS else value <= target


def missed_targets(metrics: Mapping[str, float | None], targets: Targets) -> list[str]:
    return [
        name
        for name, target in targets.model_dump(exclude_none=True).items()
        if (value := metrics.get(name)) is not None and misses(name, value, target)
    ]


def _named(errors: list[ErrorCount]) -> str:
    return "; ".join(f"{shorten(item.error, 70)} ({item.count}x)" for item in errors[:2])


def _weak_spots(stats: Statistics, categories: Mapping[str, Statistics], metric: str) -> str:
    rates = [(r, n) for n, c in categories.items() if (r := c.metrics.get(metric)) is not None]
    weakest = ", ".join(f"{name} ({rate:.0%})" for rate, name in sorted(rates)[:2])
    errors = _named(stats.top_errors)
    return (
        f"Show the prompt how to avoid: {errors}."
        if errors
        else "The answers are valid: read the rejected ones."
    ) + (f" Weakest: {weakest}." if len(rates) > 1 else "")


def _correction_share(stats: Statistics, metric: str, max_attempts: int) -> str:
    gain = stats.correction
    extra, total = (
        (gain.extra_cost, stats.metrics["cost"])
        if metric == "cost"
        else (gain.extra_time, stats.total_time)
    )
    if not extra or not total:
        return "None of it is correction: try a shorter prompt or a smaller model."
    text = f"Correction is {extra / total:.0%} of it"
    if max_attempts not in stats.attempts:
        return f"{text}."
    if rescued := gain.rescued_by_attempt.get(max_attempts):
        return f"{text}; attempt {max_attempts} rescued {rescued}."
    return f"{text}; attempt {max_attempts} rescued nothing, so lower correction.max_attempts."


def advice(
    stats: Statistics, categories: Mapping[str, Statistics], targets: Targets, max_attempts: int
) -> list[str]:
    lines = []
    missed = missed_targets(stats.metrics, targets)
    for name in missed:
        if name == "e2eSuccessRate" and "userAcceptanceRate" in missed:
            continue  # it would say the same
        if name in CEILINGS:
            lines.append(f"{name} is high. {_correction_share(stats, name, max_attempts)}")
        elif name != "correctionSuccessRate":
            lines.append(f"{name} is low. {_weak_spots(stats, categories, name)}")
        elif surviving := _named(stats.correction.surviving_errors):
            lines.append(f"{name} is low. These survive correction: {surviving}.")
        else:
            lines.append(f"{name} is low. No correction ran: see [correction] and the token limit.")
    return lines
