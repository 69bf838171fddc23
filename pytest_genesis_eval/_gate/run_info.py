"""These types describe a suite and its cases as the gate sees them in one run."""

from typing import Any, Literal

from pydantic import Field

from .._checks.identity import CheckInfo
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


class CaseAtRef(Stored):
    """The ref's standard for a case is this, where the branch has changed it."""

    fingerprint: str
    checks: list[CheckInfo] | None = None
    """The samples' `atRef` were scored by these. It is null where the case's own checks serve."""
    category: str | None = None
    strict: bool = False
    pass_rate: float | None = None


class DatasetInfo(Stored):
    """The dataset that a case is written in has this name and version, or one of the two."""

    name: str | None = None
    version: str | None = None


class CaseInfo(Stored):
    """This much is known of a case before it runs."""

    id: str
    node_id: str
    file: str
    sheet: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """It is on this sheet of a workbook that has several."""
    line: int
    description: str | None = None
    dataset: DatasetInfo | None = None
    category: str | None = None
    tags: list[str] = Field(default_factory=list)
    label: str | None = None
    label_in_any_case: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """The label's check takes it in upper or lower case."""
    messages: list[dict[str, Any]] = Field(default_factory=list)
    """These messages belong to this case. The suite's `preamble` comes before them."""
    attachments: list[str] = Field(default_factory=list, exclude_if=lambda names: not names)
    """These are the names of the files that go with its requests."""
    title: str | None = None
    """A case whose id is a hash is called this in messages: its file, line and text."""
    text: str = ""
    fingerprint: str
    inputs: str | None = None
    """This is a hash of what the case gives the model."""
    sent_inputs: str | None = None
    """This is the same without the vars that nothing sends to the model."""
    prompt_hash: str | None = None
    """This is a hash of the model, and of the messages that the prompts make of this case."""
    checks: list[CheckInfo] = Field(default_factory=list)
    at_ref: CaseAtRef | None = None
    asks_as_at_ref: bool = False
    """Its inputs are those that it has at the ref."""
    former_ids: list[str] = Field(default_factory=list)
    may_be_excused: bool = True
    """A skip or an xfail mark on this case is no news, or is in the account already."""
    is_locked_in: bool = False
    """The branch's own baseline has this case passing, whatever the ref's says."""
    baseline: BaselineCase | None = None

    @property
    def shown_as(self) -> str:
        """Messages call the case this."""
        return self.title or self.id


class CaseResult(CaseInfo):
    """A case's result holds its samples and the gate's decision on them."""

    status: Status
    """This is what the model did, whatever the gate then excuses."""
    gate: Decision
    error: SampleError | None = None
    marked_xfail: bool = False
    samples: list[Record] = Field(default_factory=list)
    redraws: list[Record] = Field(default_factory=list)
    """These later samples confirm a failure or a fix, or serve another look. No metric has them."""


class SuiteInfo(Stored):
    """This much is known of a suite before its cases run."""

    path: str
    variant: str | None = None
    model: str
    prompt_is_in_application: bool = False
    """An application answers, and the suite has no prompt file."""
    targets: Targets
    max_attempts: int
    preamble: list[dict[str, Any]] = Field(default_factory=list)
    """Every case starts with these messages, such as the system prompt and the examples."""
    suite_cases: int
    """The suite has this many cases, of which `counts.cases` were selected."""
    unreadable_files: int = 0
    left_out: list[str] = Field(default_factory=list)
    """Under a ref, these cases lie under the given paths and were not selected."""
    warnings: list[str] = Field(default_factory=list)
    former_paths: list[str] = Field(default_factory=list)
    is_shard: bool = False
    is_gone: bool = False
    """The suite is there only at the ref."""
    no_more_samples: str | None = None
    """This kept the run from drawing the further samples that the gate asked for."""
    failed_draw: SampleError | None = None
    """That was this fault or interruption, so that another run might have drawn them."""
    basis: GateBasis
