"""Catches the requests of lm15, DSPy's engine, which speaks HTTP over sockets of its own."""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from ..recording import HttpResponse
from .capture import Received, Rewritten
from .ownership import current_owner, owned_by
from .requests import ModelRequest

LM15_MODULES = ("dspy._vendor.lm15.transports", "lm15.transports")


def wrap_lm15(transports: Any) -> None:
    """Wraps the transports for good. Outside a sample, a wrapper only passes its call on."""
    stream = transports.StdlibTransport.stream
    stream_async = transports.StdlibAsyncTransport._do_stream

    def send_or_replay(transport: Any, request: Any) -> Any:
        owner = current_owner()
        if not owner or not (known := _recognised(request)):
            return stream(transport, request)

        def send(rewritten: Rewritten) -> Received:
            with stream(transport, _outgoing(request, rewritten)) as live:
                return _received(live, live.read())

        with owned_by(None):
            head, body = _parts(owner.capture.answer_blocking(known, owner.carrier, send))
        return transports.TransportResponse(**head, chunks=iter([body]), release=lambda _: None)

    async def send_or_replay_async(transport: Any, request: Any) -> Any:
        owner = current_owner()
        if not owner or not (known := _recognised(request)):
            return await stream_async(transport, request)

        async def send(rewritten: Rewritten) -> Received:
            async with await stream_async(transport, _outgoing(request, rewritten)) as live:
                return _received(live, await live.read())

        with owned_by(None):
            head, body = _parts(await owner.capture.answer(known, owner.carrier, send))
        return transports.AsyncTransportResponse(**head, chunks=_once(body), release=_nothing)

    transports.StdlibTransport.stream = send_or_replay
    transports.StdlibAsyncTransport._do_stream = send_or_replay_async


def _recognised(request: Any) -> ModelRequest | None:
    if request.method != "POST":
        return None
    return ModelRequest.recognised(request.url, dict(request.headers), request.body)


def _outgoing(own: Any, rewritten: Rewritten) -> Any:
    if rewritten is None:
        return own
    headers = list(rewritten.headers_to_send.items())
    return replace(own, url=rewritten.url, headers=headers, body=rewritten.content)


def _received(live: Any, body: bytes) -> Received:
    headers = {name.lower(): value for name, value in live.headers}
    return Received(live.status, headers, body, True, (live.status, live.headers, body))


def _parts(answer: Any) -> tuple[dict[str, Any], bytes]:
    """Returns the head and the body of a recorded response, or of a live one."""
    if isinstance(answer, HttpResponse):
        answer = answer.status, list(answer.all_headers.items()), answer.content
    status, headers, body = answer
    return {"status": status, "reason": "", "headers": headers, "http_version": "HTTP/1.1"}, body


async def _once(body: bytes) -> AsyncIterator[bytes]:
    yield body


async def _nothing(_: bool) -> None:
    """There is no connection to release."""
