"""What the checks find, in the form that a record keeps."""

from typing import Any, Literal

from pydantic import Field, model_validator

from .._util.formats import Stored

FEEDBACK_KEYWORD = "assert"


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
