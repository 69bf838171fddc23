"""Gathers from a transcript what the checks of one turn, or of a whole sample, may look at."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import Any

from .._checks.answer import ParsedToolCall
from .._checks.context import AnswerContext, CaseInputs, Said
from .._checks.judge import Judge
from .._records.tally import known_sum
from .transcript import Step, Turn, messages_of


def context_of(
    turns: Sequence[Turn],
    inputs: CaseInputs,
    judge: Judge,
    cores: asyncio.Semaphore,
    *,
    sees_model_calls: bool,
) -> AnswerContext:
    """Returns the context of the last answer, with these turns as its scope."""
    *steps_before, last = turns[-1].standing_steps
    standing = [step for turn in turns for step in turn.standing_steps]
    attempts = [attempt for turn in turns for attempt in turn.attempts]
    return AnswerContext(
        case=inputs,
        messages=[*turns[-1].chat.opening, *messages_of(steps_before)],
        answer=last.answer,
        judge=judge,
        cores=cores,
        said_before=list(_said_in(standing[:-1])),
        tool_calls=tool_calls_in(standing),
        model_calls=sum(len(one.steps) for one in attempts) if sees_model_calls else None,
        retrieved=_retrieved_in(standing),
        time=sum(attempt.duration for attempt in attempts),
        cost=known_sum(attempt.cost for attempt in attempts),
    )


def _said_in(steps: Sequence[Step]) -> Iterator[Said]:
    for step in steps:
        where = f"turn {step.call_id.turn}"
        if step.is_answered:
            where += f", step {step.call_id.step}"
        if step.answer.said.strip() or not step.is_answered:
            yield Said(where, step.answer)


def tool_calls_in(steps: Sequence[Step]) -> list[ParsedToolCall] | None:
    """Returns the calls of all these steps, or None if those of any cannot be seen."""
    if any(step.answer.tool_calls is None for step in steps):
        return None
    return [call for step in steps for call in step.answer.calls]


def _retrieved_in(steps: Sequence[Step]) -> Any:
    returned = [step.answer.context for step in steps if step.answer.context is not None]
    if len(returned) == 1:
        return returned[0]
    results = [result.content for step in steps for result in step.tool_results]
    return returned or results or None
