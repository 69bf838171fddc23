"""Shows what was said in one sample, a line for each request, tool call and answer."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from ..._records.record import AttemptRecord, Record, StepRecord
from ..._util.jsondata import brief, dump
from .parts import one_line

_ERRORS_SHOWN = 5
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

        errors = attempt.validation_result.errors
        for error in errors[:_ERRORS_SHOWN]:
            yield f"  {error}"
        if len(errors) > _ERRORS_SHOWN:
            yield f"  ... and {len(errors) - _ERRORS_SHOWN} more errors"


def _step_lines(number: int, step: StepRecord, length: int) -> Iterator[str]:
    if step.reply.strip() or not step.tool_calls:
        yield f"Step {number}: {one_line(step.reply, length)}"
    for call in step.tool_calls:
        line = f"Step {number} calls {one_line(call.name, length)} {brief(call.arguments, length)}"
        if call.result is not None:
            line += f" -> {one_line(call.result, _QUIET_LINE_LENGTH)}"
        yield line
