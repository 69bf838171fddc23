"""Catches the requests of httpx and of httpx2, which have the same interface."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from ..recording import HttpResponse
from .capture import Received
from .ownership import current_owner, owned_by
from .requests import ModelRequest


def _recognised(library: Any, request: Any) -> ModelRequest | None:
    if request.method != "POST":
        return None
    try:
        return ModelRequest.recognised(str(request.url), request.headers, request.content)
    except library.RequestNotRead:  # It is an upload.
        return None


def _received(response: Any) -> Received:
    is_real = "network_stream" in response.extensions
    return Received(response.status_code, response.headers, response.content, is_real)


def _response(library: Any, request: Any, recorded: HttpResponse) -> Any:
    headers = {"content-type": recorded.content_type}
    response = library.Response(
        200, headers=headers, content=recorded.body.encode(), request=request
    )
    response.elapsed = timedelta()
    return response


def sync_send(library: Any, send: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps `Client.send`."""

    def send_or_replay(client: Any, request: Any, **options: Any) -> Any:
        owner = current_owner()
        if not owner or not (known := _recognised(library, request)):
            return send(client, request, **options)
        capture = owner.capture
        exchange = capture.begin(known, owner.carrier)
        if exchange.response is None:
            with capture.sending(exchange), owned_by(None):
                capture.wait_blocking(exchange)
                response = send(client, request, **options | {"stream": False})
                capture.receive(exchange, _received(response))
        return _response(library, request, exchange.response) if exchange.response else response

    return send_or_replay


def async_send(library: Any, send: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps `AsyncClient.send`."""

    async def send_or_replay(client: Any, request: Any, **options: Any) -> Any:
        owner = current_owner()
        if not owner or not (known := _recognised(library, request)):
            return await send(client, request, **options)
        capture = owner.capture
        exchange = capture.begin(known, owner.carrier)
        if exchange.response is None:
            with capture.sending(exchange), owned_by(None):
                await capture.wait(exchange)
                response = await send(client, request, **options | {"stream": False})
                capture.receive(exchange, _received(response))
        return _response(library, request, exchange.response) if exchange.response else response

    return send_or_replay
