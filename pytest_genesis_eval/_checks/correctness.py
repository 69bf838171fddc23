"""The correctness score."""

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


def count_error_types(errors: Iterable[AnswerError]) -> Counter[str]:
    return Counter(_TYPE_OF_KEYWORD.get(error.keyword, "other") for error in errors)


def score_correctness(errors: list[AnswerError], *, has_json: bool) -> Correctness:
    types = count_error_types(errors)
    return Correctness(
        schema_valid=not errors,
        validation_errors=errors,
        error_types=ErrorTypes.model_validate(types),
        auto_fixable=1 <= len(errors) <= 3 and not types["other"],
        score=max(0, 100 - 10 * len(errors)) if has_json else 0,
    )
