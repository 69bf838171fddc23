"""The guard decides who may ask the server, and how much they may send."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .._util.errors import InputError
from .._util.hosts import is_loopback
from .._util.jsondata import parse

MAX_BODY_BYTES = 5 * 1024 * 1024
_PREFIXES_THAT_NEED_A_TOKEN = ("/api", "/openapi")
_EDITOR_PATHS = ("/api/ai/generate", "/api/eval/user-action", "/api/eval/events")
_USUAL_PORTS = {"http": 80, "https": 443}
_SECURITY_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-frame-options", b"DENY"),
]


@dataclass(frozen=True)
class Tokens:
    """Callers must send one of these tokens, unless the server has no full one."""

    full: str | None = None
    """This token opens every route."""
    editor: str | None = None
    """This token may only generate and report actions."""


def read_origin(written: str) -> str:
    """Gives a value of `--allow-origin` as a browser sends it, if it is one origin."""
    problem = InputError(
        f"--allow-origin: {written!r} is not one origin. "
        "Give the editor's scheme, host and port, as in http://localhost:5173."
    )
    try:
        url = urlsplit(written)
        port = url.port
        host = (url.hostname or "").encode("idna").decode()
    except ValueError:
        raise problem from None

    has_more = url.path not in ("", "/") or url.query or url.fragment or "@" in url.netloc
    if url.scheme not in _USUAL_PORTS or not host or "*" in host or "," in host or has_more:
        raise problem

    if ":" in host:
        host = f"[{host}]"
    if port is None or port == _USUAL_PORTS[url.scheme]:
        return f"{url.scheme}://{host}"
    return f"{url.scheme}://{host}:{port}"


class _Refused(Exception):
    """A request is turned away with this status, before it reaches a route."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Guard:
    """This middleware checks each request's host, origin, token and body, in that order."""

    def __init__(self, app: ASGIApp, tokens: Tokens, editor_origins: Sequence[str] = ()) -> None:
        self._app = app
        self._tokens = tokens
        self._editor_origins = editor_origins
        # It answers a browser's preflight, which has no token, and lets the page read refusals too.
        self._check_and_share = CORSMiddleware(
            self._check,
            allow_origins=editor_origins,
            allow_methods=["POST"],
            allow_headers=["*"],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuses a request, or passes it on and adds the security headers to its response."""
        if scope["type"] != "http":
            await self._app(scope, receive, send)
        elif self._is_from_editor(scope):
            await self._check_and_share(scope, receive, send)
        else:
            await self._check(scope, receive, send)

    def _is_from_editor(self, scope: Scope) -> bool:
        """Says whether a page of an allowed origin is calling one of the editor's routes."""
        origin = Headers(scope=scope).get("origin")
        return scope["path"] in _EDITOR_PATHS and origin in self._editor_origins

    async def _check(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        try:
            self._check_host(headers)
            if not self._is_from_editor(scope):
                _check_origin(headers)
            self._check_token(scope["path"], headers)
            body = await _read_body(receive)
            _check_json(body)
        except _Refused as refusal:
            response = JSONResponse({"error": str(refusal)}, status_code=refusal.status)
            await response(scope, receive, send)
            return

        await self._app(scope, _with_body_unread(receive, body), _with_security_headers(send))

    def _check_host(self, headers: Headers) -> None:
        # A page elsewhere can point its own name at loopback; a token would stop it as well.
        if self._tokens.full:
            return
        if not is_loopback(_host_name(headers)):
            raise _Refused(403, "The Host is not loopback. Start the server with GENESIS_TOKEN.")

    def _check_token(self, path: str, headers: Headers) -> None:
        if not self._tokens.full or not path.startswith(_PREFIXES_THAT_NEED_A_TOKEN):
            return
        _scheme, _, credentials = headers.get("authorization", "").partition(" ")
        given = credentials.strip()
        if _is_token(given, self._tokens.editor):
            if path not in _EDITOR_PATHS:
                raise _Refused(403, "The editor's token may only generate and report actions.")
        elif not _is_token(given, self._tokens.full):
            raise _Refused(401, "Send the token, as Authorization: Bearer TOKEN.")


def _host_name(headers: Headers) -> str | None:
    """Gives the Host header without its port, or None if it cannot be read."""
    host = headers.get("host", "")
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _check_origin(headers: Headers) -> None:
    origin = headers.get("origin")
    if origin is None:
        return
    _scheme, _, origin_host = origin.partition("://")
    if origin_host != headers.get("host", ""):
        raise _Refused(
            403,
            "The Origin is another site. Call from your back end; "
            "or, for the editor's routes, name it in `serve --allow-origin`.",
        )


def _is_token(given: str, token: str | None) -> bool:
    return token is not None and hmac.compare_digest(given.encode(), token.encode())


async def _read_body(receive: Receive) -> bytes:
    """Reads a request's whole body, and refuses it as soon as it is over the limit."""
    body = bytearray()
    while True:
        message = await receive()
        body += message.get("body", b"")
        if len(body) > MAX_BODY_BYTES:
            raise _Refused(413, "The body is over the limit of 5 MB.")
        if not message.get("more_body", False):
            return bytes(body)


def _check_json(body: bytes) -> None:
    """Refuses a body that our own parser, which is stricter than FastAPI's, does not take."""
    try:
        text = body.decode("utf-8-sig")
        if text:
            parse(text)
    except ValueError as error:
        raise _Refused(400, f"The body is not JSON that we take: {error}.") from None


def _with_body_unread(receive: Receive, body: bytes) -> Receive:
    """Wraps `receive` so that it first gives the body, which the guard has already taken."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        if unread:
            return unread.pop()
        return await receive()

    return receive_again


def _with_security_headers(send: Send) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
        await send(message)

    return send_with_headers
