"""Reduces cases and records to what the gate compares."""

from collections.abc import Sequence

from .._checks.results import JudgeCall
from .._records.metrics import COST, PASS_RATE, TOKENS
from .._records.record import AttemptRecord, Record
from .._records.tally import sample_metrics
from .._suite.case_files import inputs_of
from .._suite.task import Task
from .._util.jsondata import digest, dump, shorten
from .baseline import BaselineCase, Sample

_ANSWER_LENGTH = 1000


def fingerprint(task: Task) -> str:
    """Returns a hash of what a case asks and of what passes it.

    It never covers the templates, the model or the schema, since those are under test.
    """
    attachments = {file.name: file.sha256 for file in task.attachments}
    inputs = inputs_of(task.case) | attachments
    # Defaults are left out, so that a release that adds a key changes no fingerprint.
    expected = {}
    if task.case.expected_result:
        expected = task.case.expected_result.model_dump(exclude_defaults=True)
    checks = [check.as_written() for check in task.checks]
    stated_thresholds = task.thresholds.model_dump(exclude_none=True)
    thresholds = {name: float(value) for name, value in stated_thresholds.items()}
    return digest([inputs, expected, checks, thresholds])


def to_sample(record: Record) -> Sample:
    """Reduces a measured record to its outcome, its metrics and the ids of its recordings."""
    loop = record.self_correction
    metrics = sample_metrics(record)
    del metrics[PASS_RATE.name]  # A sample has this as `passed`.
    if loop.total_tokens is not None:
        metrics[TOKENS.name] = loop.total_tokens
    if loop.total_cost is not None:
        metrics[COST.name] = loop.total_cost
    calls: list[AttemptRecord | JudgeCall] = [*loop.history, *record.judge_calls]
    return Sample(
        passed=bool(record.passed),
        metrics=metrics,
        recording_ids=[call.recording_id for call in calls if call.recording_id],
    )


def answer_text(record: Record) -> str:
    """Returns a record's answer as text: its JSON if it has any, or else the last reply."""
    if record.generated_config is None:
        return record.self_correction.history[-1].reply
    return dump(record.generated_config)


def baseline_case(
    case_id: str, fingerprint: str, records: Sequence[Record], *, excused: bool
) -> BaselineCase:
    """Makes a case's entry in the baseline from its records. It shows a passing answer if any."""
    passing = [record for record in records if record.passed]
    typical = passing[0] if passing else records[0]
    return BaselineCase(
        id=case_id,
        fingerprint=fingerprint,
        excused=excused,
        answer=shorten(answer_text(typical), _ANSWER_LENGTH),
        samples=[to_sample(record) for record in records],
    )


def twin_of(sample: Sample, baseline: BaselineCase | None) -> Sample | None:
    """Returns the baseline's sample that this one replays, or None if this one is fresh.

    Only the recordings' ids can say so: short answers repeat by chance.
    """
    ids = set(sample.recording_ids)
    if baseline is None or not ids:
        return None
    for old in baseline.samples:
        if ids.issubset(old.recording_ids):
            return old
    return None
