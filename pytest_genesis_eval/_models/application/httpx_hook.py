"""Catches the requests of httpx and of httpx2, which have the same interface."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from ..recording import HttpResponse
from .exchange import Exchange, Received
from .ownership import current_owner, owned_by
from .requests import ModelRequest


def _exchange_for(library: Any, request: Any) -> Exchange | None:
    owner = current_owner()
    if owner is None or request.method != "POST":
        return None
    try:
        content = request.content
    except library.RequestNotRead:  # It is an upload.
        return None
    known = ModelRequest.recognised(str(request.url), request.headers, content)
    return owner.capture.begin(known, owner.carrier) if known else None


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
        exchange = _exchange_for(library, request)
        if exchange is None:
            return send(client, request, **options)
        if exchange.response is None:
            with exchange.live(), owned_by(None):
                exchange.wait_for_turn()
                response = send(client, request, **options | {"stream": False})
                exchange.receive(_received(response))
        return _response(library, request, exchange.response) if exchange.response else response

    return send_or_replay


def async_send(library: Any, send: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps `AsyncClient.send`."""

    async def send_or_replay(client: Any, request: Any, **options: Any) -> Any:
        exchange = _exchange_for(library, request)
        if exchange is None:
            return await send(client, request, **options)
        if exchange.response is None:
            with exchange.live(), owned_by(None):
                await exchange.await_turn()
                response = await send(client, request, **options | {"stream": False})
                exchange.receive(_received(response))
        return _response(library, request, exchange.response) if exchange.response else response

    return send_or_replay
