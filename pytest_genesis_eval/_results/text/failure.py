"""Why a case failed or errored."""

from collections.abc import Iterator

from ..._checks.expectations import Thresholds
from ..._gate.run_info import CaseResult
from ..._records.record import Record
from ..._util.jsondata import dump, shorten
from .diff import short_diff
from .parts import one_line, printable

_ERRORS_SHOWN = 5


def failing_sample(result: CaseResult) -> Record | None:
    return next((sample for sample in result.samples if sample.passed is False), None)


def headline(result: CaseResult) -> str:
    """One line, for pytest's short summary."""
    sample = failing_sample(result)
    cause = result.error.message if result.error else sample.failures[0] if sample else ""
    text = ": ".join(filter(None, (result.gate.reason, cause.partition("\n")[0])))
    return printable(shorten(text, 300))


def _attempts(record: Record) -> Iterator[str]:
    for attempt in record.self_correction.history:
        errors = attempt.validation_result.errors
        config = attempt.generated_config
        said = (
            dump(config) if isinstance(config, dict) and config.get("toolCalls") else attempt.reply
        )
        yield f"Attempt {attempt.attempt_number}: {one_line(said, 300)}"
        yield from (f"  {error}" for error in errors[:_ERRORS_SHOWN])
        if len(errors) > _ERRORS_SHOWN:
            yield f"  ... and {len(errors) - _ERRORS_SHOWN} more errors"


def _sample(record: Record, limits: Thresholds) -> Iterator[str]:
    yield from _attempts(record)
    least = (limits.correctness, limits.intent, limits.quality)
    scores = [
        f"{name} {score} (needs {limit:g})"
        for (name, score), limit in zip(record.auto_eval.scores().items(), least, strict=True)
        if score is not None
    ]
    if scores:
        yield f"Scores: {', '.join(scores)}"
    yield "Failed because:"
    yield from (f"  {reason}" for reason in record.failures)
    for verdict in record.assertions:
        if verdict.command and verdict.command.output.strip() and not verdict.passed:
            yield "The end of the command's output:"
            yield from (f"  {line}" for line in verdict.command.output.strip().split("\n")[-15:])
    intent, quality = record.auto_eval.intent_match, record.auto_eval.quality
    if quality and quality.score < limits.quality and record.generated_config is not None:
        yield from (f"  {issue}" for issue in quality.issues[:_ERRORS_SHOWN])
    if intent and intent.score is not None and intent.score < 100:
        if intent.confidence < 1 and intent.reason not in record.failures:
            yield f"Intent: {intent.reason}"
        if record.generated_config is not None:
            yield "From before to after:"
            diff = short_diff(record.current_config, record.generated_config)
            yield from (f"  {line}" for line in diff)


def failure_text(result: CaseResult, limits: Thresholds) -> str:
    lines = [f"{result.file}:{result.line}: {result.id}"]
    if result.error:
        return printable(f"{lines[0]} was not measured.\n{result.error.message}")
    sample = failing_sample(result)
    assert sample is not None
    lines.append(f"Asked: {one_line(sample.prompt or dump(sample.vars or 'see its history'), 300)}")
    if result.gate.reason:
        lines.append(f"Gate: {result.gate.reason}")
    if len(result.samples) > 1:
        passes = sum(bool(record.passed) for record in result.samples)
        number = result.samples.index(sample) + 1
        lines.append(f"Passed {passes} of {len(result.samples)} samples. Sample {number}:")
    return printable("\n".join([*lines, *_sample(sample, limits)]))
