"""A standard is all that a suite's answers are held to: its settings, cases and old samples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

from pydantic import ConfigDict, Field

from .._checks.identity import CheckInfo
from .._suite.contents import unnamed_title
from .._suite.gate_settings import GateSettings
from .._util.formats import Numerous, Stored
from .baseline import WHOLE_CASE, Baseline, BaselineCase
from .result import CaseNote, Difference

Excused = Literal["skipped", "marked xfail", "skipped or marked xfail"]


class CaseRules(Numerous):
    """One version of a case file says this of how its case is judged."""

    fingerprint: str
    checks: list[CheckInfo] | None = None
    """The samples' `atRef` were scored by these. It is null where the case's own checks serve."""
    category: str | None = None
    strict: bool = False
    """One fresh failure blocks, with no redraw."""
    pass_rate: float | None = None
    """This share of the samples must pass. Without it, all must."""
    samples: int | None = Field(default=None, exclude_if=lambda samples: samples is None)
    """It takes at least this many samples."""


class EditedFile(Stored):
    """A case's checks rest on this file, and what they use of it is not as it is at the ref."""

    path: str
    name: str
    """A list of used files has it under this name."""
    content_hash: str = ""
    """This tells the present edit from a later one."""
    may_be_the_applications: bool = False
    """It does not count if another case shows it to be a part of the application."""


class CaseStandard(Numerous):
    """Describes one case to the gate, whether it is in the suite, at the ref or in a baseline."""

    model_config = ConfigDict(frozen=True)

    id: str
    title: str | None = None
    """A case whose id is a hash is called this in messages: its file, line and text."""
    text: str = ""
    fingerprint: str
    """This is one hash of its inputs and its written checks."""
    inputs: str | None = None
    """This is a hash of what the case gives the model."""
    sent_inputs: str | None = None
    """This is the same without the vars that nothing sends to the model."""
    prompt_hash: str | None = None
    """This is a hash of the model, and of the messages that the prompts make of this case."""
    checks: list[CheckInfo] = Field(default_factory=list)
    label: str | None = None
    label_in_any_case: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """The label's check takes it in upper or lower case."""
    is_together: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """It is one row of a population, which the suite test judges. Any other is judged alone."""
    is_bare: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """It has no check, so only its behaviour guards it."""
    excused: Excused | None = Field(default=None, exclude=True)
    rules: CaseRules | None = Field(default=None, exclude=True)
    """A baseline does not keep these."""
    at_ref: CaseRules | None = None
    """The case must meet these too, where the branch has changed its rules or checks."""
    asks_as_at_ref: bool = False
    """Its inputs are those that it has at the ref."""
    former_ids: list[str] = Field(default_factory=list)
    may_be_excused: bool = True
    """A skip or an xfail mark on this case is no news, or is in the account already."""
    is_locked_in: bool = False
    """The branch's own baseline has this case passing, whatever the ref's says."""
    is_shortcut: bool = Field(default=False, exclude=True)
    """The branch's own baseline has this case asking no model, whatever the ref's says."""
    is_admitted: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """It is new, and the branch's baseline has it as a known failure, which needs accepting."""
    baseline: BaselineCase | None = None

    @classmethod
    def of_line(cls, line: BaselineCase) -> Self:
        """Describes a case as a baseline has it."""
        return cls(
            id=line.id,
            title=None if line.is_named else unnamed_title(line.id.rpartition("-")[0], line.text),
            text=line.text,
            fingerprint=line.fingerprint,
            inputs=line.inputs,
            sent_inputs=line.sent_inputs,
            checks=line.checks,
            excused="skipped or marked xfail" if line.excused else None,
            former_ids=line.former_ids,
            baseline=line,
        )

    def but(self, **changes: object) -> Self:
        """Returns a copy in which these fields are changed."""
        return self.model_copy(update=changes)

    @property
    def shown_as(self) -> str:
        """Messages call the case this."""
        return self.title or self.id

    @property
    def judged_checks(self) -> list[CheckInfo]:
        """The samples are compared with the old ones by these checks: the ref's, if they differ."""
        return self.at_ref.checks if self.at_ref and self.at_ref.checks else self.checks

    def asks_the_same_as(self, other: "CaseStandard | BaselineCase") -> bool:
        """Says whether two cases are known to give the model the same inputs."""
        if self.inputs is None or other.inputs is None:
            return self.fingerprint == other.fingerprint
        if self.sent_inputs is not None and self.sent_inputs == other.sent_inputs:
            return True
        return self.inputs == other.inputs

    def may_be_that_of(self, line: BaselineCase) -> bool:
        """Says whether nothing shows that a line was drawn for other inputs than the case's."""
        return line.inputs is None or self.asks_the_same_as(line)


@dataclass(frozen=True, kw_only=True)
class Standard:
    """Holds the settings and the cases of a suite, each case with its line of a baseline."""

    settings: GateSettings
    cases: Sequence[CaseStandard] = ()
    may_lack_cases: bool = False
    """A case file cannot be read, so a case that seems to be gone may be in it."""
    prompt_hash: str = ""
    baseline_cases: int | None = None
    """The baseline has this many cases. Without a baseline, it is None."""
    gone: Sequence[CaseNote] = ()
    """These cases of the baseline are no longer in the suite."""
    ref: str | None = None
    """The branch answers to this git ref, and these `differences` from it may block."""
    differences: Sequence[Difference] = ()
    ref_settings: GateSettings | None = None
    """The ref's limits also hold for the figures by the ref's own checks and categories."""
    is_accepted: bool = False
    """A reviewer has accepted the differences, so nothing else of the ref's applies."""
    branch_replies: Sequence[str] = ()
    """These are the ids of the recordings that the branch committed, unless the ref trusts them."""
    is_redrawn: bool = False
    """The branch has a baseline of its own that is up to date, and so locks in what it gained."""

    @cached_property
    def cases_alone(self) -> int:
        """This many of its cases are judged alone."""
        return sum(not case.is_together for case in self.cases)

    @cached_property
    def flawless_guards(self) -> dict[str, int]:
        """These held in every old sample of the suite, so many in all: negated checks, or cases."""
        held: Counter[str] = Counter()
        failed = set()
        for line in (case.baseline for case in self.cases if case.baseline):
            guards = [WHOLE_CASE, *(check.key for check in line.checks if check.is_negated)]
            held.update(dict.fromkeys(guards, len(line.samples)))
            for sample in line.samples:
                failed.update([] if sample.passed else [WHOLE_CASE, *sample.failed])
        return {guard: samples for guard, samples in held.items() if guard not in failed}

    @classmethod
    def of_baseline(cls, baseline: Baseline) -> Self:
        """Returns the standard that a baseline was drawn under."""
        cases = [CaseStandard.of_line(line) for line in baseline.cases]
        return cls(settings=baseline.gate, cases=cases)

    def is_stale(self, case: CaseStandard) -> bool:
        """Says whether a case's line was drawn with a prompt or a model that has changed since."""
        line = case.baseline
        if line is None or line.excused or not case.may_be_that_of(line):
            return False
        return line.prompt not in (case.prompt_hash, self.prompt_hash)
