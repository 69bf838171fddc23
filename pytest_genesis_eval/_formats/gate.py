"""The gate's settings, its baseline, and what it reports."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from .base import Stored, WrittenJson

BASELINE_VERSION = 1
RATES = ("passRate", "validRate", "firstShotCorrectness", "correctionSuccessRate")
Verdict = Literal["fail", "incomplete", "no-baseline", "partial", "pass"]
Amounts = dict[str, Annotated[float, Field(ge=0)]]


class Limits(WrittenJson):
    model_config = ConfigDict(validate_by_name=True)

    min: Amounts = Field({}, description="The least that each named metric may be.")
    max: Amounts = Field({}, description="The most that each named metric may be.")

    @model_validator(mode="after")
    def _rates_are_shares(self) -> Self:
        for table in (self.min, self.max, getattr(self, "tolerance", {})):
            for name in RATES:
                if table.get(name, 0) > 1:
                    raise ValueError(f"{name} runs from 0 to 1: write 90% as 0.9")
        return self


class GateSettings(Limits):
    alpha: float = Field(
        0.05, ge=0.001, le=0.5, description="The most often that an unchanged prompt is blocked."
    )
    baseline_samples: int = Field(5, ge=5, description="Samples a case in a new baseline.")
    max_increase: Amounts = Field(
        {}, description="The share by which usage or time may exceed the baseline's."
    )
    tolerance: Amounts = Field({}, description="Drops that are accepted even when they are real.")
    category: dict[str, Limits] = Field({}, description="`min` and `max` for one category.")


class Sample(Stored):
    """A measured sample, as far as the gate looks at it."""

    passed: bool
    metrics: dict[str, int | float]
    recording_ids: list[str]


class BaselineCase(Stored):
    id: str
    fingerprint: str
    excused: bool = False
    """Skipped or marked xfail when the baseline was drawn."""
    answer: str | None = None
    """The start of a typical answer, to show what changed where the recordings are absent."""
    samples: list[Sample] = Field(min_length=1)

    @property
    def passes(self) -> int:
        return sum(sample.passed for sample in self.samples)

    @property
    def record(self) -> str:
        return f"{self.passes} of {len(self.samples)}"


class Baseline(Stored):
    format_version: int
    prompt_hash: str
    gate: GateSettings
    cases: list[BaselineCase]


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


class Change(Stored):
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
    metrics: dict[str, Change]
    could_miss: float | None = None
    """The largest drop in pass rate that this run may well not have seen."""


class Contest(Stored):
    """Two variants on the same cases. In `metrics`, `baseline` is a and `now` is b."""

    path: str
    a: str
    b: str
    complete: bool
    winner: str | None
    won: list[str]
    """The cases that b passed more often than a."""
    lost: list[str]
    comparison: Comparison


class Block(Stored):
    """One reason why the merge is blocked."""

    kind: Literal["case", "lapsed", "metric", "limit"]
    name: str
    reason: str


class GateResult(Stored):
    verdict: Verdict
    regressed: list[str] = Field(default_factory=list)
    improved: list[str] = Field(default_factory=list)
    blocks: list[Block] = Field(default_factory=list)
    comparison: Comparison | None = None
    suspicious: list[str] = Field(default_factory=list)
    """Metrics whose drop is unproven, and which more samples would settle."""
