"""A suite and its cases as the gate sees them in one run."""

from typing import Any, Literal

from pydantic import Field

from .._records.record import Record, SampleError
from .._suite.settings import Targets
from .._util.formats import Stored
from .baseline import BaselineCase
from .result import GateBasis

Status = Literal["passed", "failed", "errored", "skipped"]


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
