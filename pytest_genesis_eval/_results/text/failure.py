"""Explains why a case failed or errored."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from textwrap import indent
from typing import NamedTuple

from ..._checks.expectations import Thresholds
from ..._engine.validation import CRASH
from ..._records.metrics import CORRECTNESS, INTENT, QUALITY
from ..._records.record import AttemptRecord, Record, SampleError, StepRecord
from ..._util.jsondata import brief, dump, shorten
from ..artifact import CaseInfo, CaseResult, DatasetInfo
from ..run_pairs import passes
from .diff import change_from
from .json_diff import short_diff
from .parts import Line, one_line, plural, printable

_ERRORS_SHOWN = 5
_OUTPUT_LINES_SHOWN = 15


class _Weight(NamedTuple):
    """Of two failures, the lesser of these says more about why a case fails now."""

    is_not_what_blocks: bool
    times_in_baseline: int


def failing_sample(result: CaseResult) -> Record | None:
    """Returns the first sample that has the failure which blocks, or else the newest failure.

    It may fail only by the ref's checks. One that errored did not fail.
    """
    # A check that is half broken may have held in all of the run's own samples.
    groups = [result.samples, result.redraws] if result.gate.check else [result.samples]
    failed = [
        sample
        for group in groups
        for sample in (*group, *(one.at_ref for one in group if one.at_ref))
        if sample.passed is False
    ]
    return min(failed, key=lambda sample: min(_weights(result, sample)), default=None)


def _weights(result: CaseResult, sample: Record) -> list[_Weight]:
    """Weighs each of a sample's failures by the checks that gave it."""
    checks = result.judged_checks if _is_by_the_ref(result, sample) else result.checks
    old_samples = result.baseline.samples if result.baseline else []
    weight_of = {
        check.slot: _Weight(
            check.key != result.gate.check, sum(check.key in old.failed for old in old_samples)
        )
        for check in checks
    }
    unknown = _Weight(is_not_what_blocks=True, times_in_baseline=0)
    slots_of_each = sample.checks_of_failures or [sample.failed_checks] * len(sample.failures)
    return [
        min((weight_of[slot] for slot in slots if slot in weight_of), default=unknown)
        for slots in slots_of_each
    ] or [unknown]


def _is_by_the_ref(result: CaseResult, sample: Record) -> bool:
    return any(sample is one.at_ref for one in (*result.samples, *result.redraws))


def failures_by_weight(result: CaseResult, sample: Record) -> list[str]:
    """Lists a sample's failures: first the one that blocks, and last those that are old."""
    weighed = zip(_weights(result, sample), sample.failures, strict=False)
    return [failure for _, failure in sorted(weighed, key=lambda one: one[0])]


def has_slipped(result: CaseResult) -> bool:
    """Says whether a case is worth showing against its line: it blocks, or it used to pass."""
    line = result.baseline
    if line is None:
        return False
    if result.gate.outcome == "failed":
        return True
    return result.status == "failed" and line.passes > 0 and result.lined_up().has_new_answers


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
    """Gives the weightiest reason why a case's `failing_sample` failed."""
    reason = failures_by_weight(result, sample)[0].partition("\n")[0]
    return f"by the ref's checks, {reason}" if _is_by_the_ref(result, sample) else reason


def changed_answers(cases: Sequence[CaseResult]) -> Iterator[str]:
    """Says of each failed case why it fails, and how it differs from the baseline."""
    some_block = any(case.gate.outcome == "failed" for case in cases)
    for case in cases:
        sample = failing_sample(case)
        change = change_from(case.baseline, sample) if sample and case.baseline else []
        if sample is None or not change:
            continue
        aside = (
            " (does not block by itself)" if some_block and case.gate.outcome != "failed" else ""
        )
        yield f"{case.shown_as}{aside}: {one_line(first_failure(case, sample), 160)}"
        if case.gate.outcome != "failed":  # One that blocks has been described above.
            yield from (f"  {line}" for line in about_lines(case))
        yield from (f"  {line}" for line in change)


def failure_text(result: CaseResult, limits: Thresholds) -> str:
    """Explains a failed or errored case in full: what was asked, answered and found wrong."""
    sheet = f"[{result.sheet}]" if result.sheet else ""
    location = f"{result.file}{sheet}:{result.line}: {result.id}"
    if result.error:
        return printable("\n".join(_error_lines(location, result, result.error)))

    sample = failing_sample(result)
    assert sample is not None
    asked = sample.prompt or dump(sample.vars or "see its history")
    lines = [location, *about_lines(result)]
    if not sample.turns:
        lines.append(f"Asked: {one_line(asked, 300)}")
    if result.gate.reason:
        lines.append(f"Gate: {result.gate.reason}")
    if _is_by_the_ref(result, sample):
        lines.append(
            "It passes its own checks, and fails them as they are at the ref."
            if all(one.passed for one in result.samples)
            else "This is by its checks as they are at the ref."
        )
    elif sample not in result.samples:
        lines.append(f"Redraw {result.redraws.index(sample) + 1}:")
    elif len(result.samples) > 1:
        number = result.samples.index(sample) + 1
        later = f", before the gate took {len(result.redraws)} more" if result.redraws else ""
        lines.append(f"Passed {passes(result)} samples{later}. Sample {number}:")
    lines.extend(_sample_lines(result, sample, limits))
    change = change_from(result.baseline, sample) if result.baseline and has_slipped(result) else []
    if change:
        lines += ["From the baseline to now:", *(f"  {line}" for line in change)]
    return printable("\n".join(lines))


def _error_lines(location: str, result: CaseResult, error: SampleError) -> Iterator[str]:
    yield f"{location} was not measured."
    yield from about_lines(result)
    yield error.message
    sample = next((one for one in result.samples if one.error == error), None)
    if sample:
        yield from _errored_sample_lines(sample, error)
    for number, other in enumerate(result.samples, 1):
        if other.passed is False:
            yield f"Sample {number} was measured, and failed because:"
            yield from (indent(reason, "  ") for reason in other.failures)
            break


def _errored_sample_lines(sample: Record, error: SampleError) -> Iterator[str]:
    """Shows how far a sample came, and what its other checks found."""
    if sample.failures or len(sample.turns) > 1 or len(sample.self_correction.calls) > 1:
        yield "It came this far:"
        yield from conversation_lines(sample)
    if sample.failures:
        yield "Apart from the error, it fails because:"
        yield from (indent(reason, "  ") for reason in sample.failures)
        yield from _command_lines(sample)
    for assertion in sample.assertions:
        if assertion.error not in (None, error.message):
            yield f"Another check, {assertion.type}, was {assertion.reason}"


def _sample_lines(result: CaseResult, sample: Record, limits: Thresholds) -> Iterator[str]:
    yield from conversation_lines(sample)
    yield from _score_lines(sample, limits)
    yield "Failed because:"
    for reason in failures_by_weight(result, sample):
        yield indent(reason, "  ")
    yield from _command_lines(sample)
    yield from _quality_lines(sample, limits)
    yield from _intent_lines(sample)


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
    if sample.turns:
        yield from _changes_by_turn(sample)
    elif sample.generated_config is not None:
        yield "From before to after:"
        for line in short_diff(sample.current_config, sample.generated_config):
            yield f"  {line}"


def _changes_by_turn(sample: Record) -> Iterator[str]:
    """Shows what each turn that failed did to the config that it was given."""
    for turn, attempts in zip(sample.turns, sample.self_correction.by_turn, strict=False):
        last = attempts[-1]
        if turn.failures and last.generated_config is not None:
            yield f"Turn {last.turn}, from before to after:"
            for line in short_diff(turn.current_config, last.generated_config):
                yield f"  {line}"


_LINE_LENGTH = 300
# A long conversation must still fit a screen, so what went well is cut shorter.
_QUIET_LINE_LENGTH = 100


def conversation_lines(sample: Record) -> Iterator[str]:
    """Lists a sample's attempts and their steps, under each turn if it has turns."""
    if not sample.turns:
        yield from _attempts_lines(sample.self_correction.history, _LINE_LENGTH)
        return
    turns = zip_longest(sample.turns, sample.self_correction.by_turn)
    for number, (turn, attempts) in enumerate(turns, 1):
        matters = bool(turn.failures) or number == len(sample.turns)
        length = _LINE_LENGTH if matters else _QUIET_LINE_LENGTH
        mark = " (failed)" if turn.failures else ""
        yield f"Turn {number}{mark}: {one_line(turn.prompt or dump(turn.vars), length)}"
        for line in _attempts_lines(attempts or [], length):
            yield f"  {line}"


def _attempts_lines(attempts: Sequence[AttemptRecord], length: int) -> Iterator[str]:
    for attempt in attempts:
        heading = f"Attempt {attempt.attempt_number}"
        if attempt.steps:
            if len(attempts) > 1:
                yield f"{heading}:"
            for number, step in enumerate(attempt.steps, 1):
                yield from _step_lines(number, step, length)
            if attempt.requests_seen and attempt.reply != attempt.steps[-1].reply:
                yield f"Answer: {one_line(attempt.reply, length)}"
        else:
            yield f"{heading}: {one_line(attempt.reply, length)}"

        # An exception's traceback is long, and stands among the sample's failures.
        errors = [one for one in attempt.validation_result.errors if one.keyword != CRASH]
        for error in errors[:_ERRORS_SHOWN]:
            yield f"  {error}"
        if len(errors) > _ERRORS_SHOWN:
            yield f"  ... and {len(errors) - _ERRORS_SHOWN} more errors"


def _step_lines(number: int, step: StepRecord, length: int) -> Iterator[str]:
    if step.reply.strip() or not step.tool_calls:
        yield f"Step {number}: {one_line(step.reply, length)}"
    for call in step.tool_calls:
        line = f"Step {number} calls {one_line(call.name, length)} {brief(call.arguments, length)}"
        if call.crashed:
            line += ", which crashed"
        if call.result is not None:
            line += f" -> {one_line(call.result, _QUIET_LINE_LENGTH)}"
        yield line


_LONGEST_DESCRIPTION = 300
_LONGEST_NAME = 80
_DATASETS_SHOWN = 5


def about_lines(case: CaseInfo) -> Iterator[str]:
    """Gives a line each for a case's description and its dataset, where it has them."""
    description = _as_one_line(case.description, _LONGEST_DESCRIPTION)
    if description:
        yield f"Description: {description}"
    if case.dataset:
        yield f"Dataset: {_dataset_text(case.dataset)}"


def datasets_summary(cases: Sequence[CaseInfo]) -> Iterator[Line]:
    """Names the datasets that the cases come from, if any do, with how many each has among them."""
    counts = Counter(_dataset_text(case.dataset) for case in cases if case.dataset)
    if not counts:
        return
    names = [f"{name} ({plural(count, 'case')})" for name, count in counts.items()]
    shown = names[:_DATASETS_SHOWN]
    if len(names) > _DATASETS_SHOWN:
        shown.append(f"and {len(names) - _DATASETS_SHOWN:,} more")
    heading = "Dataset" if len(names) == 1 else "Datasets"
    yield Line(f"{heading}: {'; '.join(shown)}")


def _dataset_text(dataset: DatasetInfo) -> str:
    name = _as_one_line(dataset.name, _LONGEST_NAME)
    version = _as_one_line(dataset.version, _LONGEST_NAME)
    if not version:
        return name
    return f"{name}, version {version}" if name else f"version {version}"


def _as_one_line(text: str | None, limit: int) -> str:
    """Joins the lines of prose, whose breaks only fitted it into its file."""
    return shorten(" ".join((text or "").split()), limit)
