"""The artifact holds everything that one run found."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from .._gate.baseline import KeptReply, UsedFiles
from .._gate.result import Account, CaseNote, Comparison, Decision, GateResult
from .._gate.samples import CaseSamples
from .._gate.standard import CaseStandard, EditedFile, Standard
from .._models.paid import Paid
from .._models.recorder import KeysUsed
from .._models.recording import Instructions
from .._records.labels import Labels
from .._records.record import Record, SampleError
from .._records.statistics import Statistics
from .._suite.gate_settings import GateSettings
from .._suite.settings import Targets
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


class DatasetInfo(Stored):
    """The dataset that a case is written in has this name and version, or one of the two."""

    name: str | None = None
    version: str | None = None


class CaseInfo(CaseStandard):
    """This much is known of a case before it runs."""

    node_id: str
    file: str
    sheet: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """It is on this sheet of a workbook that has several."""
    line: int
    description: str | None = None
    dataset: DatasetInfo | None = None
    category: str | None = None
    tags: list[str] = Field(default_factory=list)
    messages: list[dict[str, Any]] = Field(default_factory=list)
    """These messages belong to this case. The suite's `preamble` comes before them."""
    attachments: list[str] = Field(default_factory=list, exclude_if=lambda names: not names)
    """These are the names of the files that go with its requests."""

    def _known(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in CaseInfo.model_fields}

    def errored(self, error: SampleError) -> "CaseResult":
        """Returns the case's result if this error has kept it from being measured."""
        decision = Decision(outcome="error")
        return CaseResult(**self._known(), status="errored", gate=decision, error=error)

    def skipped(self, reason: str = "") -> "CaseResult":
        """Returns the case's result if it was skipped."""
        decision = Decision(outcome="skipped", reason=reason)
        return CaseResult(**self._known(), status="skipped", gate=decision)


class CaseResult(CaseInfo):
    """A case's result holds its samples and the gate's decision on them."""

    # Unlike a field or a cached property, a slot does not pass to an altered copy.
    __slots__ = ("_lined_up",)

    status: Literal["passed", "failed", "errored", "skipped"]
    """This is what the model did, whatever the gate then excuses."""
    gate: Decision
    error: SampleError | None = None
    marked_xfail: bool = False
    samples: list[Record] = Field(default_factory=list)
    redraws: list[Record] = Field(default_factory=list)
    """These later samples confirm a failure or a fix, or serve the suite test, and no metric."""
    used: UsedFiles | None = Field(default=None, exclude_if=lambda used: used is None)
    """Files are observed only in an update and under a ref."""
    edited_files: list[EditedFile] = Field(default_factory=list, exclude_if=lambda files: not files)
    of_old_prompt: list[Record] = Field(
        default_factory=list, exclude_if=lambda records: not records
    )
    """The earlier prompt gave these, when the gate asked whether the case used to fail as often."""
    replies: list[KeptReply] = Field(default_factory=list, exclude_if=lambda replies: not replies)
    """In an update, the case's new line keeps these."""
    keeps_line: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """In an update, its first samples replayed as they were, so no others were drawn."""
    keys_used: KeysUsed | None = Field(default=None, exclude_if=lambda keys: keys is None)
    """Where its keys cover more than in release 0.2.0, this says if it still fell back on those."""
    sent: list[Instructions] = Field(default_factory=list, exclude_if=lambda sent: not sent)
    """An application sent these prompts. Only a shard stores them, and without their documents."""

    @property
    def blocks_on_an_exception(self) -> bool:
        """It blocks, and raised an exception that its line lacks. No xfail mark excuses that."""
        return self.gate.outcome == "failed" and any(self.lined_up().new_exceptions)

    def lined_up(self) -> CaseSamples:
        """Returns its samples as the gate takes them. One that errored has none."""
        samples: CaseSamples | None = getattr(self, "_lined_up", None)
        if samples is None:
            xfail = "marked xfail" if self.marked_xfail else None
            drawn = ([], []) if self.error else (self.samples, self.redraws)
            samples = CaseSamples.of_records(self, *drawn, xfail)
            object.__setattr__(self, "_lined_up", samples)
        return samples

    def forget_lined_up(self) -> None:
        """Drops those, which refer back to it, so that both are freed at once."""
        object.__setattr__(self, "_lined_up", None)


class GateSetup(Stored):
    """Says what a run was judged against, and in which mode."""

    # What an earlier release wrote here, and this one has no use for, stays as it was.
    model_config = ConfigDict(extra="allow")

    settings: GateSettings
    """Under a ref, each of these is the stricter of the ref's and the branch's."""
    ref_settings: GateSettings | None = None
    prompt_hash: str
    updating: bool = False
    is_live: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """The run replayed nothing, so it may have seen what no recording shows."""
    among_variants: bool = False
    """Several variants are compared with each other, so nothing is gated."""
    baseline_cases: int | None = None
    """The baseline has this many cases. It is null without a baseline."""
    stale: bool = False
    """The prompt or model is not the one that the baseline was drawn with."""
    is_redrawn: bool = False
    """The branch has a baseline other than the ref's, of its present prompt, cases and checks."""
    ref: str | None = None
    """The baseline comes from the merge base with this git ref."""
    accepted_against: str | None = None
    """With `--genesis-accept`, the branch's own baseline judges, and the account is of this ref."""
    account: Account = Field(default_factory=Account)
    lines_of_version_1: int = 0
    """This many of the baseline's cases say nothing of their single checks."""
    missing: list[CaseNote] = Field(default_factory=list)
    """These are all the cases of the baseline that are no longer in the suite."""
    accepted: list[str] = Field(default_factory=list)
    """An update, or `--genesis-accept`, let these changes through."""
    branch_replies: list[str] = Field(default_factory=list, exclude_if=lambda ids: not ids)
    """These are the ids of the recordings that the branch committed, unless the ref trusts them."""
    instructions: list[Instructions] = Field(default_factory=list, exclude_if=lambda old: not old)
    """The baseline has these, which under a ref is the ref's."""
    redrawn_instructions: list[Instructions] | None = Field(
        default=None, exclude_if=lambda own: own is None
    )
    """The branch has drawn a baseline of its own, with these."""

    @property
    def is_compared(self) -> bool:
        """The run is to be compared with a baseline."""
        return self.baseline_cases is not None and not self.updating

    def standard(self) -> Standard:
        """Returns the standard that this was written from, whose cases come with their results."""
        return Standard(
            settings=self.settings,
            prompt_hash=self.prompt_hash,
            baseline_cases=self.baseline_cases,
            gone=self.missing,
            ref=self.ref or self.accepted_against,
            differences=self.account.differences,
            ref_settings=self.ref_settings,
            is_accepted=self.accepted_against is not None,
            branch_replies=self.branch_replies,
            is_redrawn=self.is_redrawn,
        )


class SuiteInfo(Stored):
    """This much is known of a suite before its cases run."""

    path: str
    variant: str | None = None
    model: str
    prompt_is_in_application: bool = False
    """An application answers, and the suite has no prompt file."""
    is_application: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """The project's own code or service answers, and may change without a sign in any hash."""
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
    """This is that cause in full, and says whether another try may do better."""
    setup: GateSetup = Field(alias="basis")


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


class InstructionChange(Stored):
    """One part of one of an application's prompts said `old`, and says `new`."""

    part: str
    """This is what messages call it, as in "the system prompt"."""
    old: str
    new: str
    is_data: bool = False
    """They are JSON, such as a tool's definition. Either is empty where there was or is none."""


class SuiteResult(Statistics, SuiteInfo):
    """Holds the statistics, the gate's decision and the cases of one suite, in one variant."""

    counts: Counts
    calls: Calls
    judge: JudgeUsage | None = None
    paid: Paid | None = None
    """This run paid so much. Artifacts from before 0.3.0 do not say."""
    sample_cost: float | None = None
    """A sample costs this many dollars on average, live or replayed, without its judge."""
    gate: GateResult
    advice: list[str]
    by_category: dict[str, Statistics]
    by_tag: dict[str, Statistics]
    labels: Labels | None = None
    instruction_changes: list[InstructionChange] = Field(
        default_factory=list, exclude_if=lambda changes: not changes
    )
    cases: list[CaseResult]

    @property
    def is_whole(self) -> bool:
        """Whether the run selected every case of the suite."""
        return len(self.cases) == self.suite_cases

    @property
    def is_bare(self) -> bool:
        """No case has a check and none failed, so its pass rate says nothing."""
        return all(case.is_bare for case in self.cases) and not self.counts.failed

    def cases_at_issue(self) -> list[CaseResult]:
        """Returns the cases whose samples block the merge, or show a fix that a baseline lacks."""
        blockers = [one for one in self.gate.blocks if not (one.difference or one.is_absolute)]
        names = {blocker.name for blocker in blockers} | set(self.gate.fixed)
        is_of_the_suite = not names <= {case.id for case in self.cases}
        return [
            case
            for case in self.cases
            if case.id in names or (is_of_the_suite and case.lined_up().is_fresh)
        ]


class Git(Stored):
    """Names the commit and the branch that a run was made on, where git knows them."""

    commit: str | None = None
    branch: str | None = None


class Shard(Stored):
    """Says which part of a split run this is."""

    index: int
    """The number of this shard, counted from 1."""
    of: int


class Invocation(Stored):
    """A shard started pytest in this way, which `genesis-eval merge` repeats to draw samples."""

    folder: str
    """This is the working folder, from the project's root."""
    imports_there: bool
    """That folder was on Python's path."""
    arguments: list[str] | None
    """These are null if one of them may hold a key."""
    rerun_flags: list[str]
    """A command that the summary suggests must repeat these."""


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
    invocation: Invocation | None = Field(default=None, exclude_if=lambda given: given is None)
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
