"""The artifact holds everything that one run found."""

from typing import Any

from pydantic import Field

from .._gate.result import Comparison, GateResult
from .._gate.run_info import CaseResult, SuiteInfo
from .._records.labels import Labels
from .._records.statistics import Statistics
from .._util.formats import Stored
from .repeats import Repeat

ARTIFACT_VERSION = 1
COMPACT_VERSION = 2
"""An artifact has this version on disk if it has `repeats`, so that older readers refuse it."""

_MAY_BE_LEFT_OUT = {
    "Record": "prompt",
    "TurnRecord": "prompt",
    "StepRecord": "reply",
    "ToolCallRecord": "arguments",
}


class Counts(Stored):
    """Counts a suite's selected cases, in all and by their status."""

    cases: int
    passed: int = 0
    failed: int = 0
    errored: int = 0
    skipped: int = 0


class Calls(Stored):
    """Counts the calls that reached a model, and those that a recording answered."""

    live: int = 0
    replayed: int = 0


class JudgeUsage(Stored):
    """Holds the judge's usage, which counts in no metric and not in the suite's `calls`."""

    calls: Calls
    total_tokens: int | None
    cost: float | None


class SuiteResult(Statistics, SuiteInfo):
    """Holds the statistics, the gate's decision and the cases of one suite, in one variant."""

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
        """Whether the run selected every case of the suite."""
        return len(self.cases) == self.suite_cases


class Git(Stored):
    """Names the commit and the branch that a run was made on, where git knows them."""

    commit: str | None = None
    branch: str | None = None


class Shard(Stored):
    """Says which part of a split run this is."""

    index: int
    """The number of this shard, counted from 1."""
    of: int


class Contest(Stored):
    """Compares two variants on the same cases. In `comparison`, `baseline` is a and `now` is b."""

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
    """Holds the result of one pytest-genesis-eval run."""

    format_version: int = ARTIFACT_VERSION
    run_id: str
    started_at: str
    complete: bool
    git: Git
    shard: Shard | None = None
    suites: list[SuiteResult]
    contests: list[Contest] = Field(default_factory=list)
    collection_errors: list[str] = Field(default_factory=list, exclude_if=lambda errors: not errors)
    """These say what pytest could not collect, and why."""
    repeats: list[Repeat] = Field(default_factory=list, exclude_if=lambda repeats: not repeats)
    """Only the compact form on disk has these. Reading an artifact puts them back."""

    @classmethod
    def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Returns a schema that the compact form meets too, though it lacks some fields."""
        schema = super().model_json_schema(*args, **kwargs)
        for model, field in _MAY_BE_LEFT_OUT.items():
            definition = schema["$defs"][model]
            definition["required"].remove(field)
            if not definition["required"]:
                del definition["required"]
        return schema
