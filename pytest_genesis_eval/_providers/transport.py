"""HTTP for every provider: one client, a size limit, and faults sorted by what cures them."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from .._base.errors import NoMeasurement
from .._base.jsondata import shorten
from .._base.secrets import read_secret, redact
from .contract import MAX_REPLY_BYTES, Provider, TransientFault, oversized_reply

if TYPE_CHECKING:
    import httpx2

_CONNECT_SECONDS = 10


def address(url: str) -> str:
    """The server's name for a message. The rest of a URL may hold a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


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
    """Subclasses set `url` and `headers` in `prepare`."""

    url: str
    headers: dict[str, str]
    key_variable: str | None = None

    def prepare(self) -> None:
        raise NotImplementedError

    def key(self, variable: str, *, required: bool) -> str | None:
        self.key_variable = variable
        key = read_secret(variable)
        if key is None and required:
            raise NoMeasurement(
                f"A reply is not recorded, and {variable} is not set. Set it, or name another "
                "variable in model.api_key_env.",
                stops_run=True,
            )
        if key and not (key.isascii() and key.isprintable()):
            message = f"{variable} holds characters that no key has. Copy the key again."
            raise NoMeasurement(message, stops_run=True)
        return key

    async def open(self) -> None:
        import httpx2

        self.prepare()
        self._client = httpx2.AsyncClient(
            headers=self.headers,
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
        message = f"{address(self.url)} answered {status}: {excerpt(error.get('message') or body)}"
        if remedy := self.lasting_fault(status, error):
            return NoMeasurement(f"{message}\n{remedy}", stops_run=True)
        hint = headers.get("x-should-retry") if headers else None
        if hint == "true" or (hint != "false" and (status in (408, 409, 429) or status >= 500)):
            wait = _retry_after(headers) if headers else None
            return TransientFault(message, "throttled" if status == 429 else "other", wait)
        return NoMeasurement(f"{message}\nCheck this case's input, and model.params.")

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

    def unexpected(self, body: object) -> NoMeasurement:
        return NoMeasurement(
            f"{address(self.url)} did not answer as provider {self.settings.provider!r} does: "
            f"{excerpt(body) or '(nothing)'}\nCheck the URL."
        )


async def read_body(response: "httpx2.Response") -> str:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise oversized_reply()
    return body.decode(response.encoding or "utf-8", errors="replace")
