"""These types hold what the checks find, in the form that a record keeps."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, model_validator

from .._util.formats import Numerous, Stored

FEEDBACK_KEYWORD = "assert"
"""The keyword of an error that is a failed assertion, which the model is asked to correct."""

_TYPE_OF_KEYWORD = {
    "type": "typeErrors",
    "required": "missingRequired",
    "enum": "enumMismatch",
    "const": "enumMismatch",
    "format": "formatError",
    "pattern": "formatError",
}
_OTHER_TYPE = "other"
_POINTS_PER_ERROR = 10
_MOST_FIXABLE_ERRORS = 3


class AnswerError(Stored):
    """This is one reason why an answer is not valid."""

    path: str
    """Where in the answer the error is, as a JSONPath."""
    keyword: str
    """The schema keyword that failed, or one of: json, empty, refusal, truncated, agent, assert."""
    message: str
    rule: str
    """The message without what was found, so that equal faults can be counted together."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in_missing_fields(cls, error: Any) -> Any:
        """Accept an error that is just a message, as in records that other programs wrote."""
        if isinstance(error, str):
            error = {"message": error}
        if not isinstance(error, dict) or "rule" in error:
            return error
        defaults = {"path": "$", "keyword": "other", "rule": error.get("message")}
        return defaults | error

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


class ErrorTypes(Numerous):
    """This counts validation errors by their type."""

    type_errors: int = 0
    missing_required: int = 0
    enum_mismatch: int = 0
    format_error: int = 0
    other: int = 0


class Correctness(Numerous):
    """This says whether an answer is valid, and scores out of 100 how close it is."""

    schema_valid: bool
    validation_errors: list[AnswerError] = Field(default_factory=list)
    error_types: ErrorTypes = Field(default_factory=ErrorTypes)
    auto_fixable: bool = False
    """Whether there are one to three errors, and none is of the type `other`."""
    score: int


class IntentMatch(Numerous):
    """This scores out of 100 how well an answer did what was asked."""

    method: Literal["rule", "llm", "human"] = "rule"
    component_type_match: bool | None = None
    property_match: float | None = None
    structure_match: float | None = None
    confidence: float = 1
    score: int | None
    reason: str = ""


class Quality(Stored):
    """This scores out of 100 how well made an answer is, by the preset's rules."""

    completeness: float
    reasonableness: float
    consistency: float
    score: int
    issues: list[str] = Field(default_factory=list)


class CommandResult(Stored):
    """This says how the command of a command criterion ended, and what it printed."""

    success: bool
    output: str
    reason: str
    exit_code: int
    """The command's exit code, or -1 after a timeout."""
    suggestions: list[str]


class AssertionResult(Numerous):
    """This says whether one assertion held for an answer, and why."""

    type: str
    passed: bool
    reason: str
    score: float | None = None
    """The assertion's score from 0 to 1, if it gives one."""
    metric: str | None = None
    command: CommandResult | None = None
    turn: int | None = Field(default=None, exclude_if=lambda turn: turn is None)
    """The assertion belongs to this turn of a conversation, and not to the whole case."""
    error: str | None = Field(default=None, exclude_if=lambda error: error is None)
    """The check broke with this message, so it has no verdict."""
    skipped: bool = Field(default=False, exclude_if=lambda skipped: not skipped)
    """The check was not run, since an earlier command failed or another check broke."""


class JudgeCall(Stored):
    """This is a call that was made to score an answer: to the judge, or for embeddings."""

    purpose: str
    reply: str
    tokens: int | None = None
    cost: float | None = None
    duration: int
    recording_id: str
    replayed: bool


@dataclass(frozen=True)
class Verdict:
    """The outcome of one check."""

    passed: bool
    reason: str = ""
    score: float | None = None
    """From 0 to 1, for a named `metric`. Default: 1 if it passed, otherwise 0."""


def count_error_types(errors: Iterable[AnswerError]) -> Counter[str]:
    """Count errors by type, under the names that `ErrorTypes` has in JSON."""
    return Counter(_TYPE_OF_KEYWORD.get(error.keyword, _OTHER_TYPE) for error in errors)


def score_correctness(errors: list[AnswerError], *, has_json: bool) -> Correctness:
    """Score an answer out of 100 by its validation errors. An answer without JSON scores 0."""
    score = 0
    if has_json:
        score = max(0, 100 - _POINTS_PER_ERROR * len(errors))
    counts = count_error_types(errors)
    has_few_errors = 1 <= len(errors) <= _MOST_FIXABLE_ERRORS
    return Correctness(
        schema_valid=not errors,
        validation_errors=errors,
        error_types=ErrorTypes.model_validate(counts),
        auto_fixable=has_few_errors and counts[_OTHER_TYPE] == 0,
        score=score,
    )
