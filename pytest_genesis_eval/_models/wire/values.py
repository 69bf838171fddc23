"""A request as named values, for services that keep the prompt themselves."""

from typing import Any

from ..request import Request


def correction_of(request: Request) -> str | None:
    """With the previous answer, which such a service may not remember."""
    if request.attempt == 1:
        return None
    previous, correction = (turn["content"] for turn in request.messages[-2:])
    return f"Your previous answer:\n{previous}\n\n{correction}"


def prompt_with_correction(request: Request) -> str | None:
    """For a service that has no other place for a correction."""
    return "\n\n".join(filter(None, (request.prompt, correction_of(request)))) or None


def history_of(request: Request) -> list[dict[str, Any]]:
    own_turns = 3 if request.attempt > 1 else 1
    has_own = bool(request.prompt) or request.current_config is not None
    return request.messages[: len(request.messages) - own_turns + (not has_own)]
