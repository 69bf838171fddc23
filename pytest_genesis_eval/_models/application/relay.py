"""Catches the requests of a program in any language: a server on loopback that its SDKs ask."""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

import h11

from ..._util.errors import NoMeasurement
from ..._util.jsondata import dump
from ..._util.processes import words_of
from ..call import TransientFault
from ..recording import HttpResponse
from ..wire.responses import excerpt
from .capture import Capture, Received, Refused, Rewritten
from .ownership import owned_by
from .programs import CommandLine
from .requests import ModelRequest, keys_in
from .upstreams import Upstreams

if TYPE_CHECKING:
    from ..wire.client import Client

_TARGET = re.compile(r"/(?P<token>[\w-]+)/(?P<variable>\w+)(?P<path>/[^#]*)")
_STEP_UP = re.compile(r"[/\\]\.\.([/\\;]|$)")
_HEADER_OF_ONE_HOP = re.compile(
    "host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|proxy-.*"
    "|content-length|accept-encoding"
)
# The body has been decoded. A program that followed a redirect would take its key along, unseen.
_HEADERS_NOT_PASSED_BACK = ("content-encoding", "location")
_READ_BYTES = 2**16


class _Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


@dataclass(eq=False)
class Visit:
    """One run of a program for a sample, as the relay knows it."""

    capture: Capture
    on_refusal: Callable[[], None] = lambda: None
    fault: NoMeasurement | None = None
    """It is no measurement, for a reason that its capture does not know."""
    requests: list["asyncio.Task[_Response]"] = field(default_factory=list)

    async def answer(
        self, request: ModelRequest, send: Callable[[Rewritten], Awaitable[Received]]
    ) -> _Response:
        """Gives a request its recorded or live response, or else one that says why it has none."""
        try:
            answer = await self.capture.answer(request, None, send)
        except Refused as refusal:
            self.on_refusal()
            return _failure(refusal)
        except Exception as error:
            if not self.capture.error:  # The program may hide it, and answer all the same.
                self.fault = NoMeasurement(f"The relay failed: {excerpt(repr(error))}")
            return _failure(error)
        if isinstance(answer, HttpResponse):
            return _Response(answer.status, answer.all_headers, answer.content)
        return _Response(*answer)

    async def settle(self, quiet_seconds: float = 0) -> None:
        """Waits for requests that the program did not wait for, which a replay will meet again."""
        count = None
        while count != len(self.requests):
            count = len(self.requests)
            await asyncio.gather(*self.requests)
            await asyncio.sleep(quiet_seconds)


Whose = Callable[[Mapping[str, str]], Visit]
"""Says by its headers whose a model's request is, or raises NoMeasurement."""


class Relay:
    """Passes programs' requests on, by the road of captured calls."""

    def __init__(self, command: CommandLine, folders: tuple[Path, Path]) -> None:
        self._upstreams = Upstreams(words_of(command), folders)
        self._places: asyncio.Semaphore | None = None

    @cached_property
    def _client(self) -> "Client":
        from ..wire.client import Client

        return Client()

    async def close(self) -> None:
        """Closes the connections to the services, of which a replay has none."""
        if client := vars(self).pop("_client", None):
            await client.close()

    @asynccontextmanager
    async def visit(self, capture: Capture) -> AsyncIterator[Visit]:
        """Admits `run.concurrency` runs at once. Each stays queued until its caller begins it."""
        self._places = self._places or asyncio.Semaphore(
            capture.live.throttle.allowance.concurrency
        )
        visit = Visit(capture)
        capture.is_queued = True
        async with self._places:
            try:
                yield visit
            except NoMeasurement as error:
                raise visit.fault or error from None
            finally:
                for request in visit.requests:
                    request.cancel()
        if visit.fault:
            raise visit.fault

    @asynccontextmanager
    async def listening(self, whose: Whose) -> AsyncIterator[dict[str, str]]:
        """Listens at a new address, and gives the environment that leads a program there."""
        token = secrets.token_urlsafe(24)
        connections: set[asyncio.Task[None]] = set()

        def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with owned_by(None):  # Or the hooks would catch what we pass on.
                task = asyncio.create_task(self._serve(token, whose, reader, writer))
            connections.add(task)
            task.add_done_callback(connections.discard)
            task.add_done_callback(lambda _: writer.close())

        server = await asyncio.start_server(connect, "127.0.0.1", 0)
        try:
            port = server.sockets[0].getsockname()[1]
            yield self._upstreams.environment(f"http://127.0.0.1:{port}/{token}")
        finally:
            server.close()
            for task in connections:
                task.cancel()

    async def _serve(
        self, token: str, whose: Whose, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        """Answers the requests of one connection."""
        connection = h11.Connection(h11.SERVER)

        async def next_event() -> object:
            while (event := connection.next_event()) is h11.NEED_DATA:
                if connection.they_are_waiting_for_100_continue:
                    write(h11.InformationalResponse(status_code=100, headers=[]))
                connection.receive_data(await reader.read(_READ_BYTES))
            return event

        def write(*events: h11.Event) -> None:
            writer.write(b"".join(connection.send(event) or b"" for event in events))

        with suppress(h11.ProtocolError, OSError):
            while isinstance(head := await next_event(), h11.Request):
                target = _TARGET.fullmatch(head.target.decode())
                is_ours = target and secrets.compare_digest(target["token"], token)
                body = bytearray()
                while isinstance(piece := await next_event(), h11.Data):
                    body += piece.data if is_ours else b""
                response = _error(404, "The relay has no such address.")
                if target and is_ours:
                    response = await self._respond(whose, target, head, bytes(body))
                content = b"" if head.method == b"HEAD" else response.body
                write(_head_of(response), h11.Data(content), h11.EndOfMessage())
                connection.start_next_cycle()

    async def _respond(
        self, whose: Whose, target: re.Match[str], head: h11.Request, body: bytes
    ) -> _Response:
        variable, path = target["variable"], target["path"]
        url = self._upstreams.url(variable, path)
        if url is None or _STEP_UP.search(unquote(path.partition("?")[0])):
            return _error(404, "The relay passes requests on only to the models' services.")
        method, headers = head.method.decode(), _headers_of(head)

        async def send(rewritten: Rewritten = None) -> Received:
            self._upstreams.check_is_meant(variable, keys_in(url, headers))
            if rewritten:
                return await self._send(method, rewritten.url, headers, rewritten.content)
            return await self._send(method, url, headers, body)

        request = ModelRequest.recognised(url, headers, body) if method == "POST" else None
        try:
            if request is None:
                return _Response(*(await send()).original)
            visit = whose(headers)
        except Exception as error:
            return _failure(error)
        visit.requests.append(asyncio.create_task(visit.answer(request, send)))
        return await visit.requests[-1]

    async def _send(self, method: str, url: str, headers: dict[str, str], body: bytes) -> Received:
        try:
            async with self._client.exchange(method, url, body or None, headers) as got:
                response = _Response(got.status, _joined(got.raw_headers), await got.read())
        except TransientFault as fault:  # The program may try again, as it would without us.
            raise ConnectionError(str(fault)) from None
        return Received(*response, is_from_the_network=True, original=response)


def _joined(raw_headers: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in raw_headers:
        name, value = raw_name.decode().lower(), raw_value.decode(errors="replace")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def _headers_of(head: h11.Request) -> dict[str, str]:
    """Leaves out what `fetch` adds in some runtimes, so that a recording fits under all."""
    headers = {}
    for name, value in _joined(head.headers).items():
        is_of_fetch = name.startswith("sec-fetch-") or (name, value) == ("accept-language", "*")
        if not (is_of_fetch or _HEADER_OF_ONE_HOP.fullmatch(name)):
            headers[name] = value
    return headers


def _head_of(response: _Response) -> h11.Response:
    headers = [
        (name.encode(), value.encode())
        for name, value in response.headers.items()
        if not (_HEADER_OF_ONE_HOP.fullmatch(name) or name in _HEADERS_NOT_PASSED_BACK)
    ]
    length = (b"content-length", b"%d" % len(response.body))
    return h11.Response(status_code=response.status, headers=[*headers, length])


def _failure(error: BaseException) -> _Response:
    """An SDK tries again after a 502, as it would if it had lost the connection itself."""
    if isinstance(error, Refused | NoMeasurement):
        return _error(400, str(error))
    return _error(502, f"The relay's request failed: {type(error).__name__}")


def _error(status: int, message: str) -> _Response:
    body = {"type": "error", "error": {"type": "genesis_relay", "message": message}}
    return _Response(status, {"content-type": "application/json"}, dump(body).encode())
