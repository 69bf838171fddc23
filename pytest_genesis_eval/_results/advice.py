"""Finds the targets that were missed, and says what the data suggests doing about them."""

from collections.abc import Mapping

from .._records.metrics import ACCEPTANCE, CORRECTION_SUCCESS, COST, END_TO_END, metric_named
from .._records.statistics import ErrorCount, Statistics
from .._suite.settings import Targets
from .._util.jsondata import shorten

_ERRORS_NAMED = 2
_CATEGORIES_NAMED = 2


def misses(name: str, value: float, target: float) -> bool:
    """Says whether a metric misses its target: a floor must be exceeded, a ceiling may be met."""
    if metric_named(name).higher_is_better:
        return value <= target
    return value > target


def missed_targets(metrics: Mapping[str, float | None], targets: Targets) -> list[str]:
    """Names the metrics that miss their targets. One that was not measured misses nothing."""
    missed = []
    for name, target in targets.model_dump(exclude_none=True).items():
        value = metrics.get(name)
        if value is not None and misses(name, value, target):
            missed.append(name)
    return missed


def advice(
    stats: Statistics, categories: Mapping[str, Statistics], targets: Targets, max_attempts: int
) -> list[str]:
    """Writes a line of advice for each target that was missed."""
    lines = []
    missed = missed_targets(stats.metrics, targets)
    for name in missed:
        if name == END_TO_END.name and ACCEPTANCE.name in missed:
            continue  # The two lines would say the same.
        if not metric_named(name).higher_is_better:
            lines.append(f"{name} is high. {_usage_advice(stats, name, max_attempts)}")
        elif name == CORRECTION_SUCCESS.name:
            lines.append(f"{name} is low. {_correction_advice(stats)}")
        else:
            lines.append(f"{name} is low. {_prompt_advice(stats, categories, name)}")
    return lines


def _usage_advice(stats: Statistics, metric_name: str, max_attempts: int) -> str:
    """Says how much of the cost or time is correction, and whether the last attempt earns it."""
    gain = stats.correction
    if metric_name == COST.name:
        extra = gain.extra_cost
        total = stats.metrics[COST.name]
    else:
        extra = gain.extra_time
        total = stats.total_time
    if not extra or not total:
        return "None of it is correction: try a shorter prompt or a smaller model."

    share = f"Correction is {extra / total:.0%} of it"
    if max_attempts not in stats.attempts:
        return f"{share}."
    rescued = gain.rescued_by_attempt.get(max_attempts)
    if rescued:
        return f"{share}; attempt {max_attempts} rescued {rescued}."
    return f"{share}; attempt {max_attempts} rescued nothing, so lower correction.max_attempts."


def _correction_advice(stats: Statistics) -> str:
    surviving = stats.correction.surviving_errors
    if surviving:
        return f"These survive correction: {_errors_text(surviving)}."
    return "No correction ran: see [correction] and the token limit."


def _prompt_advice(
    stats: Statistics, categories: Mapping[str, Statistics], metric_name: str
) -> str:
    """Names the commonest errors, and the categories in which a rate is lowest."""
    if stats.top_errors:
        text = f"Show the prompt how to avoid: {_errors_text(stats.top_errors)}."
    else:
        text = "The answers are valid: read the rejected ones."

    rates = []
    for category, category_stats in categories.items():
        rate = category_stats.metrics.get(metric_name)
        if rate is not None:
            rates.append((rate, category))
    if len(rates) > 1:
        weakest = sorted(rates)[:_CATEGORIES_NAMED]
        named = ", ".join(f"{category} ({rate:.0%})" for rate, category in weakest)
        text += f" Weakest: {named}."
    return text


def _errors_text(errors: list[ErrorCount]) -> str:
    commonest = errors[:_ERRORS_NAMED]
    return "; ".join(f"{shorten(item.error, 70)} ({item.count}x)" for item in commonest)
