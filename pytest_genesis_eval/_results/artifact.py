"""The artifact: everything that one run found."""

from pydantic import Field

from .._gate.result import Comparison, GateResult
from .._gate.run_info import CaseResult, SuiteInfo
from .._records.statistics import Statistics
from .._util.formats import Stored

ARTIFACT_VERSION = 1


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
