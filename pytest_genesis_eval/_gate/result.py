"""These types say what a run was judged against, and what the gate found."""

from typing import Literal

from pydantic import Field

from .._suite.gate_settings import GateSettings
from .._util.formats import Stored

GateOutcome = Literal["fail", "incomplete", "no-baseline", "partial", "pass"]


class GateBasis(Stored):
    """A run is judged against these settings and this baseline."""

    settings: GateSettings
    prompt_hash: str
    updating: bool = False
    among_variants: bool = False
    """Several variants are compared with each other, so nothing is gated."""
    baseline_cases: int | None = None
    """The baseline has this many cases. It is null without a baseline."""
    stale: bool = False
    """The prompt or model is not the one that the baseline was drawn with."""
    ref: str | None = None
    """The baseline comes from the merge base with this git ref."""
    deleted: list[str] = Field(default_factory=list)
    """These cases passed in the baseline and are no longer in the suite."""
    accepted: list[str] = Field(default_factory=list)
    """An update, or `--genesis-accept`, let these changes through."""


class MetricChange(Stored):
    """A metric's mean moved by this much, over the cases that both sides have."""

    baseline: float
    now: float
    change: float
    interval: tuple[float, float]
    """This is the 95% interval of the change."""
    p: float | None = None
    """This is the chance of so large a drop by luck, allowing for all the tested metrics."""


class Comparison(Stored):
    """A comparison says how each metric moved between the old samples and the new ones."""

    cases: int
    fresh_cases: int
    """This many cases have a sample that is not a replay of the baseline's own."""
    metrics: dict[str, MetricChange]
    could_miss: float | None = None
    """This is the largest drop in pass rate that this run may well not have seen."""


class Blocker(Stored):
    """A blocker is one reason why the merge is blocked."""

    kind: Literal["case", "lapsed", "metric", "limit"]
    name: str
    """This is the id of the case, or the name of the metric."""
    reason: str


class GateResult(Stored):
    """The gate's result for one suite says whether it blocks the merge, and why."""

    verdict: GateOutcome
    regressed: list[str] = Field(default_factory=list)
    """These cases block, and passed at least once in the baseline."""
    improved: list[str] = Field(default_factory=list)
    """These cases pass, and never did in the baseline."""
    blocks: list[Blocker] = Field(default_factory=list)
    comparison: Comparison | None = None
    suspicious: list[str] = Field(default_factory=list)
    """The drop in these metrics is unproven, and more samples would settle it."""
