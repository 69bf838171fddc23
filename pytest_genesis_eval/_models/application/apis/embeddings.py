"""Embeddings, in OpenAI's form and in Gemini's."""

from collections.abc import Iterator
from typing import Any

from ...call import Reply
from ...recording import EMBEDDINGS_REPLY
from ...wire.responses import token_count

Json = dict[str, Any]


def is_request(path: str, body: Json) -> bool:
    """Says whether this is a call of either API."""
    if path.endswith("/embeddings"):
        return "input" in body
    return path.endswith((":embedContent", ":batchEmbedContents"))


def read(parts: list[Json]) -> Reply:
    """Reads only the usage."""
    [response] = parts
    if response.keys().isdisjoint({"data", "embedding", "embeddings"}):
        raise ValueError("it holds no vector")
    tokens = token_count(response.get("usage"), "prompt_tokens")
    return Reply(EMBEDDINGS_REPLY, input_tokens=tokens, output_tokens=None if tokens is None else 0)


def tool_results(body: Json) -> Iterator[tuple[str, Any]]:
    """Yields nothing, since there are no tools here."""
    yield from ()
