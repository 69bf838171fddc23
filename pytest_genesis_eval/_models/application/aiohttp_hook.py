"""Catches aiohttp's requests. Google's SDK makes those whenever aiohttp is installed."""

from collections.abc import Callable
from typing import Any

from ..recording import HttpResponse
from .capture import Received, Rewritten
from .ownership import current_owner, owned_by
from .requests import ModelRequest


def _recognised(session: Any, method: str, url: Any, options: Any) -> ModelRequest | None:
    if method.upper() != "POST":
        return None
    content = options.get("data")
    if options.get("json") is not None:
        content = session.json_serialize(options["json"])
    headers = {**session.headers, **dict(options.get("headers") or {})}
    address = session._build_url(url).extend_query(options.get("params") or {})
    return ModelRequest.recognised(str(address), headers, content)


def session_request(request: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps `ClientSession._request`, which all of a session's methods call."""

    async def request_or_replay(session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
        owner = current_owner()
        if not owner or not (known := _recognised(session, method, str_or_url, options)):
            return await request(session, method, str_or_url, **options)

        from aiohttp import ClientResponse

        from .aiohttp_response import RecordedResponse, stream_of

        async def send(rewritten: Rewritten) -> Received:
            url, sent = str_or_url, options
            if rewritten:
                headers = {"content-type": "application/json"} | rewritten.headers_to_send
                url, sent = rewritten.url, options | {"json": None, "params": None}
                sent |= {"data": rewritten.content, "headers": headers}
            response = await request(session, method, url, **sent)
            is_real = type(response) is ClientResponse
            body = await response.read()
            response.content = stream_of(body)
            return Received(response.status, response.headers, body, is_real, response)

        with owned_by(None):
            answer = await owner.capture.answer(known, owner.carrier, send)
        if isinstance(answer, HttpResponse):
            return RecordedResponse(known.url, answer)
        return answer

    return request_or_replay
