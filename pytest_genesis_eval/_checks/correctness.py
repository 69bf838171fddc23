"""The correctness score says how close an answer is to being valid."""

from collections import Counter
from collections.abc import Iterable

from .results import AnswerError, Correctness, ErrorTypes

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
