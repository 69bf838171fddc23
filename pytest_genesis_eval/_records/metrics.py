"""The built-in metrics: one record each, which the gate, the summaries and the pages all read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from .record import AttemptRecord, Effort, Record

Unit = Literal["rate", "score", "share", "count", "tokens", "dollars", "ms"]
"""A rate runs from 0 to 1 and is shown as a percentage. A score runs to 100, and a share to 1."""
Gating = Literal["suite test", "max_increase", "limits", "none"]
"""How the gate can hold a metric. All but `none` also take `gate.min` and `gate.max`.

`suite test` blocks a real drop with no setting, and `max_increase` a rise beyond that setting.
A baseline that lacks the metric leaves it out of the first, and fails the second.
"""
Summary = Literal["mean", "total", "time", "reviews", "none"]
"""How a suite's figure is made: from the samples' values, their times, or users' reviews."""
Trend = Literal["by run", "by day"]
"""Which overview charts a rate over time: that of test runs, by run, or production's, by day."""
_MOST_DECIMALS = 4


@dataclass(frozen=True, kw_only=True)
class Metric:
    """What a metric is called, how it is measured and shown, and how the gate treats it."""

    name: str
    title: str
    """What the pages call it."""
    unit: Unit
    higher_is_better: bool
    gating: Gating
    summary: Summary = "mean"
    of_sample: Callable[[Record], float | None] | None = None
    """Reads one measured sample's value, which is None where the metric does not apply."""
    percentile: int | None = None
    """For a summary of times: which percentile it is. Without one, it is their mean."""
    tile: int | None = None
    """Its place among the pages' headline tiles, counted from 1. Without one, it has no tile."""
    trend: Trend | None = None
    """For a rate with a tile: which overview also charts it. Charts are in the tiles' order."""

    @property
    def highest(self) -> float | None:
        """The largest value that the metric can have, if there is one."""
        if self.unit == "score":
            return 100
        if self.unit in ("rate", "share"):
            return 1
        return None


def _passed(record: Record) -> float | None:
    return None if record.passed is None else int(record.passed)


def _valid(record: Record) -> float | None:
    correctness = record.auto_eval.correctness
    return None if correctness is None else int(correctness.schema_valid)


def _needed_no_correction(record: Record) -> bool:
    loop = record.self_correction
    if loop.history:
        return all(attempts[0].success for attempts in loop.by_turn)
    # An application that ran its own loop has told us only how that ended.
    correctness = record.auto_eval.correctness
    return loop.attempts <= 1 and (correctness is None or correctness.schema_valid)


def _valid_at_first(record: Record) -> float | None:
    if record.auto_eval.correctness is None:
        return None
    if not record.self_correction.history:
        return int(_needed_no_correction(record))
    return int(all(_fits_schema(attempts[0]) for attempts in record.self_correction.by_turn))


def _fits_schema(attempt: AttemptRecord) -> bool:
    if attempt.schema_errors:
        return False
    # An imported attempt may have failed without saying why. That is no valid answer either.
    return attempt.success or bool(attempt.validation_result.errors)


def _corrected(record: Record) -> float | None:
    loop = record.self_correction
    could_be_corrected = record.auto_eval.correctness is not None or loop.attempts > 1
    if _needed_no_correction(record) or not could_be_corrected:
        return None
    return int(loop.final_success)


def _time(record: Record) -> float | None:
    loop = record.self_correction
    if not loop.history and not loop.total_time:
        return None
    return loop.total_time


def _score(name: str, title: str) -> Metric:
    return Metric(
        name=name,
        title=title,
        unit="score",
        higher_is_better=True,
        gating="suite test",
        of_sample=lambda record: record.auto_eval.scores()[name],
    )


def _effort(name: str, title: str, count: Callable[[Effort], int | None], tile: int) -> Metric:
    return Metric(
        name=name,
        title=title,
        unit="count",
        higher_is_better=False,
        gating="max_increase",
        of_sample=lambda record: count(record.effort) if record.effort else None,
        tile=tile,
    )


def _latency(name: str, title: str, percentile: int | None, *, tile: int | None = None) -> Metric:
    return Metric(
        name=name,
        title=title,
        unit="ms",
        higher_is_better=False,
        gating="max_increase",
        summary="time",
        percentile=percentile,
        tile=tile,
    )


def _review_rate(name: str, title: str, *, tile: int, trend: Trend | None = None) -> Metric:
    return Metric(
        name=name,
        title=title,
        unit="rate",
        higher_is_better=True,
        gating="none",
        summary="reviews",
        tile=tile,
        trend=trend,
    )


PASS_RATE = Metric(
    name="passRate",
    title="Pass rate",
    unit="rate",
    higher_is_better=True,
    gating="suite test",
    of_sample=_passed,
    tile=3,
    trend="by run",
)
VALID_RATE = Metric(
    name="validRate",
    title="Valid",
    unit="rate",
    higher_is_better=True,
    gating="limits",
    of_sample=_valid,
    tile=4,
    trend="by day",
)
FIRST_SHOT = Metric(
    name="firstShotCorrectness",
    title="Valid at first",
    unit="rate",
    higher_is_better=True,
    gating="suite test",
    of_sample=_valid_at_first,
    tile=5,
    trend="by run",
)
CORRECTION_SUCCESS = Metric(
    name="correctionSuccessRate",
    title="Corrected",
    unit="rate",
    higher_is_better=True,
    gating="limits",
    of_sample=_corrected,
    tile=6,
)
ATTEMPTS = Metric(
    name="averageAttempts",
    title="Attempts",
    unit="count",
    higher_is_better=False,
    gating="max_increase",
    of_sample=lambda record: max(record.self_correction.attempts, 1),
)
TURNS = _effort("averageTurns", "Turns", lambda effort: effort.turns, tile=8)
STEPS = _effort("averageSteps", "Model calls", lambda effort: effort.steps, tile=9)
TOOL_CALLS = _effort("averageToolCalls", "Tool calls", lambda effort: effort.tool_calls, tile=10)
CORRECTNESS = _score("correctness", "Correctness")
INTENT = _score("intentMatch", "Intent")
QUALITY = _score("quality", "Quality")
TIME = Metric(
    name="time",
    title="Time",
    unit="ms",
    higher_is_better=False,
    gating="none",
    summary="none",
    of_sample=_time,
)
TOKENS = Metric(
    name="totalTokens",
    title="Tokens",
    unit="tokens",
    higher_is_better=False,
    gating="max_increase",
    summary="total",
    of_sample=lambda record: record.self_correction.total_tokens,
)
COST = Metric(
    name="cost",
    title="Cost",
    unit="dollars",
    higher_is_better=False,
    gating="max_increase",
    summary="total",
    of_sample=lambda record: record.self_correction.total_cost,
)
MEAN_TIME = _latency("meanTime", "Latency, mean", None)
P50 = _latency("p50", "Latency, p50", 50)
P90 = _latency("p90", "Latency, p90", 90, tile=7)
P99 = _latency("p99", "Latency, p99", 99)
ACCEPTANCE = _review_rate("userAcceptanceRate", "Accepted by users", tile=1, trend="by day")
END_TO_END = _review_rate("e2eSuccessRate", "Valid and accepted", tile=2)

MACRO_F1 = Metric(
    name="macroF1",
    title="Macro F1",
    unit="rate",
    higher_is_better=True,
    gating="limits",
    summary="none",
)
"""Only a classifier has this, so it is not in `METRICS`. `labels.py` works it out."""

METRICS = {
    metric.name: metric
    for metric in (
        PASS_RATE,
        VALID_RATE,
        FIRST_SHOT,
        CORRECTION_SUCCESS,
        ATTEMPTS,
        TURNS,
        STEPS,
        TOOL_CALLS,
        CORRECTNESS,
        INTENT,
        QUALITY,
        TIME,
        TOKENS,
        COST,
        MEAN_TIME,
        P50,
        P90,
        P99,
        ACCEPTANCE,
        END_TO_END,
    )
}
"""Every built-in metric by name, in the order in which reports list them."""


def _names_where(holds: Callable[[Metric], bool]) -> tuple[str, ...]:
    return tuple(name for name, metric in METRICS.items() if holds(metric))


RATES = _names_where(lambda metric: metric.unit == "rate" and metric.summary == "mean")
SCORES = _names_where(lambda metric: metric.unit == "score")
TIMES = _names_where(lambda metric: metric.summary == "time")
EFFORT = (TURNS.name, STEPS.name, TOOL_CALLS.name)
"""A run has these only if some of its cases have turns or tools."""
USAGE = _names_where(lambda metric: metric.summary == "total")
CAN_INCREASE = _names_where(lambda metric: metric.gating == "max_increase")
TAKE_LIMITS = _names_where(lambda metric: metric.gating != "none")
_TESTED = _names_where(lambda metric: metric.gating == "suite test")


def metric_named(name: str) -> Metric:
    """The built-in metric of this name, or else the one that an assertion's `metric` makes."""
    if name in METRICS:
        return METRICS[name]
    if name == MACRO_F1.name:
        return MACRO_F1
    return Metric(name=name, title=name, unit="share", higher_is_better=True, gating="suite test")


def named_metrics(names: Iterable[str]) -> list[str]:
    """The names among these that come from assertions and are not built in, sorted."""
    return sorted(set(names) - METRICS.keys())


def tested_metrics(names: Iterable[str]) -> list[str]:
    """What the gate's suite test covers: its built-in metrics, and the named ones among these."""
    return [*_TESTED, *named_metrics(names)]


def metric_text(name: str, value: float | None, *, signed: bool = False) -> str:
    """A metric's value with its unit. With `signed`, a gain has a plus sign."""
    if value is None:
        return "-"
    amount = _amount_text(metric_named(name).unit, abs(value))
    if value < 0:
        return f"-{amount}"
    return f"+{amount}" if signed else amount


def percent_text(rate: float, decimals: int) -> str:
    """A rate as a percentage, with more decimals where it would round to all or to none."""
    percent = round(rate * 100, _MOST_DECIMALS)
    while 0 < percent < 100 and round(percent, decimals) in (0, 100):
        decimals += 1
    return f"{rate:.{decimals}%}"


def _amount_text(unit: Unit, amount: float) -> str:
    if unit == "rate":
        return percent_text(amount, decimals=1)
    if unit == "ms":
        return f"{amount:,.0f} ms"
    if unit == "tokens":
        return f"{amount:,.0f}"
    if unit == "score":
        return f"{amount:.1f}"
    if unit == "dollars" and (amount >= 1 or round(amount, 6) == round(amount, 2)):
        return f"${amount:,.2f}"
    if unit == "dollars":
        return "$" + f"{amount:.6f}".rstrip("0").rstrip(".")
    return f"{amount:.2f}"
