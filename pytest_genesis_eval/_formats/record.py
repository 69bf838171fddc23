"""A record: one sample of a case, or one request in production."""

import time
import uuid
from typing import Any, Literal

from pydantic import Field, model_validator

from .base import Stored

FEEDBACK_KEYWORD = "assert"
Milliseconds = int | float


def now() -> int:
    """In ms since 1970, as every time in a record."""
    return time.time_ns() // 1_000_000


class AnswerError(Stored):
    path: str
    keyword: str
    """The schema's keyword, or: json, empty, refusal, truncated, assert."""
    message: str
    rule: str
    """The message without what was found, so that equal faults can be counted together."""

    @model_validator(mode="before")
    @classmethod
    def _from_elsewhere(cls, error: Any) -> Any:
        """Records that other programs wrote may have just a message."""
        error = {"message": error} if isinstance(error, str) else error
        if not isinstance(error, dict) or "rule" in error:
            return error
        return {"path": "$", "keyword": "other", "rule": error.get("message")} | error

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


class ValidationResult(Stored):
    success: bool
    errors: list[AnswerError] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    report: str = ""


class Attempt(Stored):
    attempt_number: int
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
    """The `context` that a target returned."""

    @property
    def schema_errors(self) -> list[AnswerError]:
        return [e for e in self.validation_result.errors if e.keyword != FEEDBACK_KEYWORD]


class SelfCorrection(Stored):
    enabled: bool = True
    attempts: int = 0
    history: list[Attempt] = Field(default_factory=list)
    final_success: bool = False
    total_tokens: int | None = None
    total_cost: float | None = None
    total_time: Milliseconds = 0


class ErrorTypes(Stored):
    type_errors: int = 0
    missing_required: int = 0
    enum_mismatch: int = 0
    format_error: int = 0
    other: int = 0


class Correctness(Stored):
    schema_valid: bool
    validation_errors: list[AnswerError] = Field(default_factory=list)
    error_types: ErrorTypes = Field(default_factory=ErrorTypes)
    auto_fixable: bool = False
    score: int


class IntentMatch(Stored):
    method: Literal["rule", "llm", "human"] = "rule"
    component_type_match: bool | None = None
    property_match: float | None = None
    structure_match: float | None = None
    confidence: float = 1
    score: int | None
    reason: str = ""


class Quality(Stored):
    completeness: float
    reasonableness: float
    consistency: float
    score: int
    issues: list[str] = Field(default_factory=list)


class AutoEval(Stored):
    correctness: Correctness | None = None
    intent_match: IntentMatch | None = None
    quality: Quality | None = None

    def scores(self) -> dict[str, int | None]:
        """By metric name."""
        return {
            "correctness": self.correctness.score if self.correctness else None,
            "intentMatch": self.intent_match.score if self.intent_match else None,
            "quality": self.quality.score if self.quality else None,
        }


class CommandResult(Stored):
    """The outcome of a command criterion."""

    success: bool
    output: str
    reason: str
    exit_code: int
    """-1 after a timeout."""
    suggestions: list[str]


class AssertionResult(Stored):
    type: str
    passed: bool
    reason: str
    score: float | None = None
    """From 0 to 1."""
    metric: str | None = None
    command: CommandResult | None = None


class JudgeCall(Stored):
    """A call that scored an answer: to the judge, or for embeddings."""

    purpose: str
    reply: str
    tokens: int | None = None
    cost: float | None = None
    duration: int
    recording_id: str
    replayed: bool


class SampleError(Stored):
    """Why there is no measurement."""

    message: str
    retryable: bool = False
    stops_run: bool = False


class Context(Stored):
    conversation_id: str | None = None
    user_id: str | None = None
    session_id: str | None = None


class Record(Stored):
    id: str = Field(default_factory=lambda: str(uuid.uuid4()))
    timestamp: int = Field(default_factory=now)
    prompt: str | None
    vars: dict[str, Any] = Field(default_factory=dict)
    current_config: Any = None
    context: Context = Field(default_factory=Context)
    generated_config: Any = None
    self_correction: SelfCorrection = Field(default_factory=SelfCorrection)
    auto_eval: AutoEval = Field(default_factory=AutoEval)
    assertions: list[AssertionResult] = Field(default_factory=list)
    judge_calls: list[JudgeCall] = Field(default_factory=list)
    answered_label: str | None = None
    passed: bool | None = None
    """Null when the sample errored."""
    failures: list[str] = Field(default_factory=list)
    error: SampleError | None = None
