"""HTTP for every provider: one client, and faults sorted by what cures them."""

import json
from abc import abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field

from ..._util.errors import NoMeasurement
from ..conditions import Conditions
from ..faults import FaultKind, Rejected, TransientFault
from ..provider import Provider
from ..settings import WithRecordingId
from .client import as_own_request, new_client, proxy_note, server_name
from .environment import expanded, header_conditions, hide_keys_in, key_variables, read_key
from .responses import error_of, excerpt, may_pass_later, read_body, retry_after

if TYPE_CHECKING:
    import httpx2


def _check_url(url: str) -> str:
    if not url.startswith(("http://", "https://", "${")):
        raise ValueError("must start with http:// or https://")
    return url


Url = Annotated[str, AfterValidator(_check_url)]


class HttpSettings(WithRecordingId):
    """The keys of every provider that is reached over HTTP."""

    headers: dict[str, str] = Field(
        default={},
        description="These headers are added to each request. `${NAME}` in a value is replaced by "
        "that environment variable.",
    )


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

    async def conditions(self) -> Conditions:
        """Also the values of the headers' variables, other than keys."""
        variables = header_conditions(self.settings.headers, self.settings.key_variables)
        return {**await super().conditions(), **variables}

    def own_headers(self) -> dict[str, str]:
        """The headers that the service needs, which those in the settings may replace."""
        return {}

    def key(self, variable: str, *, required: bool) -> str | None:
        """The key in this variable of the environment."""
        self._key_variable = variable
        return read_key(variable, required=required)

    async def open(self) -> None:
        """Reads the keys, and makes the client that all calls share."""
        variables = key_variables(self.written_url)
        for header, value in self.settings.headers.items():
            variables += key_variables(value, header)
        for variable in variables:
            self.key(variable, required=True)
        with suppress(ValueError):  # The first request says what is wrong with such a URL.
            hide_keys_in(self.base_url)

        headers = self.own_headers()
        for header, value in self.settings.headers.items():
            headers[header.lower()] = expanded(value)
        self._client = new_client(headers)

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
        message = f"{server_name(self.base_url)} answered {status}: {said}"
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
        from socksio import SOCKSError  # The client lets these through as they are.

        try:
            request = self._client.build_request(method, url, json=body)
            with as_own_request():
                response = await self._client.send(request, stream=True)
            async with aclosing(response):
                if not response.is_success:
                    raise await self._fault_of(response)
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, SOCKSError) as error:
            cause = excerpt(error) or "no answer"
            message = f"Cannot reach {server_name(url)}{proxy_note(url)}: {cause}"
            raise TransientFault(message, "unreachable") from None
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, httpx2.LocalProtocolError) as error:
            cause = type(error).__name__
            message = f"Cannot send the request ({cause}). Check the URL and headers."
            raise NoMeasurement(message, stops_run=True) from None
        except httpx2.HTTPError as error:
            cause = excerpt(error) or type(error).__name__
            raise TransientFault(f"The connection to {server_name(url)} broke: {cause}") from None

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
        server = server_name(self.base_url)
        return Rejected(
            f"{server} did not answer as provider {self.settings.provider!r} does: "
            f"{excerpt(body) or '(nothing)'}\nCheck the URL."
        )
