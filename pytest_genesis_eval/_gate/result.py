"""These types say what the gate found. The artifact stores them as they are."""

from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import Field

from .._util.formats import Numerous, Stored
from .traits import Departure

GateOutcome = Literal["fail", "incomplete", "no-baseline", "partial", "pass"]
Excuse = Literal["marked", "known-failure", "flaky", "row", "update", "variants"]
Subject = Literal["suite", "case", "check", "limit", "baseline"]
Fate = Literal["kept", "added", "changed", "gone"]
Needs = Literal[
    "nothing", "old-version", "same-answers", "no-feedback", "asking-again", "acceptance", "redraw"
]
"""Under a ref, a difference blocks unless it has what it needs:

- `old-version`: the check's version at the ref is applied as well, and must hold;
- `same-answers`: the answers are the baseline's own, or else the change is accepted;
- `no-feedback`: the check has told the model of no failure, or else the change is accepted;
- `asking-again`: no reply that the branch committed was replayed, or else they are accepted;
- `redraw`: a new baseline is drawn, and not even `--genesis-accept` will do instead.
"""


class Decision(Numerous):
    """The gate's decision on a case says what becomes of its pytest item, and why."""

    outcome: Literal["passed", "failed", "xfail", "error", "skipped"]
    reason: str = ""
    excuse: Excuse | None = Field(default=None, exclude_if=lambda excuse: excuse is None)
    """This is why an `xfail` does not block."""
    is_absolute: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """It misses its own `thresholds.pass_rate`, which no baseline excuses."""
    check: str | None = Field(default=None, exclude_if=lambda key: key is None)
    """The case blocks on the one check that has this key."""


ANSWERS = "the answers"
"""A shift in the whole suite's behaviour has this name."""
CASE_FAILS = "the case fails"
ROWS_ARE_WORSE = "the metric is worse among the rows"
METRIC_IS_WORSE = "the metric is worse"
"""A run and a redrawn baseline say these in other words, and a reviewer accepts either as one."""


class Level(Stored):
    """A metric has got this bad. Higher is better, so one that must not rise is negated."""

    value: float
    floor: float
    """Another draw of the same may well come out this low."""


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
    file: str | None = Field(default=None, exclude_if=lambda file: file is None)
    """The run has shown that a check rests on this file, which is edited."""
    edit: str | None = Field(default=None, exclude_if=lambda edit: edit is None)
    """Only the code or judge behind a check changed. Checks with the same change share this."""
    gist: str | None = Field(default=None, exclude_if=lambda gist: gist is None)
    """Where the text has figures that vary by chance, this says the same without them."""
    level: Level | None = Field(default=None, exclude_if=lambda level: level is None)


class Account(Stored):
    """The account says what became of each suite, case, check and limit that was there before."""

    counts: dict[Subject, dict[Fate, int]] = Field(default_factory=dict)
    """A check is counted once for each case that has it."""
    differences: list[Difference] = Field(default_factory=list)

    def count(self, subject: Subject, fate: Fate, times: int = 1) -> None:
        """Counts things that had this fate, of which there is nothing more to say."""
        if times:
            fates = self.counts.setdefault(subject, {})
            fates[fate] = fates.get(fate, 0) + times

    def add(self, differences: Iterable[Difference]) -> None:
        """Counts and lists these differences."""
        for difference in differences:
            self.count(difference.subject, difference.fate)
            self.differences.append(difference)


class CaseNote(Stored):
    """A note says one thing of one case."""

    id: str
    title: str | None = None
    text: str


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
    is_of_rows: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """The cases are judged together, and each counts once."""
    metrics: dict[str, MetricChange]
    labels: dict[str, dict[str, MetricChange]] = Field(default_factory=dict)
    """For each label of a classifier, this has its `precision`, `recall` and `f1`."""
    samples: int | None = None
    """The suite test's last stage took this many samples of each fresh case."""
    blocks_at: float | None = None
    """At that stage, a drop blocked if its p-value was at most this."""
    wanted_more: bool = False
    """The gate was in doubt, but no more samples could be had."""
    weighted_p: float | None = Field(default=None, exclude=True)
    """Here cases that mostly pass weigh more. It may ask for another stage, and never blocks."""
    could_miss: float | None = None
    """This is the largest drop in pass rate that this run may well not have seen."""


class Blocker(Stored):
    """A blocker is one reason why the merge is blocked."""

    kind: Literal["case", "lapsed", "metric", "limit", "change", "fixed", "gain", "behaviour"]
    """A `lapsed` case or check, and any other `change`, need accepting."""
    name: str
    """This is the id of the case, the name of the metric, or `ANSWERS`."""
    title: str | None = None
    reason: str
    is_absolute: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """It is a `gate.min`, a `gate.max` or a case's pass rate, which no baseline can move."""
    is_of_rows: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """The metric fell among the cases that are judged together."""
    difference: Difference | None = Field(default=None, exclude_if=lambda one: one is None)
    """It is this difference from the ref."""


class Behaviour(Stored):
    """Says how the answers differ from the baseline's, whatever the checks make of them."""

    compared: int = 0
    """This many cases have new answers, and were compared."""
    shifts: list[str] = Field(default_factory=list)
    """Each is a sentence on the whole suite, such as "Answers are 42% shorter."."""
    new_tools: list[str] = Field(default_factory=list)
    """These are called beyond chance, and no sample of the baseline called them."""
    habits: list[CaseNote] = Field(default_factory=list)
    """Redraws have confirmed that these cases changed, as in "no longer calls get_order"."""
    unconfirmed: list[CaseNote] = Field(default_factory=list)
    """These changed in all their new samples, which are too few to rule out chance."""
    example: str | None = None
    """This case shows the first change: in its line's `first`, and in its own first sample."""
    departures: list[Departure] = Field(default_factory=list)
    """Blame searches these: a few broken habits, and the cases that moved most in each shift."""
    lacking: int = 0
    """This many cases have a line that is too old to say how they behaved."""
    wanted_more: bool = False
    """A change would block, and the samples that would confirm it could not be had."""

    def blockers(self) -> Iterator[Blocker]:
        """Yields what blocks under `gate.behaviour = "block"`."""
        if self.shifts:
            yield Blocker(kind="behaviour", name=ANSWERS, reason=" ".join(self.shifts))
        for note in self.habits:
            yield Blocker(kind="behaviour", name=note.id, title=note.title, reason=note.text)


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
    lost_rows: list[str] = Field(default_factory=list, exclude_if=lambda ids: not ids)
    """These cases are judged together, and went from mostly passing to mostly failing."""
    won_rows: list[str] = Field(default_factory=list, exclude_if=lambda ids: not ids)
    comparison: Comparison | None = None
    comparison_alone: Comparison | None = Field(default=None, exclude_if=lambda one: one is None)
    """In a suite of both kinds, this is of the cases that are judged alone, and not of the rows."""
    behaviour: Behaviour | None = Field(default=None, exclude_if=lambda one: one is None)
    """It is null without a baseline, or if `gate.behaviour` is off."""
    suspicious: list[str] = Field(default_factory=list)
    """The drop in these metrics is unproven, and more samples would settle it."""
    draw_next: dict[str, list[int]] = Field(default_factory=dict, exclude=True)
    """The gate is in doubt, and asks for the samples of these numbers, by their cases' ids.

    The rest of the result stands only if they cannot be had, and is then never a pass.
    """

    @property
    def comparisons(self) -> list[Comparison]:
        """These are the comparisons that the suite test has made."""
        return [one for one in (self.comparison, self.comparison_alone) if one]

    @property
    def lacks_samples(self) -> bool:
        """The verdict is in doubt, and the samples that would settle it could not be had."""
        doubts = [*self.comparisons, self.behaviour]
        return any(doubt and doubt.wanted_more for doubt in doubts)
