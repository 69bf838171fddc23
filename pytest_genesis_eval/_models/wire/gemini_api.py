"""Gemini's `generateContent`."""

from collections.abc import Iterator
from typing import Any

from ..call import Finish, Reply
from .responses import token_count

Json = dict[str, Any]

_FINISH: dict[str, Finish] = {"STOP": "stop", "MAX_TOKENS": "length"}


def is_request(path: str, body: Json) -> bool:
    """Says whether this is a call of the API."""
    return path.endswith((":generateContent", ":streamGenerateContent")) and "contents" in body


def read(parts: list[Json]) -> Reply:
    """Reads the first candidate. A whole response is read as a stream of one piece."""
    text = ""
    calls = []
    usage: Json = {}
    reason = None
    for part in parts:
        usage = part.get("usageMetadata") or usage
        reason = part.get("promptFeedback", {}).get("blockReason") or reason
        for candidate in part.get("candidates", [])[:1]:
            reason = candidate.get("finishReason") or reason
            for piece in candidate.get("content", {}).get("parts", []):
                call = piece.get("functionCall")
                if call:
                    calls.append({**call, "arguments": call.get("args")})
                elif not piece.get("thought"):
                    text += piece.get("text", "")
    if reason is None:
        raise ValueError("it ends before the answer does")
    written = [token_count(usage, key) for key in ("candidatesTokenCount", "thoughtsTokenCount")]
    return Reply(
        text,
        input_tokens=token_count(usage, "promptTokenCount"),
        cached_input_tokens=token_count(usage, "cachedContentTokenCount"),
        output_tokens=sum(count or 0 for count in written) if usage else None,
        total_tokens=token_count(usage, "totalTokenCount"),
        finish=_FINISH.get(reason, "refusal"),
        tool_calls=calls,
    )


def tool_results(body: Json) -> Iterator[tuple[str, Any]]:
    """Yields each `functionResponse`, which may have no id."""
    for content in body["contents"]:
        for part in content.get("parts", []):
            result = part.get("functionResponse") or part.get("function_response")
            if result:
                yield result.get("id") or result["name"], result.get("response")
