"""A record holds one sample of a case, or one request in production."""

import time
import uuid
from collections.abc import Sequence
from itertools import groupby
from typing import Any, Literal

from pydantic import Field

from .._checks.results import (
    FEEDBACK_KEYWORD,
    AnswerError,
    AssertionResult,
    Correctness,
    IntentMatch,
    JudgeCall,
    Quality,
)
from .._models.recording import Instructions
from .._util.formats import Numerous, Stored

Milliseconds = int | float
RequestsSeen = Literal["all", "some", "none"]


def now() -> int:
    """Returns the time in milliseconds since 1970, which is how records hold timestamps."""
    return time.time_ns() // 1_000_000


class ValidationResult(Numerous):
    """Says whether one attempt's answer was valid, and what was wrong with it."""

    success: bool
    errors: list[AnswerError] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    report: str = ""


class ToolCallRecord(Stored):
    """The model called this tool, and got this result."""

    name: str
    arguments: Any
    result: str | None = None
    """This is null where the call was not answered."""
    crashed: bool = Field(default=False, exclude_if=lambda crashed: not crashed)
    """The API or the application's framework marked the call as failed."""


class StepRecord(Numerous):
    """A step is one call of the model, and the results of the tools that it called."""

    reply: str
    tool_calls: list[ToolCallRecord] = Field(default_factory=list)
    tokens: int | None = None
    cost: float | None = None
    duration: Milliseconds = 0
    recording_id: str | None = None
    replayed: bool = False
    earlier_results: int = Field(default=0, exclude_if=lambda count: not count)
    """This is an application's first request, and it already had so many results of tools."""


class AttemptRecord(Numerous):
    """An attempt is one answer of the model: its first, or one after a correction."""

    turn: int = Field(default=1, exclude_if=lambda turn: turn == 1)
    attempt_number: int
    """The attempts of each turn count from 1."""
    reply: str = ""
    generated_config: Any = None
    validation_result: ValidationResult
    correction_prompt: str | None = None
    """The correction that asked for this attempt."""
    success: bool
    tokens: int | None = None
    cost: float | None = None
    duration: Milliseconds = 0
    recording_id: str | None = None
    replayed: bool = False
    retrieved: Any = None
    """The `context` that the application under test returned beside its answer."""
    steps: list[StepRecord] = Field(default_factory=list, exclude_if=lambda steps: not steps)
    """These are all of its calls. An attempt of one call that used no tool has none."""

    requests_seen: RequestsSeen | None = Field(default=None, exclude_if=lambda seen: seen is None)
    """The steps are an application's own requests, and we saw this many of those."""
    untraced: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """The service passed no `traceparent` on, so it ran for one sample at a time."""

    @property
    def calls(self) -> "Sequence[StepRecord | AttemptRecord]":
        """Each of these stands for one call of the model, and names its recording."""
        return self.steps or ([self] if self.recording_id else [])

    @property
    def schema_errors(self) -> list[AnswerError]:
        """The errors that make the answer invalid, without the feedback from assertions."""
        errors = self.validation_result.errors
        return [error for error in errors if error.keyword != FEEDBACK_KEYWORD]


class SelfCorrection(Stored):
    """Holds the attempts of the generate, validate and correct loop, and their total usage."""

    enabled: bool = True
    attempts: int = 0
    """In a conversation, this is the most attempts that any turn took."""
    history: list[AttemptRecord] = Field(default_factory=list)
    final_success: bool = False
    total_tokens: int | None = None
    total_cost: float | None = None
    total_time: Milliseconds = 0

    @property
    def by_turn(self) -> list[list[AttemptRecord]]:
        """These are the attempts of each turn that was reached."""
        return [list(attempts) for _, attempts in groupby(self.history, lambda one: one.turn)]

    @property
    def calls(self) -> list[StepRecord | AttemptRecord]:
        """Each of these stands for one call of the model, and names its recording."""
        return [call for attempt in self.history for call in attempt.calls]


class TurnRecord(Stored):
    """The user asked this in one turn of a conversation. Its answers are among the attempts."""

    prompt: str | None
    vars: dict[str, Any] = Field(default_factory=dict)
    current_config: Any = None
    failures: list[str] = Field(default_factory=list)


class Effort(Stored):
    """A conversation or an agent's work took this many turns, model calls and tool calls."""

    turns: int
    steps: int | None
    tool_calls: int | None
    """This and `steps` are null where an application's calls cannot be seen."""


class AutoEval(Stored):
    """Holds the automatic scores of the final answer. One that does not apply is null."""

    correctness: Correctness | None = None
    intent_match: IntentMatch | None = None
    quality: Quality | None = None

    def scores(self) -> dict[str, int | None]:
        """Returns the three scores by metric name, with None for one that does not apply."""
        return {
            "correctness": self.correctness.score if self.correctness else None,
            "intentMatch": self.intent_match.score if self.intent_match else None,
            "quality": self.quality.score if self.quality else None,
        }


class SampleError(Stored):
    """Says why a sample could not be measured."""

    message: str
    retryable: bool = False
    stops_run: bool = False
    not_called: bool = Field(default=False, exclude=True)
    """Nothing went wrong: a survey has come to a call that would be live."""


class Context(Numerous):
    """Names the conversation, user and session that a production request belongs to."""

    conversation_id: str | None = None
    user_id: str | None = None
    session_id: str | None = None


class Record(Numerous):
    """Holds what was asked, what the model answered and how the answer was scored."""

    id: str = Field(default_factory=lambda: str(uuid.uuid4()))
    timestamp: int = Field(default_factory=now)
    prompt: str | None
    vars: dict[str, Any] = Field(default_factory=dict)
    current_config: Any = None
    context: Context = Field(default_factory=Context)
    generated_config: Any = None
    self_correction: SelfCorrection = Field(default_factory=SelfCorrection)
    turns: list[TurnRecord] = Field(default_factory=list, exclude_if=lambda turns: not turns)
    """These are the turns that were reached, in a case that has `turns`."""
    effort: Effort | None = Field(default=None, exclude_if=lambda effort: effort is None)
    auto_eval: AutoEval = Field(default_factory=AutoEval)
    assertions: list[AssertionResult] = Field(default_factory=list)
    judge_calls: list[JudgeCall] = Field(default_factory=list)
    answered_label: str | None = None
    passed: bool | None = None
    """Whether the sample passed, or null when it errored."""
    failures: list[str] = Field(default_factory=list)
    failed_checks: list[str] = Field(default_factory=list, exclude_if=lambda slots: not slots)
    """These checks failed, named by their places in the case, as in `assertions[0]`."""
    checks_of_failures: list[list[str]] = Field(default_factory=list, exclude_if=lambda of: not of)
    """Where there are several `failures`, this names the checks that gave each, in that way."""
    exception: str | None = Field(default=None, exclude_if=lambda kind: kind is None)
    """It failed because the application raised this type of exception after a model answered."""
    error: SampleError | None = None
    at_ref: "Record | None" = Field(default=None, exclude_if=lambda record: record is None)
    """The same answer has these scores under the ref's checks, where the branch changed any."""
    sent: list[Instructions] = Field(default_factory=list, exclude=True)
    """An application sent these prompts, with whatever documents it had put into them."""

    def add_prompts_to(self, sent: dict[str, list[Instructions]], inputs: str) -> None:
        """Adds its prompts to those that were `sent` for its case's inputs, once each."""
        for prompt in self.sent:
            if prompt not in (known := sent.setdefault(inputs, [])):
                known.append(prompt)

    @property
    def shows_no_request(self) -> bool:
        """An application or a test gave it, and we saw no request to a model behind it.

        One for embeddings does not count, since a semantic cache makes that too.
        """
        seen = {attempt.requests_seen for attempt in self.self_correction.history}
        only_embeds = seen == {"all"} and self.effort is not None and self.effort.steps == 0
        return seen == {"none"} or only_embeds

    @property
    def by_standard(self) -> "Record":
        """This is the record as the gate compares it: under the ref's checks, if they differ."""
        return self.at_ref or self
