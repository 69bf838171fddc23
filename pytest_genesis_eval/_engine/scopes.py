"""Gathers from a transcript what the checks of one turn, or of a whole sample, may look at."""

import asyncio
from collections.abc import Sequence
from typing import Any

from .._checks.answer import ParsedToolCall
from .._checks.context import AnswerContext, CaseInputs, Said
from .._checks.judge import Judge
from .._suite.task import Task
from .._util.sums import whole_sum
from .transcript import Step, Turn, messages_of


def context_of(
    turns: Sequence[Turn],
    task: Task,
    inputs: CaseInputs,
    judge: Judge,
    cores: asyncio.Semaphore,
    *,
    sees_model_calls: bool,
) -> AnswerContext:
    """Returns the context of the last answer, with these turns as its scope."""
    *steps_before, last = turns[-1].standing_steps
    standing = [step for turn in turns for step in turn.standing_steps]
    acting = [step for turn in turns for step in turn.acting_steps]
    attempts = [attempt for turn in turns for attempt in turn.attempts]
    is_of_application = not last.awaits_results
    names_turns = len(turns) > 1
    tool_calls = tool_calls_in(acting)
    steps = [step for turn in turns for step in turn.steps]
    return AnswerContext(
        case=inputs,
        messages=[*turns[-1].chat.opening, *messages_of(steps_before)],
        answer=last.answer,
        judge=judge,
        cores=cores,
        said_before=[
            Said(_place(step, names_turns), step.answer)
            for step in standing[:-1]
            if (step.answer.in_full or step.answer).said.strip() or not step.is_answered
        ],
        tool_calls=tool_calls,
        call_places=[_place(step, names_turns) for step in acting for _ in step.answer.calls],
        calls_are_reported=is_of_application
        and (task.looks_at_tool_calls or bool(last.answered.requests)),
        model_calls=model_calls_in(steps, are_ours=sees_model_calls),
        retrieved=_retrieved_in(standing, task),
        time=sum(attempt.duration for attempt in attempts),
        cost=whole_sum(attempt.cost for attempt in attempts),
    )


def _place(step: Step, names_turn: bool) -> str:
    """Says where in the scope a step stands, as far as that tells it from others."""
    parts = [f"turn {step.call_id.turn}"] if names_turn else []
    if step.is_answered:
        parts.append(f"step {step.call_id.step}")
    return ", ".join(parts)


def model_calls_in(steps: Sequence[Step], *, are_ours: bool) -> int | None:
    """Counts the model's calls in these steps, or returns None where an application hides some."""
    if are_ours or all(step.answered.shows_every_request for step in steps):
        return sum(step.model_calls for step in steps)
    return None


def tool_calls_in(steps: Sequence[Step]) -> list[ParsedToolCall] | None:
    """Returns the calls of all these steps, or None if those of any cannot be seen."""
    if any(step.answer.tool_calls is None for step in steps):
        return None
    return [call for step in steps for call in step.answer.calls]


def _retrieved_in(steps: Sequence[Step], task: Task) -> Any:
    returned = [step.answer.context for step in steps if step.answer.context is not None]
    if len(returned) == 1:
        return returned[0]
    found = returned or [result for step in steps for result in step.results]
    # Only where we answer the tools do we know that finding nothing means that there was nothing.
    return found if found or task.answers_tools else None
