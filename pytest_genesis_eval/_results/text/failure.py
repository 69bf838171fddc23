"""Explains why a case failed or errored."""

from collections.abc import Iterator

from ..._checks.expectations import Thresholds
from ..._gate.run_info import CaseResult
from ..._records.metrics import CORRECTNESS, INTENT, QUALITY
from ..._records.record import AttemptRecord, Record
from ..._util.jsondata import dump, shorten
from ..run_pairs import passes
from .diff import short_diff
from .parts import one_line, printable

_ERRORS_SHOWN = 5
_OUTPUT_LINES_SHOWN = 15


def failing_sample(result: CaseResult) -> Record | None:
    """Returns a case's first sample that failed, by its own checks or else by the ref's.

    One that errored did not fail.
    """
    for sample in (*result.samples, *(sample.by_standard for sample in result.samples)):
        if sample.passed is False:
            return sample
    return None


def headline(result: CaseResult) -> str:
    """Says in one line why a case failed or errored, for pytest's short summary."""
    reasons = [result.gate.reason, _first_cause(result).partition("\n")[0]]
    text = ": ".join(reason for reason in reasons if reason)
    return printable(shorten(text, 300))


def _first_cause(result: CaseResult) -> str:
    if result.error:
        return result.error.message
    sample = failing_sample(result)
    if sample:
        return first_failure(result, sample)
    return ""


def first_failure(result: CaseResult, sample: Record) -> str:
    """Gives the first reason why a case's `failing_sample` failed."""
    if sample in result.samples:
        return sample.failures[0]
    return f"by the ref's checks, {sample.failures[0]}"


def failure_text(result: CaseResult, limits: Thresholds) -> str:
    """Explains a failed or errored case in full: what was asked, answered and found wrong."""
    location = f"{result.file}:{result.line}: {result.id}"
    if result.error:
        return printable(f"{location} was not measured.\n{result.error.message}")

    sample = failing_sample(result)
    assert sample is not None
    asked = sample.prompt or dump(sample.vars or "see its history")
    lines = [location, f"Asked: {one_line(asked, 300)}"]
    if result.gate.reason:
        lines.append(f"Gate: {result.gate.reason}")
    if sample not in result.samples:
        lines.append("It passes its own checks, and fails them as they are at the ref.")
    elif len(result.samples) > 1:
        number = result.samples.index(sample) + 1
        lines.append(f"Passed {passes(result)} samples. Sample {number}:")
    lines.extend(_sample_lines(sample, limits))
    return printable("\n".join(lines))


def _sample_lines(sample: Record, limits: Thresholds) -> Iterator[str]:
    for attempt in sample.self_correction.history:
        yield from _attempt_lines(attempt)
    yield from _score_lines(sample, limits)
    yield "Failed because:"
    for reason in sample.failures:
        yield f"  {reason}"
    yield from _command_lines(sample)
    yield from _quality_lines(sample, limits)
    yield from _intent_lines(sample)


def _attempt_lines(attempt: AttemptRecord) -> Iterator[str]:
    answer = attempt.generated_config
    called_tools = isinstance(answer, dict) and answer.get("toolCalls")
    said = dump(answer) if called_tools else attempt.reply
    yield f"Attempt {attempt.attempt_number}: {one_line(said, 300)}"

    errors = attempt.validation_result.errors
    for error in errors[:_ERRORS_SHOWN]:
        yield f"  {error}"
    if len(errors) > _ERRORS_SHOWN:
        yield f"  ... and {len(errors) - _ERRORS_SHOWN} more errors"


def _score_lines(sample: Record, limits: Thresholds) -> Iterator[str]:
    needed = {
        CORRECTNESS.name: limits.correctness,
        INTENT.name: limits.intent,
        QUALITY.name: limits.quality,
    }
    scores = [
        f"{name} {score} (needs {needed[name]:g})"
        for name, score in sample.auto_eval.scores().items()
        if score is not None
    ]
    if scores:
        yield f"Scores: {', '.join(scores)}"


def _command_lines(sample: Record) -> Iterator[str]:
    """Shows the end of what each failed command printed."""
    for assertion in sample.assertions:
        if assertion.passed or not assertion.command:
            continue
        output = assertion.command.output.strip()
        if output:
            yield "The end of the command's output:"
            for line in output.split("\n")[-_OUTPUT_LINES_SHOWN:]:
                yield f"  {line}"


def _quality_lines(sample: Record, limits: Thresholds) -> Iterator[str]:
    """Lists the issues that kept an answer's quality below its threshold."""
    quality = sample.auto_eval.quality
    if quality is None or sample.generated_config is None:
        return
    if quality.score < limits.quality:
        for issue in quality.issues[:_ERRORS_SHOWN]:
            yield f"  {issue}"


def _intent_lines(sample: Record) -> Iterator[str]:
    """Shows what the answer changed, where that is not quite what was asked for."""
    intent = sample.auto_eval.intent_match
    if intent is None or intent.score is None or intent.score >= 100:
        return
    if intent.confidence < 1 and intent.reason not in sample.failures:
        yield f"Intent: {intent.reason}"
    if sample.generated_config is not None:
        yield "From before to after:"
        for line in short_diff(sample.current_config, sample.generated_config):
            yield f"  {line}"
