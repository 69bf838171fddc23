"""The gate's settings, its baseline, and what it reports."""

from typing import Literal

from pydantic import Field

from .._suite.gate_settings import GateSettings
from .._util.formats import Stored

GateOutcome = Literal["fail", "incomplete", "no-baseline", "partial", "pass"]


class GateBasis(Stored):
    """What a run is judged against."""

    settings: GateSettings
    prompt_hash: str
    updating: bool = False
    among_variants: bool = False
    """Then nothing is gated."""
    baseline_cases: int | None = None
    """Null without a baseline."""
    stale: bool = False
    """The prompt or model is not the one that the baseline was drawn with."""
    ref: str | None = None
    """Set when the baseline comes from the merge base with this ref."""
    deleted: list[str] = Field(default_factory=list)
    """Cases that passed in the baseline and are no longer in the suite."""
    accepted: list[str] = Field(default_factory=list)


class MetricChange(Stored):
    """A metric's mean, over the cases that both sides have."""

    baseline: float
    now: float
    change: float
    interval: tuple[float, float]
    p: float | None = None
    """Of a drop this large by chance, allowing for all the metrics that were tested."""


class Comparison(Stored):
    cases: int
    fresh_cases: int
    """Those with a sample that is not a replay of the baseline's own."""
    metrics: dict[str, MetricChange]
    could_miss: float | None = None
    """The largest drop in pass rate that this run may well not have seen."""


class Blocker(Stored):
    """One reason why the merge is blocked."""

    kind: Literal["case", "lapsed", "metric", "limit"]
    name: str
    reason: str


class GateResult(Stored):
    verdict: GateOutcome
    regressed: list[str] = Field(default_factory=list)
    improved: list[str] = Field(default_factory=list)
    blocks: list[Blocker] = Field(default_factory=list)
    comparison: Comparison | None = None
    suspicious: list[str] = Field(default_factory=list)
    """Metrics whose drop is unproven, and which more samples would settle."""
