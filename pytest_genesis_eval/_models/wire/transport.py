"""HTTP for every provider: one client, a size limit, and faults sorted by what cures them."""

import json
import os
import re
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import urlsplit

from ..._util.errors import NoMeasurement
from ..._util.jsondata import shorten
from ..._util.secrets import looks_secret, read_secret, redact
from ..provider import MAX_REPLY_BYTES, Provider, Rejected, TransientFault, oversized_reply

if TYPE_CHECKING:
    import httpx2

_CONNECT_SECONDS = 10
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_AUTH_HEADER = re.compile("auth|key|token|secret|cookie|signature", re.IGNORECASE)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def expanded(text: str) -> str:
    """With each `${NAME}` read from the environment, where it is set."""
    return _VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]).strip(), text)


def address(url: str) -> str:
    """The server's name for a message. The rest of a URL may hold a key."""
    parts = urlsplit(url)
    return redact(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}")


def excerpt(text: object) -> str:
    # Redacted first: a key that is cut in two would no longer be recognised.
    return shorten(" ".join(redact(str(text)).split()), 300)


def count(usage: Any, key: str) -> int | None:
    value = usage.get(key) if isinstance(usage, dict) else None
    return value if type(value) is int else None


def _retry_after(headers: "httpx2.Headers") -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


def error_of(body: Any) -> dict[str, Any]:
    """The error object in any of the shapes that services use."""
    error = body.get("error", body) if isinstance(body, dict) else body
    return error if isinstance(error, dict) else {"message": error}


class HttpProvider(Provider):
    default_url: ClassVar[str] = ""
    default_key: ClassVar[str] = ""
    key_variable: str | None = None

    @property
    def base_url(self) -> str:
        return expanded(self.settings.base_url or self.default_url).rstrip("/")

    def endpoint(self, path: str) -> str:
        base = urlsplit(self.base_url)  # which may have a query, as Azure's does
        return base._replace(path=base.path.rstrip("/") + path).geturl()

    def identity(self) -> dict[str, Any] | None:
        url = self.settings.recording_id or self.base_url
        return {"url": url, "headers": self.settings.headers}

    @property
    def priced_at(self) -> str | None:
        return self.base_url

    def api_key(self) -> str | None:
        # A provider's key goes to another server only when the suite says so.
        variable = self.settings.api_key_env or self.default_key * (
            self.base_url == self.default_url
        )
        remote = urlsplit(self.base_url).hostname not in _LOOPBACK
        return self.key(variable, required=remote) if variable else None

    def own_headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if (key := self.api_key()) else {}

    def key(self, variable: str, *, required: bool) -> str | None:
        self.key_variable = variable
        key = read_secret(variable)
        if key is None and required:
            raise NoMeasurement(
                f"A reply is not recorded, and {variable} is not set. Set it, or name another "
                "variable in the suite's settings.",
                stops_run=True,
            )
        if key and not (key.isascii() and key.isprintable()):
            message = f"{variable} holds characters that no key has. Copy the key again."
            raise NoMeasurement(message, stops_run=True)
        return key

    async def open(self) -> None:
        import httpx2

        settings = self.settings
        for place, text in {
            "": settings.url or settings.base_url or "",
            **settings.headers,
        }.items():
            for variable in _VARIABLE.findall(text):
                # An ordinary value, such as `production`, must not vanish from answers.
                is_long = len(os.environ.get(variable, "")) >= 16
                is_key = is_long or looks_secret(variable) or _AUTH_HEADER.search(place)
                if is_key or not os.environ.get(variable, "").strip():
                    self.key(variable, required=True)
        headers = {name.lower(): expanded(value) for name, value in settings.headers.items()}
        self._client = httpx2.AsyncClient(
            headers={k.encode(): v.encode() for k, v in (self.own_headers() | headers).items()},
            # run.concurrency and model.timeout are the limits that count.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        )

    async def close(self) -> None:
        await self._client.aclose()

    def lasting_fault(self, status: int, error: dict[str, Any]) -> str | None:
        """The remedy, if this error would meet every call however long we wait."""
        if status in (401, 403):
            return f"Check the key in {self.key_variable or 'the variable of model.api_key_env'}."
        if status == 402:
            return "The account has no credit. Add some, then run again."
        if status in (404, 405) or 300 <= status < 400:
            return "Check the model's name and the URL."
        return None

    def fault(self, status: int, body: Any, headers: "httpx2.Headers | None" = None) -> Exception:
        error = error_of(body)
        message = (
            f"{address(self.base_url)} answered {status}: {excerpt(error.get('message') or body)}"
        )
        if remedy := self.lasting_fault(status, error):
            return NoMeasurement(f"{message}\n{remedy}", stops_run=True)
        hint = headers.get("x-should-retry") if headers else None
        if hint == "true" or (hint != "false" and (status in (408, 409, 429) or status >= 500)):
            wait = _retry_after(headers) if headers else None
            return TransientFault(message, "throttled" if status == 429 else "other", wait)
        return Rejected(f"{message}\nCheck the case's input, model.name and model.params.")

    @asynccontextmanager
    async def exchange(
        self, method: str, url: str, body: Any = None
    ) -> AsyncIterator["httpx2.Response"]:
        """A successful response, not yet read."""
        import httpx2

        try:
            async with self._client.stream(method, url, json=body) as response:
                if not response.is_success:
                    text = await read_body(response)
                    try:
                        error = json.loads(text)
                    except ValueError:
                        error = text
                    raise self.fault(response.status_code, error, response.headers)
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            cause = excerpt(error) or "no answer"
            raise TransientFault(f"Cannot reach {address(url)}: {cause}", "unreachable") from None
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, httpx2.LocalProtocolError) as error:
            message = (
                f"Cannot send the request ({type(error).__name__}). Check the URL and headers."
            )
            raise NoMeasurement(message, stops_run=True) from None
        except httpx2.HTTPError as error:
            cause = excerpt(error) or type(error).__name__
            raise TransientFault(f"The connection to {address(url)} broke: {cause}") from None

    async def request_json(self, method: str, url: str, body: Any = None) -> Any:
        async with self.exchange(method, url, body) as response:
            text = await read_body(response)
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise self.unexpected(text) from None

    @contextmanager
    def reading(self, answer: object) -> Iterator[None]:
        """Inside this, an answer of another shape is a message and not a traceback."""
        try:
            yield
        except (LookupError, TypeError, AttributeError, ValueError):
            raise self.unexpected(answer) from None

    def unexpected(self, body: object) -> NoMeasurement:
        return Rejected(
            f"{address(self.base_url)} did not answer as provider {self.settings.provider!r} does: "
            f"{excerpt(body) or '(nothing)'}\nCheck the URL."
        )


async def read_body(response: "httpx2.Response") -> str:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise oversized_reply()
    return body.decode(response.encoding or "utf-8", errors="replace")


async def read_events(response: "httpx2.Response") -> AsyncIterator[Any]:
    """The JSON of each server-sent event."""
    async for line in response.aiter_lines():
        # Events repeat and wrap the answer, so a stream may be some times the answer's size.
        if response.num_bytes_downloaded > 10 * MAX_REPLY_BYTES:
            raise oversized_reply()
        if line.startswith("data:"):
            yield json.loads(line[5:])
