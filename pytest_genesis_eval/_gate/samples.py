"""Cases and records, reduced to what the gate compares."""

from collections.abc import Sequence

from .._checks.results import JudgeCall
from .._records.record import Attempt, Record
from .._records.tally import sample_metrics
from .._suite.case_files import inputs_of
from .._suite.suite import Task
from .._util.jsondata import digest, dump, shorten
from .baseline import BaselineCase, Sample

_ANSWER_LENGTH = 1000


def fingerprint(task: Task) -> str:
    """Covers what is asked and what passes; never the templates, model or schema under test."""
    expected = task.case.expected_result
    # Defaults are left out, so that a release that adds a key changes no fingerprint.
    return digest(
        [
            inputs_of(task.case) | {file.name: file.sha256 for file in task.attachments},
            expected.model_dump(exclude_defaults=True) if expected else {},
            [check.as_written() for check in task.checks],
            {k: float(v) for k, v in task.thresholds.model_dump(exclude_none=True).items()},
        ]
    )


def to_sample(record: Record) -> Sample:
    loop, metrics = record.self_correction, sample_metrics(record)
    del metrics["passRate"]
    usage = {"totalTokens": loop.total_tokens, "cost": loop.total_cost}
    calls: list[Attempt | JudgeCall] = [*loop.history, *record.judge_calls]
    return Sample(
        passed=bool(record.passed),
        metrics=metrics | {name: value for name, value in usage.items() if value is not None},
        recording_ids=[call.recording_id for call in calls if call.recording_id],
    )


def answer_text(record: Record) -> str:
    config = record.generated_config
    return record.self_correction.history[-1].reply if config is None else dump(config)


def baseline_case(
    id: str, fingerprint: str, records: Sequence[Record], *, excused: bool
) -> BaselineCase:
    typical = next((record for record in records if record.passed), records[0])
    return BaselineCase(
        id=id,
        fingerprint=fingerprint,
        excused=excused,
        answer=shorten(answer_text(typical), _ANSWER_LENGTH),
        samples=[to_sample(record) for record in records],
    )


def twin_of(sample: Sample, baseline: BaselineCase | None) -> Sample | None:
    """The baseline's sample that this one replays, which makes it fixed.

    Only ids can say so: short answers repeat by chance.
    """
    ids = set(sample.recording_ids)
    olds = baseline.samples if baseline and ids else ()
    return next((old for old in olds if ids.issubset(old.recording_ids)), None)
