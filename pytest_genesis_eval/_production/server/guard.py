"""Who may ask, and how much they may send."""

import hmac
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..._util.jsondata import parse

MAX_BODY_BYTES = 5 * 1024 * 1024
_EDITOR_PATHS = ("/api/ai/generate", "/api/eval/user-action", "/api/eval/events")
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-frame-options", b"DENY"),
]


@dataclass(frozen=True)
class Tokens:
    full: str | None = None
    editor: str | None = None


class _Refused(Exception):
    """Its arguments are the status and the reason."""


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ip_address(host or "").is_loopback
    return False


def _is_token(given: str, token: str | None) -> bool:
    return token is not None and hmac.compare_digest(given.encode(), token.encode())


async def _read_body(receive: Receive) -> bytes:
    body, more = bytearray(), True
    while more:
        message = await receive()
        body += message.get("body", b"")
        more = message.get("more_body", False)
        if len(body) > MAX_BODY_BYTES:
            raise _Refused(413, "The body is over the limit of 5 MB.")
    try:
        parse(body.decode("utf-8-sig") or "{}")
    except ValueError as error:
        raise _Refused(400, f"The body is not JSON that we take: {error}.") from None
    return bytes(body)


class Guard:
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens

    def _check(self, path: str, headers: Headers) -> None:
        host, origin, tokens = headers.get("host", ""), headers.get("origin"), self._tokens
        name = None
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname
        # A page elsewhere can point its own name at loopback; a token would stop it as well.
        if not (tokens.full or is_loopback(name)):
            raise _Refused(403, "The Host is not loopback. Start the server with GENESIS_TOKEN.")
        if origin is not None and origin.partition("://")[2] != host:
            raise _Refused(403, "The Origin is another site. Call from your back end.")
        if tokens.full and path.startswith(("/api", "/openapi")):
            given = headers.get("authorization", "").partition(" ")[2].strip()
            if _is_token(given, tokens.editor) and path not in _EDITOR_PATHS:
                raise _Refused(403, "The editor's token may only generate and report actions.")
            if not (_is_token(given, tokens.full) or _is_token(given, tokens.editor)):
                raise _Refused(401, "Send the token, as Authorization: Bearer TOKEN.")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            self._check(scope["path"], Headers(scope=scope))
            unread = [{"type": "http.request", "body": await _read_body(receive)}]
        except _Refused as refusal:
            status, reason = refusal.args
            return await JSONResponse({"error": reason}, status)(scope, receive, send)

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        return await self._app(scope, receive_again, send_with_headers)
