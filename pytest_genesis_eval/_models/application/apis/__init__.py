"""The model APIs whose requests are recognised: a module each, with the same three names.

`is_request(path, body)` recognises a request, `read(parts)` makes a reply of the response's JSON
or of its streamed events, and `tool_results(body)` yields the results that a request sends.
"""

import json
from collections.abc import Iterator
from typing import Any, Protocol

from ...call import Reply
from ...wire import gemini_api as gemini
from . import anthropic, chat, embeddings, responses

Json = dict[str, Any]


class Api(Protocol):
    """Each module of this package has these functions."""

    def is_request(self, path: str, body: Json) -> bool:
        """Says whether a POST of this body to this path is a call of the API."""

    def read(self, parts: list[Json]) -> Reply:
        """Reads a whole response. One that is broken off or is an error raises an exception."""

    def tool_results(self, body: Json) -> Iterator[tuple[str, Any]]:
        """Yields each tool's result in a request, after the id or else the name of its call."""


APIS: tuple[Api, ...] = (chat, responses, anthropic, gemini, embeddings)


def parts_of(text: str) -> list[Json]:
    """Returns the one object of a response, or each of its server-sent events."""
    if text.lstrip().startswith(("{", "[")):
        data = json.loads(text)
        return data if isinstance(data, list) else [data]
    # Not `splitlines`, which also splits at characters that JSON text may hold.
    lines = (line.removesuffix("\r") for line in text.split("\n"))
    events = [line.removeprefix("data:").strip() for line in lines if line.startswith("data:")]
    return [json.loads(event) for event in events if event != "[DONE]"]
