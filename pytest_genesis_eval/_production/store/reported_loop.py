"""An application reports its own correction loop in part, and the rest is worked out here."""

from collections.abc import Mapping
from typing import Any

from ..._checks.results import Correctness, score_correctness
from ..._records.record import AttemptRecord, SelfCorrection


def whole_attempts(history: Any) -> Any:
    """Gives each attempt its number and its verdict in both places. Other data is left as it is."""
    if not isinstance(history, list | tuple):
        return history
    return [
        _whole_attempt(attempt, number) if isinstance(attempt, Mapping) else attempt
        for number, attempt in enumerate(history, 1)
    ]


def _whole_attempt(given: Mapping[str, Any], number: int) -> dict[str, Any]:
    attempt = {name: value for name, value in given.items() if value is not None}
    if "attempt_number" not in attempt:
        attempt.setdefault("attemptNumber", number)

    result = attempt.pop("validation_result", attempt.get("validationResult", {}))
    if isinstance(result, Mapping):
        result = dict(result)
        if "errors" in attempt:
            result.setdefault("errors", attempt["errors"])
        if "success" in attempt:
            result.setdefault("success", attempt["success"])
        if "errors" in result:
            result.setdefault("success", not result["errors"])
        if "success" in result:
            attempt.setdefault("success", result["success"])
    return attempt | {"validationResult": result}


def derive_totals(loop: SelfCorrection) -> None:
    """Sets from a loop's history each total that it was not given. Those then count as given."""
    if not loop.history:
        return
    for name, value in totals_of(loop).items():
        if name not in loop.model_fields_set or getattr(loop, name) is None:
            setattr(loop, name, value)


def totals_of(loop: SelfCorrection) -> dict[str, Any]:
    """Gives what a loop's history adds up to, by the names of the loop's fields."""
    history = loop.history
    return {
        "attempts": max((len(attempts) for attempts in loop.by_turn), default=0),
        "final_success": bool(history) and history[-1].success,
        "total_time": sum(attempt.duration for attempt in history),
        "total_tokens": _sum_if_known([attempt.tokens for attempt in history]),
        "total_cost": _sum_if_known([attempt.cost for attempt in history]),
    }


def correctness_of(attempt: AttemptRecord) -> Correctness:
    """Scores an attempt by the application's own verdict on it."""
    if attempt.success:
        return score_correctness([], has_json=True)
    errors = attempt.validation_result.errors
    if errors:
        return score_correctness(errors, has_json=attempt.generated_config is not None)
    return Correctness(schema_valid=False, score=0)


def _sum_if_known(amounts: list[Any]) -> Any:
    """Adds amounts up, unless one is unknown, since a part must not pass for the whole."""
    if not amounts or None in amounts:
        return None
    return sum(amounts)
