"""The artifact: everything that one run found."""

from typing import Any, Literal

from pydantic import Field

from .base import Stored
from .gate import BaselineCase, Contest, GateBasis, GateResult
from .record import Record, SampleError
from .settings import Targets

ARTIFACT_VERSION = 1
Status = Literal["passed", "failed", "errored", "skipped"]
Number = int | float


class Decision(Stored):
    """What became of a case's pytest item."""

    outcome: Literal["passed", "failed", "xfail", "error", "skipped"]
    reason: str = ""


class CaseInfo(Stored):
    id: str
    node_id: str
    file: str
    line: int
    category: str | None = None
    tags: list[str] = Field(default_factory=list)
    label: str | None = None
    messages: list[dict[str, Any]] = Field(default_factory=list)
    """Those after the suite's `preamble`."""
    fingerprint: str
    baseline: BaselineCase | None = None


class CaseResult(CaseInfo):
    status: Status
    """What the model did, whatever the gate then excuses."""
    gate: Decision
    error: SampleError | None = None
    marked_xfail: bool = False
    samples: list[Record] = Field(default_factory=list)
    redraws: list[Record] = Field(default_factory=list)
    """Drawn to confirm a failure; in no metric."""


class ErrorCount(Stored):
    error: str
    count: int


class CorrectionGain(Stored):
    """What the attempts after the first bought and cost, in samples and their usage."""

    invalid_at_first: int
    rescued: int
    rescued_cases: int
    rescued_by_attempt: dict[int, int]
    extra_tokens: int | None
    extra_time: int
    extra_cost: float | None
    tokens_per_rescue: float | None
    time_per_rescue: float | None
    cost_per_rescue: float | None
    surviving_errors: list[ErrorCount]


class Statistics(Stored):
    measured_cases: int
    measured_samples: int
    errored_samples: int
    """These are in no rate."""
    metrics: dict[str, Number | None]
    intervals: dict[str, tuple[float, float]]
    """95% Wilson intervals."""
    attempts: dict[int, float]
    """Cases by number of attempts; a case with several samples is split among them."""
    score_buckets: dict[str, dict[str, float]]
    total_time: int
    top_errors: list[ErrorCount]
    error_types: dict[str, int]
    correction: CorrectionGain


class Counts(Stored):
    cases: int
    passed: int = 0
    failed: int = 0
    errored: int = 0
    skipped: int = 0


class Calls(Stored):
    live: int = 0
    replayed: int = 0


class LabelScore(Stored):
    cases: float
    precision: float | None
    """Null if the model never gave this label."""
    recall: float


class Confusion(Stored):
    expected: str
    answered: str
    cases: float


class Labels(Stored):
    by_label: dict[str, LabelScore]
    confusions: list[Confusion]
    """The ten commonest."""


class JudgeUsage(Stored):
    """In no metric, and not in the suite's `calls`."""

    calls: Calls
    total_tokens: int | None
    cost: float | None


class SuiteInfo(Stored):
    path: str
    variant: str | None = None
    model: str
    targets: Targets
    max_attempts: int
    preamble: list[dict[str, Any]] = Field(default_factory=list)
    """The messages with which every case starts."""
    suite_cases: int
    """How many cases the suite has; `counts.cases` were selected."""
    unreadable_files: int = 0
    basis: GateBasis


class SuiteResult(Statistics, SuiteInfo):
    counts: Counts
    calls: Calls
    judge: JudgeUsage | None = None
    gate: GateResult
    advice: list[str]
    by_category: dict[str, Statistics]
    by_tag: dict[str, Statistics]
    labels: Labels | None = None
    cases: list[CaseResult]

    @property
    def is_whole(self) -> bool:
        return len(self.cases) == self.suite_cases


class Git(Stored):
    commit: str | None = None
    branch: str | None = None


class Shard(Stored):
    index: int
    """From 1."""
    of: int


class Artifact(Stored):
    """The result of one pytest-genesis-eval run."""

    format_version: int = ARTIFACT_VERSION
    run_id: str
    started_at: str
    complete: bool
    git: Git
    shard: Shard | None = None
    suites: list[SuiteResult]
    contests: list[Contest] = Field(default_factory=list)
