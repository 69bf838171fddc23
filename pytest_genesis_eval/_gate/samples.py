"""Reduces records to what the gate compares, and lines them up with a case's old samples."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

from .._checks import check_names
from .._checks.identity import CheckInfo
from .._checks.results import FEEDBACK_KEYWORD
from .._records.labels import is_same_label
from .._records.metrics import COST, PASS_RATE, TOKENS
from .._records.record import Record
from .._records.statistics import sample_metrics
from .._util.jsondata import dump
from .baseline import WHOLE_CASE, BaselineCase, Sample
from .matching import match_checks
from .pairs import Pair
from .standard import CaseStandard
from .steps import Step, steps_of
from .traits import Traits


def to_sample(record: Record, checks: Sequence[CheckInfo] = ()) -> Sample:
    """Reduces a measured record to its outcomes, its metrics and the ids of its recordings."""
    loop = record.self_correction
    metrics = sample_metrics(record)
    del metrics[PASS_RATE.name]  # A sample has this as `passed`.
    if loop.total_tokens is not None:
        metrics[TOKENS.name] = loop.total_tokens
    if loop.total_cost is not None:
        metrics[COST.name] = loop.total_cost
    answer_ids = [call.recording_id for call in loop.calls if call.recording_id]
    for attempt in loop.history:
        # An application's answer is more than its requests' replies, so it has an id of its own.
        if attempt.recording_id and attempt.recording_id not in answer_ids:
            answer_ids.append(attempt.recording_id)
    judge_ids = [call.recording_id for call in record.judge_calls]
    return Sample(
        passed=bool(record.passed),
        failed=[check.key for check in checks if check.slot in record.failed_checks],
        label=record.answered_label,
        metrics=metrics,
        recording_ids=answer_ids + judge_ids,
        judge_calls=len(judge_ids),
        exception=record.exception,
        no_request=record.shows_no_request,
    )


def answer_text(record: Record) -> str:
    """Returns a record's answer as text: its JSON if it has any, or else the last reply."""
    if record.generated_config is None:
        return record.self_correction.history[-1].reply
    return dump(record.generated_config)


def _has_answer_of(sample: Sample, old: Sample) -> bool:
    """Says whether the model's replies in a sample are replays of those in an old one.

    Only the recordings' ids can say so: short answers repeat by chance.
    """
    ids = sample.answer_ids
    return bool(ids) and set(ids).issubset(old.recording_ids)


def _twin_of(sample: Sample, olds: Sequence[Sample]) -> Sample | None:
    """Returns the old sample that this one replays, or None if it is fresh.

    A new ruling of the judge makes it fresh, unless that only comes on top of all the old ones.
    """
    for old in olds:
        if _has_answer_of(sample, old):
            ids = set(sample.recording_ids)
            if ids.issubset(old.recording_ids) or ids.issuperset(old.recording_ids):
                return old
    return None


class NewSample(NamedTuple):
    """The gate sees one new sample of a case as this."""

    sample: Sample
    """This is the sample by those checks that the baseline has too, and under their keys."""
    twin: Sample | None
    """It replays this old sample. One with replies of its own is fresh, and has no twin."""
    passed: bool
    """It passed every check: the case's own, and any that it has at the ref."""
    passed_own: bool
    failed_new: Collection[str]
    """These are the keys of the checks that it failed, and that the baseline lacks."""
    had_feedback: bool = False
    """A check told the model of a failure, which the model could then correct."""
    record: Record | None = None
    """Another baseline's sample has none."""

    @property
    def steps(self) -> list[Step]:
        """This is what it said and did, as a baseline would keep it."""
        return steps_of(self.record) if self.record else []

    @property
    def tools(self) -> set[str]:
        """These are the names of the tools that it called."""
        attempts = self.record.self_correction.history if self.record else []
        return {call.name for one in attempts for step in one.steps for call in step.tool_calls}

    def keeps(self, guard: str) -> bool:
        """Says whether a guard, which is the whole case or one check, held in this sample."""
        if guard == WHOLE_CASE:
            return self.passed
        return guard not in self.sample.failed and guard not in self.failed_new


@dataclass(frozen=True)
class CaseSamples:
    """Holds a case's old and new samples, lined up on the checks that both sides have.

    So a check that was added or removed takes nothing else out of the comparison.
    """

    case: CaseStandard
    old: Sequence[Sample] = ()
    new: Sequence[NewSample] = ()
    """These are in the order of their numbers."""
    first: int = 0
    """This many of the new ones are the run's own samples. The rest were drawn later."""
    xfail: str | None = None
    """The case is expected to fail, for this reason."""
    old_key_of: Mapping[str, str] | None = None
    """Where the checks have changed, this has the line's key for each that has a counterpart."""
    new_checks: Mapping[str, CheckInfo] = field(default_factory=dict)
    """These have none, and stand here by their keys."""
    lost_metrics: Collection[str] = ()
    """These now rest on other checks than in the line, so they cannot be compared."""
    of_old_prompt: Sequence[NewSample] | None = ()
    """The baseline's prompt gave these when asked afresh. It is None where it cannot be asked."""

    @classmethod
    def of_records(
        cls,
        case: CaseStandard,
        samples: Sequence[Record] = (),
        redraws: Sequence[Record] = (),
        xfail: str | None = None,
    ) -> Self:
        """Lines up a run's records with the case's line in the baseline, if it has one."""
        lined_up = cls._of_line(case, len(samples), xfail, has_records=True)
        return lined_up.with_records([*samples, *redraws])

    @classmethod
    def of_samples(cls, case: CaseStandard, samples: Sequence[Sample]) -> Self:
        """Does the same for samples whose records are gone, such as another baseline's."""
        return cls._of_line(case, len(samples), None, has_records=False).with_samples(samples)

    @classmethod
    def _of_line(
        cls, case: CaseStandard, first: int, xfail: str | None, *, has_records: bool
    ) -> Self:
        line = case.baseline
        old = [_respelt(sample, case) for sample in line.samples] if line else []
        checks = case.judged_checks
        if not (line and line.checks and checks) or _keys(line.checks) == _keys(checks):
            return cls(case, old, (), first, xfail)

        matches = match_checks(line.checks, checks)
        old_key_of = {now.key: then.key for then, now in matches.pairs}
        added = matches.added.values()
        # A mean of other scores is another metric. A record's can be made without a new assertion.
        singles = [*matches.gone.values()]
        singles += [check for check in added if not (has_records and check.written_in)]
        lost_metrics = {check.metric for check in singles if check.metric}
        shared = {key: key for key in old_key_of.values()}
        old = [_by_checks(sample, shared, lost_metrics) for sample in old]
        new_checks = {check.key: check for check in added if check.slot}
        return cls(case, old, (), first, xfail, old_key_of, new_checks, lost_metrics)

    def with_records(self, records: Iterable[Record]) -> Self:
        """Returns these samples, followed by those of some measured records."""
        return replace(self, new=[*self.new, *map(self._seen_in, records)])

    def with_samples(self, samples: Iterable[Sample]) -> Self:
        """Returns these samples, followed by some more."""
        more = [self._seen(sample, passed_own=sample.passed) for sample in samples]
        return replace(self, new=[*self.new, *more])

    def with_old_prompts(self, record: Record | None) -> Self:
        """Adds a sample that the old prompt has given, or with None notes that it gives none."""
        if record is None or self.of_old_prompt is None:
            return replace(self, of_old_prompt=None)
        return replace(self, of_old_prompt=[*self.of_old_prompt, self._seen_in(record)])

    def _seen_in(self, record: Record) -> NewSample:
        judged = record.by_standard
        if judged is not record:
            judged = judged.model_copy(update={"judge_calls": record.judge_calls})
        if self.new_checks:
            judged = _without_metrics_of(self.new_checks.values(), judged)
        sample = to_sample(judged, self.case.judged_checks)
        corrected = record.self_correction.history[:-1]
        errors = [error for attempt in corrected for error in attempt.validation_result.errors]
        had_feedback = any(error.keyword == FEEDBACK_KEYWORD for error in errors)
        seen = self._seen(sample, passed_own=bool(record.passed))
        return seen._replace(had_feedback=had_feedback, record=record)

    def _seen(self, sample: Sample, *, passed_own: bool) -> NewSample:
        passed = passed_own and sample.passed
        failed_new = [key for key in sample.failed if key in self.new_checks]
        sample = _respelt(sample, self.case)
        if self.old_key_of is not None:
            sample = _by_checks(sample, self.old_key_of, self.lost_metrics)
        twin = _twin_of(sample, self.old)
        return NewSample(sample, twin, passed, passed_own, failed_new)

    @property
    def own(self) -> Sequence[NewSample]:
        """These are the run's own samples, without those that were drawn later."""
        return self.new[: self.first]

    @cached_property
    def line(self) -> BaselineCase | None:
        """This is the case's line in the baseline, unless it was drawn for other inputs."""
        line = self.case.baseline
        return line if line and self.case.asks_the_same_as(line) else None

    @cached_property
    def old_traits(self) -> Traits:
        """These are of the line's first sample. Each round of late samples needs them again."""
        return Traits((self.line and self.line.first) or [])

    @cached_property
    def new_traits(self) -> list[Traits]:
        """These are of each new sample."""
        return [Traits(one.steps) for one in self.new]

    @property
    def is_row(self) -> bool:
        """It is judged together with other cases. One that is new or edited never is."""
        return self.case.is_together and self.line is not None

    @property
    def new_key_of(self) -> dict[str, str]:
        """This has the present key of the case, and of each of the line's remaining checks."""
        if self.old_key_of is None:
            keys = {check.key: check.key for check in self.line.checks} if self.line else {}
        else:
            keys = {then: now for now, then in self.old_key_of.items()}
        return {WHOLE_CASE: WHOLE_CASE} | keys

    @property
    def new_exceptions(self) -> list[str | None]:
        """Each new sample raised this type of exception, unless it raised none or a known one."""
        known = {sample.exception for sample in self.old} if self.line else set()
        return [None if one.sample.exception in known else one.sample.exception for one in self.new]

    @property
    def is_fresh(self) -> bool:
        """Its samples differ from the baseline's by chance, so that more of them say more."""
        return self.line is not None and any(one.twin is None for one in self.own)

    @property
    def is_compared(self) -> bool:
        """Some of the run's own samples can be set against the old ones."""
        return self.is_fresh or any(one.twin for one in self.own)

    @property
    def has_new_answers(self) -> bool:
        """Some of the run's own samples have replies that the baseline does not."""
        return not all(any(_has_answer_of(one.sample, old) for old in self.old) for one in self.own)

    def pair(self, samples: int = 0) -> Pair:
        """Pairs the old samples with the run's own, or with so many if that is more."""
        new = self.new[: max(samples, self.first)]
        # Fresh answers to a changed case say nothing about the prompt.
        fresh = [one.sample for one in new if one.twin is None] if self.line else []
        replays = [(one.twin, one.sample) for one in new if one.twin]
        return Pair(self.old, fresh, replays, self.case.label, self.is_row)


Judged = TypeVar("Judged", CaseSamples, Pair)


def by_kind(cases: Sequence[Judged]) -> list[list[Judged]]:
    """Groups cases into the rows and those that are judged alone, which have a suite test each."""
    kinds = [[one for one in cases if one.is_row == is_row] for is_row in (True, False)]
    return [kind for kind in kinds if kind]


def _keys(checks: Iterable[CheckInfo]) -> set[str]:
    return {check.key for check in checks}


def _by_checks(sample: Sample, key_of: Mapping[str, str], lost_metrics: Collection[str]) -> Sample:
    """Returns a sample as only some checks have it, under the keys that `key_of` gives them."""
    failed = [key_of[key] for key in sample.failed if key in key_of]
    metrics = {name: value for name, value in sample.metrics.items() if name not in lost_metrics}
    return sample.model_copy(update={"passed": not failed, "failed": failed, "metrics": metrics})


def _respelt(sample: Sample, case: CaseStandard) -> Sample:
    """A right answer is stored as the label was spelt then, and must still count as right."""
    if case.label is None or sample.label is None or sample.label == case.label:
        return sample
    if is_same_label(sample.label, case.label, in_any_case=case.label_in_any_case):
        return sample.model_copy(update={"label": case.label})
    return sample


def _without_metrics_of(checks: Iterable[CheckInfo], record: Record) -> Record:
    left_out = {check.slot for check in checks}
    results = [
        result
        for position, result in enumerate(record.assertions)
        if check_names.of_assertion(position) not in left_out
    ]
    return record.model_copy(update={"assertions": results})
