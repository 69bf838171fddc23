"""All that is said in one sample, what the checks may look at in it, and what a record keeps.

A sample has turns. A turn has attempts: its first answer, and the corrections of that. An attempt
has steps, each of them one model call and the tool results that follow it.
"""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from .._checks.answer import Answer
from .._checks.context import AnswerContext, CaseInputs
from .._checks.judge import Judge
from .._checks.tool_use import ToolUse, without_answers
from .._models.call import CallId
from .._models.messages import (
    Attachment,
    Chat,
    Correction,
    EarlierRequest,
    Message,
    ModelMessage,
    ToolCall,
    ToolError,
)
from .._models.recording import (
    Answered,
    CrashReport,
    hosted_results_in,
    model_calls_among,
    tool_results_among,
)
from .._records.record import (
    AttemptRecord,
    Effort,
    RequestsSeen,
    SelfCorrection,
    StepRecord,
    ToolCallRecord,
    ValidationResult,
)
from .._suite.case import Case
from .._suite.task import Task
from .._util.jsondata import as_text
from .._util.secrets import redact
from .._util.sums import known_sum, whole_sum

_NOT_RUN = Message(role="tool", content="Not run.")


@dataclass
class Step:
    """One model call, and what it adds to the chat."""

    call_id: CallId
    answered: Answered
    answer: Answer
    awaits_results: bool
    """Its tool calls are for us to answer. An application that only reports its own has none."""
    tool_results: list[Message] = field(default_factory=list)

    @property
    def is_answered(self) -> bool:
        """It called tools, and each call got its result."""
        return bool(self.tool_results) and len(self.tool_results) == len(self.answer.calls)

    @property
    def model_calls(self) -> int:
        """It is one call of the model, unless an application has shown us its own."""
        requests = self.answered.requests
        return model_calls_among(requests) if requests else 1

    @property
    def results(self) -> list[str]:
        """These are its tools' results without their errors, whoever ran the tools."""
        own = [one.content for one in self.tool_results if not isinstance(one, ToolError)]
        sound = [call for call in self.answer.tool_calls or [] if not call.crashed]
        seen = own + tool_results_among(self.answered.requests or [])
        return seen or [call.result for call in sound if call.result is not None]

    @property
    def uses(self) -> list[ToolUse]:
        """These are its tool calls with what came of them, whoever ran the tools."""
        if self.awaits_results:
            return _uses(self.answer, [message.content for message in self.tool_results])
        seen = [use for request in self.answered.requests or [] for use in request_uses(request)]
        uses = []
        for use in _uses(self.answer):  # The application may have listed other calls than we saw.
            twin = next((n for n, one in enumerate(seen) if one.as_call == use.as_call), None)
            if twin is not None:
                known = seen.pop(twin)
                use = use if use.crashed or (use.result_text and not known.crashed) else known
            uses.append(use)
        listed = {use.name for use in uses}
        return [*uses, *(use for use in seen if use.name not in listed)]

    @property
    def message(self) -> Message:
        """This is the reply in a form that every provider takes back."""
        answer = self.answer
        has_calls = self.awaits_results and bool(answer.calls)
        text = answer.text if answer.chat_text is None else answer.chat_text
        if not (has_calls or text.strip()):
            return Message(role="assistant", content="(no answer)")
        if answer.fault:  # The calls of a reply that was cut off or refused are not read.
            return Message(role="assistant", content=text)
        calls = []
        for call in answer.calls if has_calls else []:
            arguments = call["arguments"] if isinstance(call["arguments"], dict) else {}
            calls.append(ToolCall(name=call["name"], arguments=arguments))
        recording = self.answered.recording
        return ModelMessage(role="assistant", content=text, toolCalls=calls, recording=recording)

    @property
    def messages(self) -> list[Message]:
        """This is the reply with a result for each call, since services refuse a call without."""
        message = self.message
        results = self.tool_results if self.is_answered else [_NOT_RUN for _ in message.tool_calls]
        return [message, *results]


def _uses(answer: Answer, results: Sequence[str | None] = ()) -> list[ToolUse]:
    """Joins an answer's calls with these results, or else with those that were reported."""
    return [
        ToolUse(
            **call,
            result_text=recorded.result if result is None else str(result),
            crashed=recorded.crashed or isinstance(result, CrashReport),
        )
        for call, recorded, result in zip_longest(answer.calls, answer.tool_calls or [], results)
    ]


def request_uses(request: Answered) -> list[ToolUse]:
    """Returns the tool calls in the reply to one of an application's own requests."""
    uses = _uses(Answer("", tool_calls=request.recording.tool_calls), request.tool_results)
    return [replace(use, is_the_answer=use.name in request.answer_tools) for use in uses]


def messages_of(steps: Iterable[Step]) -> list[Message]:
    """Returns what these steps add to the chat."""
    return [message for step in steps for message in step.messages]


@dataclass
class Attempt:
    """One answer to a turn, with the steps that led to it."""

    correction: Correction | None
    """What asked for this attempt. The turn's first has none."""
    steps: list[Step] = field(default_factory=list)

    @property
    def last_step(self) -> Step:
        """The step whose reply is the attempt's answer."""
        return self.steps[-1]

    @property
    def tokens(self) -> int | None:
        """The tokens of all its calls, or None if none reported any."""
        return known_sum(step.answered.recording.total_tokens for step in self.steps)

    @property
    def cost(self) -> float | None:
        """The cost of all its calls in dollars, or None if any is unknown."""
        return whole_sum(step.answered.cost for step in self.steps)

    @property
    def duration(self) -> int:
        """The time of all its calls, in ms."""
        return sum(step.answered.recording.duration for step in self.steps)


@dataclass
class Turn:
    """One request of the user's, and every attempt to answer it."""

    case: Case
    """This holds the turn's own prompt, vars and `currentConfig`."""
    sent_prompt: str | None
    attachments: list[Attachment]
    chat: Chat
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def steps(self) -> list[Step]:
        """These are the steps of all its attempts."""
        return [step for attempt in self.attempts for step in attempt.steps]

    @property
    def standing_steps(self) -> list[Step]:
        """These are its last answer and, before that, the steps whose tools ran.

        A tool that ran stays in the chat even if its attempt failed: that cannot be taken back.
        """
        *earlier, last = self.steps
        return [*(step for step in earlier if step.is_answered), last]

    @property
    def acting_steps(self) -> list[Step]:
        """The calls of these steps count. An application ran its own, also in a failed attempt."""
        *earlier, last = self.steps
        return [*(step for step in earlier if step.is_answered or not step.awaits_results), last]

    @property
    def as_history(self) -> list[Message]:
        """A later turn is sent after these messages."""
        request = self.chat.request
        if request is None:
            return messages_of(self.standing_steps)
        kept = EarlierRequest(role="user", content=request.content, files=self.attachments)
        return [kept, *messages_of(self.standing_steps)]

    def start_attempt(self, correction_text: str | None = None) -> None:
        """Adds the first attempt, or one that asks in these words to correct the last."""
        correction = None
        if correction_text is not None:
            failed, *results = self.attempts[-1].last_step.messages
            # Recordings' keys have always held a failed answer without its outer white space.
            failed = failed.model_copy(update={"content": failed.content.strip()})
            correction = Correction(failed, results, Message(role="user", content=correction_text))
        self.attempts.append(Attempt(correction))

    def reword_correction(self, text: str) -> None:
        """Has the last attempt, which is a correction with no step yet, ask in these words."""
        self.attempts.pop()
        self.start_attempt(text)


@dataclass
class Transcript:
    """One sample's turns so far, from which each next call's messages and id follow."""

    first_call: CallId
    """This names the case and the sample, as the id of every call does."""
    conversation_id: str | None = None
    """What the next call continues, where the service keeps conversations itself."""
    turns: list[Turn] = field(default_factory=list)

    @property
    def steps(self) -> list[Step]:
        """These are all the calls so far."""
        return [step for turn in self.turns for step in turn.steps]

    def start_turn(self, turn: Turn) -> None:
        """Adds a turn, and puts what has been said so far before its request."""
        if self.turns:
            history = [message for earlier in self.turns for message in earlier.as_history]
            turn.chat = replace(turn.chat, earlier=[*turn.chat.earlier, *history])
        self.turns.append(turn)

    def next_chat(self) -> Chat:
        """The messages of the next call. Of the failed answers, it holds only the last."""
        turn = self.turns[-1]
        *failed, present = turn.attempts
        answered = [step for attempt in failed for step in attempt.steps if step.is_answered]
        return replace(
            turn.chat,
            earlier_steps=messages_of(answered),
            correction=present.correction,
            steps=messages_of(present.steps),
        )

    def next_call_id(self) -> CallId:
        """Where the next call stands: it is the next step of the last turn's last attempt."""
        attempts = self.turns[-1].attempts
        return self.first_call._replace(
            turn=len(self.turns),
            attempt=len(attempts),
            step=len(attempts[-1].steps) + 1,
        )

    def add_step(self, step: Step) -> None:
        """Adds a step to the last turn's last attempt."""
        self.turns[-1].attempts[-1].steps.append(step)
        self.conversation_id = step.answered.recording.conversation_id or self.conversation_id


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
    steps = [step for turn in turns for step in turn.steps]
    return AnswerContext(
        case=inputs,
        messages=[*turns[-1].chat.opening, *messages_of(steps_before)],
        answer=last.answer,
        judge=judge,
        cores=cores,
        said_before=[
            (_place(step, names_turns), step.answer)
            for step in standing[:-1]
            if (step.answer.in_full or step.answer).said.strip() or not step.is_answered
        ],
        tool_calls=tool_calls_in(acting, names_turns=names_turns),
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


def tool_calls_in(steps: Sequence[Step], *, names_turns: bool = False) -> list[ToolUse] | None:
    """Returns the calls of all these steps, or None if those of any cannot be seen."""
    if any(step.answer.tool_calls is None for step in steps):
        return None
    return [replace(use, place=_place(step, names_turns)) for step in steps for use in step.uses]


def _retrieved_in(steps: Sequence[Step], task: Task) -> Any:
    returned = [step.answer.context for step in steps if step.answer.context is not None]
    if len(returned) == 1:
        return returned[0]
    replies = [one for step in steps for one in step.answered.requests or [step.answered]]
    found = returned or [one for step in steps for one in step.results] + hosted_results_in(replies)
    # Only where we answer the tools do we know that finding nothing means that there was nothing.
    return found if found or task.answers_tools else None


def attempt_record(attempt: Attempt, *, wants_json: bool) -> AttemptRecord:
    """Describes an attempt that is not yet validated."""
    last = attempt.last_step
    recording = last.answered.recording
    steps = []
    if last.answered.requests is not None:
        steps = [request_record(request) for request in last.answered.requests]
    elif any(step.answer.calls for step in attempt.steps):
        steps = [_call_record(one.answered, one.answer.text, one.uses) for one in attempt.steps]
    return AttemptRecord(
        turn=last.call_id.turn,
        attempt_number=last.call_id.attempt,
        reply=recording.reply,
        generated_config=last.answer.value if wants_json else None,
        validation_result=ValidationResult(success=False, errors=[], report=""),
        correction_prompt=attempt.correction.request.content if attempt.correction else None,
        success=False,
        tokens=attempt.tokens,
        cost=attempt.cost,
        duration=attempt.duration,
        recording_id=recording.id,
        replayed=all(step.answered.replayed for step in attempt.steps),
        retrieved=recording.context,
        steps=steps,
        requests_seen=_requests_seen(last.answered),
        untraced=last.answered.is_untraced,
    )


def request_record(request: Answered) -> StepRecord:
    """Describes one of an application's own requests."""
    return _call_record(request, request.recording.reply, request_uses(request))


def _call_record(answered: Answered, text: str, uses: Sequence[ToolUse]) -> StepRecord:
    recording = answered.recording
    calls = [
        ToolCallRecord(
            **use.as_call,
            result=use.result_text and redact(use.result_text),
            crashed=use.crashed,
        )
        for use in without_answers(uses)
    ]
    answers = [as_text(use.arguments) for use in uses if use.is_the_answer]
    return StepRecord(
        reply="\n".join(filter(None, [text, *answers])),
        tool_calls=calls,
        tokens=recording.total_tokens,
        cost=answered.cost,
        duration=recording.duration,
        recording_id=recording.id,
        replayed=answered.replayed,
        earlier_results=answered.earlier_results,
    )


def _requests_seen(answered: Answered) -> RequestsSeen | None:
    if answered.requests is None:
        return None
    if answered.shows_every_request:
        return "all"
    return "some" if answered.requests else "none"


def effort_of(transcript: Transcript, *, sees_model_calls: bool) -> Effort:
    """Counts a finished sample's turns, model calls and tool calls."""
    calls = tool_calls_in([step for turn in transcript.turns for step in turn.acting_steps])
    return Effort(
        turns=len(transcript.turns),
        steps=model_calls_in(transcript.steps, are_ours=sees_model_calls),
        tool_calls=None if calls is None else len(without_answers(calls)),
    )


def add_up_attempts(loop: SelfCorrection) -> None:
    """Fills in the loop's totals from its history."""
    loop.attempts = max((attempt.attempt_number for attempt in loop.history), default=0)
    loop.total_tokens = known_sum(attempt.tokens for attempt in loop.history)
    loop.total_cost = whole_sum(attempt.cost for attempt in loop.history)
    loop.total_time = sum(attempt.duration for attempt in loop.history)
