"""Reduces records to what the gate compares, and lines them up with a case's old samples."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from .._checks import check_names
from .._checks.identity import CheckInfo
from .._records.metrics import COST, PASS_RATE, TOKENS
from .._records.record import Record
from .._records.statistics import sample_metrics
from .._util.jsondata import dump
from .baseline import BaselineCase, Sample
from .matching import ask_the_same, match_checks
from .run_info import CaseInfo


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
    )


def answer_text(record: Record) -> str:
    """Returns a record's answer as text: its JSON if it has any, or else the last reply."""
    if record.generated_config is None:
        return record.self_correction.history[-1].reply
    return dump(record.generated_config)


def has_answer_of(sample: Sample, old: Sample) -> bool:
    """Says whether the model's replies in a sample are replays of those in an old one.

    Only the recordings' ids can say so: short answers repeat by chance.
    """
    ids = sample.answer_ids
    return bool(ids) and set(ids).issubset(old.recording_ids)


def twin_of(sample: Sample, olds: Sequence[Sample]) -> Sample | None:
    """Returns the old sample that this one replays, or None if it is fresh.

    A new ruling of the judge makes it fresh, unless that only comes on top of all the old ones.
    """
    for old in olds:
        if has_answer_of(sample, old):
            ids = set(sample.recording_ids)
            if ids.issubset(old.recording_ids) or ids.issuperset(old.recording_ids):
                return old
    return None


class Observation(NamedTuple):
    """The gate sees one new sample of a case as this."""

    passed: bool
    """It passed every check: the case's own, and any that it has at the ref."""
    sample: Sample
    """This is the sample by those checks that the baseline has too, and under their keys."""
    failed_new: Collection[str] = ()
    """These are the keys of the other checks that it failed."""
    fails_only_at_ref: bool = False


class Pairing:
    """Lines up one case with its line in the baseline, on the checks that both have.

    So a check that was added or removed takes nothing else out of the comparison.
    """

    def __init__(
        self,
        line: BaselineCase,
        checks: Sequence[CheckInfo],
        *,
        is_same: bool,
        has_records: bool = False,
    ) -> None:
        """With `has_records`, the new samples' metrics are made without the new assertions."""
        self.line = line
        self.is_same = is_same
        """The case asks what it asked then. If not, only replays say anything of the prompt."""
        self.old = line.samples
        self.old_key_of = {check.key: check.key for check in line.checks}
        """This has the line's key for each present check that has a counterpart there."""
        self.new_checks: dict[str, CheckInfo] = {}
        """These have none, and stand here by their keys."""
        self.lost_metrics: set[str] = set()
        """These now rest on other checks than in the line, so they cannot be compared."""
        self._differs = False
        if line.checks and checks and self.old_key_of.keys() != {check.key for check in checks}:
            self._line_up(checks, has_records)

    @classmethod
    def of(cls, case: CaseInfo, line: BaselineCase) -> "Pairing":
        """Lines up a case, by the standard that it is held to, with a line."""
        is_same = ask_the_same(line, case)
        # A line of version 1 cannot tell edited checks from edited inputs, but the ref can.
        if line.is_of_version_1 and case.asks_as_at_ref:
            is_same = True
        return cls(line, _standard_checks(case), is_same=is_same, has_records=True)

    def _line_up(self, checks: Sequence[CheckInfo], has_records: bool) -> None:
        matches = match_checks(self.line.checks, checks)
        self._differs = True
        self.old_key_of = {new.key: old.key for old, new in matches.pairs}
        # A mean of other scores is another metric.
        singles = matches.gone + [
            one for one in matches.added if not (has_records and one.written_in)
        ]
        self.new_checks = {check.key: check for check in matches.added if check.slot}
        self.lost_metrics = {check.metric for check in singles if check.metric}
        shared = set(self.old_key_of.values())
        self.old = [
            self._with_failures(sample, [key for key in sample.failed if key in shared])
            for sample in self.line.samples
        ]

    def _with_failures(self, sample: Sample, failed: list[str]) -> Sample:
        metrics = {
            name: value for name, value in sample.metrics.items() if name not in self.lost_metrics
        }
        return sample.model_copy(
            update={"passed": not failed, "failed": failed, "metrics": metrics}
        )

    def lined_up(self, sample: Sample) -> Sample:
        """Returns a new sample as the line's checks would have it."""
        if not self._differs:
            return sample
        failed = [self.old_key_of[key] for key in sample.failed if key in self.old_key_of]
        return self._with_failures(sample, failed)


def _standard_checks(case: CaseInfo) -> Sequence[CheckInfo]:
    if case.at_ref and case.at_ref.checks:
        return case.at_ref.checks
    return case.checks


def pairing_of(case: CaseInfo) -> Pairing | None:
    """Lines up a case with its line in the baseline that judges it, if it has one."""
    return Pairing.of(case, case.baseline) if case.baseline else None


def observe(case: CaseInfo, pairing: Pairing | None, record: Record) -> Observation:
    """Returns what the gate sees of one measured sample of a case."""
    judged = record.by_standard
    if judged is not record:
        judged = judged.model_copy(update={"judge_calls": record.judge_calls})
    if pairing and pairing.new_checks:
        judged = _without_metrics_of(pairing.new_checks.values(), judged)
    sample = to_sample(judged, _standard_checks(case))
    passed = bool(record.passed and judged.passed)
    fails_only_at_ref = bool(record.passed) and not passed
    if pairing is None:
        return Observation(passed, sample, (), fails_only_at_ref)
    failed_new = [key for key in sample.failed if key in pairing.new_checks]
    return Observation(passed, pairing.lined_up(sample), failed_new, fails_only_at_ref)


def _without_metrics_of(checks: Iterable[CheckInfo], record: Record) -> Record:
    left_out = {check.slot for check in checks}
    results = [
        result
        for position, result in enumerate(record.assertions)
        if check_names.of_assertion(position) not in left_out
    ]
    return record.model_copy(update={"assertions": results})
