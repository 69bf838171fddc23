"""These types say what a run was judged against, and what the gate found."""

from typing import Literal

from pydantic import Field

from .._suite.gate_settings import GateSettings
from .._util.formats import Stored

GateOutcome = Literal["fail", "incomplete", "no-baseline", "partial", "pass"]
Subject = Literal["suite", "case", "check", "limit", "baseline"]
Fate = Literal["kept", "added", "changed", "gone"]
Needs = Literal["nothing", "old-version", "same-answers", "no-feedback", "acceptance", "redraw"]
"""Under a ref, a difference blocks unless it has what it needs:

- `old-version`: the check's version at the ref is applied as well, and must hold;
- `same-answers`: the answers are the baseline's own, or else the change is accepted;
- `no-feedback`: the check has told the model of no failure, or else the change is accepted;
- `redraw`: a new baseline is drawn, and not even `--genesis-accept` will do instead.
"""


class Difference(Stored):
    """One thing is not as it was at the ref, or without a ref as it was in the baseline."""

    subject: Subject
    fate: Fate
    name: str
    """This is the id of the case that it concerns, or else the setting or the file."""
    title: str | None = None
    """Messages say this in place of a name that would tell a person nothing."""
    text: str
    needs: Needs = "nothing"


class Account(Stored):
    """The account says what became of each suite, case, check and limit that was there before."""

    counts: dict[Subject, dict[Fate, int]] = Field(default_factory=dict)
    """A check is counted once for each case that has it."""
    differences: list[Difference] = Field(default_factory=list)


class CaseNote(Stored):
    """A note says one thing of one case."""

    id: str
    title: str | None = None
    text: str


class GateBasis(Stored):
    """A run is judged against these settings and this baseline."""

    settings: GateSettings
    """Under a ref, each of these is the stricter of the ref's and the branch's."""
    ref_settings: GateSettings | None = None
    prompt_hash: str
    updating: bool = False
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
    deleted: list[str] = Field(default_factory=list)
    """These cases passed in the baseline and are no longer in the suite. Only readers use it."""
    missing: list[CaseNote] = Field(default_factory=list)
    """These are all the cases of the baseline that are no longer in the suite."""
    accepted: list[str] = Field(default_factory=list)
    """An update, or `--genesis-accept`, let these changes through."""

    @property
    def is_compared(self) -> bool:
        """The run is to be compared with a baseline."""
        return self.baseline_cases is not None and not self.updating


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
    labels: dict[str, dict[str, MetricChange]] = Field(default_factory=dict)
    """For each label of a classifier, this has its `precision`, `recall` and `f1`."""
    samples: int | None = None
    """The gate's last look took this many samples of each fresh case."""
    blocks_at: float | None = None
    """At that look, a drop blocked if its p-value was at most this."""
    wanted_more: bool = False
    """The gate was in doubt, but no more samples could be had."""
    weighted_p: float | None = Field(default=None, exclude=True)
    """Here cases that mostly pass weigh more. It may ask for another look, and never blocks."""
    could_miss: float | None = None
    """This is the largest drop in pass rate that this run may well not have seen."""


class Blocker(Stored):
    """A blocker is one reason why the merge is blocked."""

    kind: Literal["case", "lapsed", "metric", "limit", "change", "fixed"]
    """A `lapsed` case or check, and any other `change`, need accepting."""
    name: str
    """This is the id of the case, or the name of the metric."""
    title: str | None = None
    reason: str


class GateResult(Stored):
    """The gate's result for one suite says whether it blocks the merge, and why."""

    verdict: GateOutcome
    incomplete_because: str | None = None
    compared: int = 0
    """This many cases were measured, and compared with the baseline."""
    not_compared: list[CaseNote] = Field(default_factory=list)
    """These are the other selected cases, and those that have left the baseline."""
    needs_update: list[str] = Field(default_factory=list)
    """Each of these says what cannot be compared until the baseline is drawn again."""
    regressed: list[str] = Field(default_factory=list)
    """These cases block, and passed at least once in the baseline."""
    improved: list[str] = Field(default_factory=list)
    """These cases pass, and never did in the baseline."""
    fixed: list[str] = Field(default_factory=list)
    """Redraws have confirmed that these known failures now pass reliably."""
    blocks: list[Blocker] = Field(default_factory=list)
    comparison: Comparison | None = None
    suspicious: list[str] = Field(default_factory=list)
    """The drop in these metrics is unproven, and more samples would settle it."""
