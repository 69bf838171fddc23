"""The metrics' names, what kind each is, and how each is written."""

from collections.abc import Iterable

from .._formats.gate import RATES

SCORES = ("correctness", "intentMatch", "quality")
TIMES = ("meanTime", "p50", "p90", "p99")
USAGE = ("totalTokens", "cost")
CAN_INCREASE = (*USAGE, *TIMES, "averageAttempts")
BUILT_IN = (*RATES, *SCORES, *CAN_INCREASE)
RESERVED = (*BUILT_IN, "time", "userAcceptanceRate", "e2eSuccessRate")
_TESTED = ("passRate", "firstShotCorrectness", *SCORES)


def named_metrics(names: Iterable[str]) -> list[str]:
    """Those that assertions name."""
    return sorted(set(names) - {*RESERVED})


def tested_metrics(names: Iterable[str]) -> list[str]:
    """What the gate's suite test covers."""
    return [*_TESTED, *named_metrics(names)]


def metric_text(name: str, value: float | None, *, signed: bool = False) -> str:
    if value is None:
        return "-"
    sign, value = "-" if value < 0 else "+" * signed, abs(value)
    if name in RATES or name in ("userAcceptanceRate", "e2eSuccessRate"):
        return f"{sign}{value:.1%}"
    if name in (*TIMES, "time"):
        return f"{sign}{value:,.0f} ms"
    if name == "cost":
        digits = f"{value:,.2f}" if value >= 1 else f"{value:.6f}".rstrip("0").rstrip(".")
        return f"{sign}${digits}"
    if name == "totalTokens":
        return f"{sign}{value:,.0f}"
    return f"{sign}{value:.1f}" if name in SCORES else f"{sign}{value:.2f}"
