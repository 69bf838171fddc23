"""These types describe a suite and its cases as the gate sees them in one run."""

from typing import Any, Literal

from pydantic import Field

from .._records.record import Record, SampleError
from .._suite.settings import Targets
from .._util.formats import Stored
from .baseline import BaselineCase
from .result import GateBasis

Status = Literal["passed", "failed", "errored", "skipped"]


class Decision(Stored):
    """The gate's decision on a case says what becomes of its pytest item, and why."""

    outcome: Literal["passed", "failed", "xfail", "error", "skipped"]
    reason: str = ""


class CaseInfo(Stored):
    """This much is known of a case before it runs."""

    id: str
    node_id: str
    file: str
    line: int
    category: str | None = None
    tags: list[str] = Field(default_factory=list)
    label: str | None = None
    messages: list[dict[str, Any]] = Field(default_factory=list)
    """These messages belong to this case. The suite's `preamble` comes before them."""
    fingerprint: str
    baseline: BaselineCase | None = None


class CaseResult(CaseInfo):
    """A case's result holds its samples and the gate's decision on them."""

    status: Status
    """This is what the model did, whatever the gate then excuses."""
    gate: Decision
    error: SampleError | None = None
    marked_xfail: bool = False
    samples: list[Record] = Field(default_factory=list)
    redraws: list[Record] = Field(default_factory=list)
    """These samples were drawn to confirm a failure, and enter no metric."""


class SuiteInfo(Stored):
    """This much is known of a suite before its cases run."""

    path: str
    variant: str | None = None
    model: str
    targets: Targets
    max_attempts: int
    preamble: list[dict[str, Any]] = Field(default_factory=list)
    """Every case starts with these messages, such as the system prompt and the examples."""
    suite_cases: int
    """The suite has this many cases, of which `counts.cases` were selected."""
    unreadable_files: int = 0
    basis: GateBasis
