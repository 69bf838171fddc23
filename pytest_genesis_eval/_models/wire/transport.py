"""HTTP for every provider: one client, and faults sorted by what cures them."""

import json
from abc import abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from ..._util.errors import NoMeasurement
from ..._util.secrets import redact
from ..faults import FaultKind, Rejected, TransientFault
from ..provider import Provider
from ..settings import WithRecordingId
from .environment import expanded, key_variables, read_key
from .responses import error_of, excerpt, may_pass_later, read_body, retry_after

if TYPE_CHECKING:
    import httpx2

_CONNECT_SECONDS = 10


def _check_url(url: str) -> str:
    if not url.startswith(("http://", "https://", "${")):
        raise ValueError("must start with http:// or https://")
    return url


Url = Annotated[str, AfterValidator(_check_url)]


class HttpSettings(WithRecordingId):
    """The keys of every provider that is reached over HTTP."""

    headers: dict[str, str] = Field(
        default={}, description="More headers; `${NAME}` reads a variable."
    )


def _server_name(url: str) -> str:
    """The server's name for a message. The rest of a URL may hold a key."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return redact(f"{parts.scheme}://{host}")


def _is_worth_repeating(status: int, headers: "httpx2.Headers | None") -> bool:
    hint = headers.get("x-should-retry") if headers else None
    if hint in ("true", "false"):
        return hint == "true"
    return may_pass_later(status)


class HttpProvider(Provider):
    """A provider that sends JSON over HTTP."""

    settings: HttpSettings
    _key_variable: str | None = None
    """The variable from which a key was last read, to name when the key is refused."""

    @property
    @abstractmethod
    def written_url(self) -> str:
        """The server's address as the settings give it, with any `${NAME}` still in it."""

    @property
    def base_url(self) -> str:
        """The address that calls go to."""
        return expanded(self.written_url)

    @property
    def lacks_address(self) -> bool:
        """Whether the address, which is part of recording keys, names an unset variable."""
        return "${" in self.base_url and not self.settings.recording_id

    @property
    def priced_at(self) -> str | None:
        """A price list knows the service by its address."""
        return self.base_url

    def identity(self) -> dict[str, Any] | None:
        """The server and the headers, with their variables unread so that no key is in it."""
        url = self.settings.recording_id or self.base_url
        return {"url": url, "headers": self.settings.headers}

    def own_headers(self) -> dict[str, str]:
        """The headers that the service needs, which those in the settings may replace."""
        return {}

    def key(self, variable: str, *, required: bool) -> str | None:
        """The key in this variable of the environment."""
        self._key_variable = variable
        return read_key(variable, required=required)

    async def open(self) -> None:
        """Reads the keys, and makes the client that all calls share."""
        import httpx2

        variables = key_variables(self.written_url)
        for header, value in self.settings.headers.items():
            variables += key_variables(value, header)
        for variable in variables:
            self.key(variable, required=True)

        headers = self.own_headers()
        for header, value in self.settings.headers.items():
            headers[header.lower()] = expanded(value)
        self._client = httpx2.AsyncClient(
            headers={header.encode(): value.encode() for header, value in headers.items()},
            # run.concurrency and model.timeout are the limits that count.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        )

    async def close(self) -> None:
        """Closes the client's connections."""
        await self._client.aclose()

    def lasting_fault(self, status: int, error: dict[str, Any]) -> str | None:
        """The remedy, if this error would meet every call however long we wait."""
        if status in (401, 403):
            return f"Check the key in {self._key_variable or 'the variable of model.api_key_env'}."
        if status == 402:
            return "The account has no credit. Add some, then run again."
        if status in (404, 405) or 300 <= status < 400:
            return "Check the model's name and the URL."
        return None

    def fault(self, status: int, body: Any, headers: "httpx2.Headers | None" = None) -> Exception:
        """The exception for an error response: it stops the run, is repeated, or fails one case."""
        error = error_of(body)
        said = excerpt(error.get("message") or body)
        message = f"{_server_name(self.base_url)} answered {status}: {said}"
        remedy = self.lasting_fault(status, error)
        if remedy:
            return NoMeasurement(f"{message}\n{remedy}", stops_run=True)
        if _is_worth_repeating(status, headers):
            kind: FaultKind = "throttled" if status == 429 else "other"
            wait = retry_after(headers) if headers else None
            return TransientFault(message, kind, wait)
        return Rejected(f"{message}\nCheck the case's input, model.name and model.params.")

    async def _fault_of(self, response: "httpx2.Response") -> Exception:
        text = await read_body(response)
        try:
            body = json.loads(text)
        except ValueError:
            body = text
        return self.fault(response.status_code, body, response.headers)

    @asynccontextmanager
    async def exchange(
        self, method: str, url: str, body: Any = None
    ) -> AsyncIterator["httpx2.Response"]:
        """Sends a request, and gives its successful response before that is read."""
        import httpx2

        try:
            async with self._client.stream(method, url, json=body) as response:
                if not response.is_success:
                    raise await self._fault_of(response)
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            cause = excerpt(error) or "no answer"
            message = f"Cannot reach {_server_name(url)}: {cause}"
            raise TransientFault(message, "unreachable") from None
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, httpx2.LocalProtocolError) as error:
            cause = type(error).__name__
            message = f"Cannot send the request ({cause}). Check the URL and headers."
            raise NoMeasurement(message, stops_run=True) from None
        except httpx2.HTTPError as error:
            cause = excerpt(error) or type(error).__name__
            raise TransientFault(f"The connection to {_server_name(url)} broke: {cause}") from None

    async def request_json(self, method: str, url: str, body: Any = None) -> Any:
        """Sends a request, and gives the JSON of its successful response."""
        async with self.exchange(method, url, body) as response:
            text = await read_body(response)
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise self._unexpected(text) from None

    @contextmanager
    def reading(self, answer: object) -> Iterator[None]:
        """Inside this block, an answer of another shape gives a message and not a traceback."""
        try:
            yield
        except (LookupError, TypeError, AttributeError, ValueError):
            raise self._unexpected(answer) from None

    def _unexpected(self, body: object) -> NoMeasurement:
        server = _server_name(self.base_url)
        return Rejected(
            f"{server} did not answer as provider {self.settings.provider!r} does: "
            f"{excerpt(body) or '(nothing)'}\nCheck the URL."
        )
