"""What all providers over HTTP share: a service's address and key, and its faults."""

import json
from abc import abstractmethod
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from ..._util.errors import NoMeasurement
from ..._util.jsondata import dump
from ..call import FaultKind, Rejected, TransientFault
from ..input_hashes import UnkeyedInputs
from ..provider import Provider
from ..settings import WithKey, WithRecordingId
from .environment import (
    credentials_in,
    expanded,
    has_unset_variable,
    header_inputs,
    hide_keys_in,
    key_variables,
    newly_counted,
    read_key,
)
from .responses import error_of, excerpt, may_pass_later, read_body, retry_after, server_name

if TYPE_CHECKING:
    from aiohttp import ClientResponse

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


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

    def variables_with_keys(self) -> list[str]:
        """Also those in a header that carries a credential."""
        return super().variables_with_keys() + credentials_in(self.headers)


class HttpProvider(Provider):
    """A provider that sends JSON over HTTP."""

    settings: HttpSettings
    is_direct = False
    """Its requests go through no proxy."""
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

    async def unkeyed_inputs(self) -> UnkeyedInputs:
        """Also the values of the headers' variables, other than keys."""
        variables = header_inputs(self.settings.headers, self.settings.key_variables)
        return {**await super().unkeyed_inputs(), **variables}

    @cached_property
    def unknown_to_released(self) -> set[str]:
        """The variables in headers that were taken for keys."""
        return newly_counted(self.settings.headers)

    @property
    def lacks_key(self) -> bool:
        """Whether a variable in its address or its headers, or that of its key, is not set."""
        if any(map(has_unset_variable, [self.written_url, *self.settings.headers.values()])):
            return True
        try:
            self.own_headers()
        except NoMeasurement:
            return True
        return bool(self._key_variable and not read_key(self._key_variable, required=False))

    def own_headers(self) -> dict[str, str]:
        """The headers that the service needs, which those in the settings may replace."""
        return {}

    def key(self, variable: str, *, required: bool) -> str | None:
        """The key in this variable of the environment."""
        self._key_variable = variable
        return read_key(variable, required=required)

    async def open(self) -> None:
        """Reads the keys, and makes the client that all calls share."""
        from .client import Client

        variables = key_variables(self.written_url)
        for header, value in self.settings.headers.items():
            variables += key_variables(value, header)
        for variable in variables:
            self.key(variable, required=True)
        with suppress(ValueError):  # The first request says what is wrong with such a URL.
            hide_keys_in(self.base_url)

        headers = {"content-type": "application/json", **self.own_headers()}
        for header, value in self.settings.headers.items():
            headers[header.lower()] = expanded(value)
        self._client = Client(headers, is_direct=self.is_direct)

    async def close(self) -> None:
        """Closes the client's connections."""
        await self._client.close()

    def lasting_fault(self, status: int, error: dict[str, Any]) -> str | None:
        """The remedy, if this error would meet every call however long we wait."""
        if status in (401, 403):
            return f"Check the key in {self._key_variable or 'the variable of model.api_key_env'}."
        if status == 402:
            return "The account has no credit. Add some, then run again."
        if status in (404, 405) or 300 <= status < 400:
            return "Check the model's name and the URL."
        return None

    def fault(self, status: int, body: Any, headers: Mapping[str, str] | None = None) -> Exception:
        """The exception for an error response: it stops the run, is repeated, or fails one case."""
        error = error_of(body)
        said = excerpt(error.get("message") or body)
        message = f"{server_name(self.base_url)} answered {status}: {said}"
        remedy = self.lasting_fault(status, error)
        if remedy:
            return NoMeasurement(f"{message}\n{remedy}", stops_run=True)
        if may_pass_later(status, headers):
            kind: FaultKind = "throttled" if status == 429 else "other"
            wait = retry_after(headers) if headers else None
            return TransientFault(message, kind, wait)
        return Rejected(f"{message}\nCheck the case's input, model.name and model.params.")

    async def _fault_of(self, response: "ClientResponse") -> Exception:
        text = await read_body(response)
        try:
            body = json.loads(text)
        except ValueError:
            body = text
        return self.fault(response.status, body, response.headers)

    @asynccontextmanager
    async def exchange(
        self, method: str, url: str, body: Any = None, headers: Mapping[str, str] | None = None
    ) -> AsyncIterator["ClientResponse"]:
        """Sends a request, and gives its successful response before that is read."""
        content = None if body is None else dump(body).encode()
        async with self._client.exchange(method, url, content, headers or {}) as response:
            if not 200 <= response.status < 300:
                raise await self._fault_of(response)
            yield response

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


class ServiceSettings(WithKey, HttpSettings):
    """The keys that say where a service is, and where its key is."""

    base_url: Url | None = Field(
        default=None, description="Requests go to this address in place of the service's own."
    )


class ServiceProvider(HttpProvider):
    """A provider with several endpoints under one address, and a key for all of them."""

    settings: ServiceSettings
    default_url: ClassVar[str]
    default_key_variable: ClassVar[str]

    @property
    def written_url(self) -> str:
        """The address in the settings, or else the service's own."""
        return self.settings.base_url or self.default_url

    @property
    def base_url(self) -> str:
        """The address that the endpoints' paths follow."""
        return expanded(self.written_url).rstrip("/")

    def endpoint(self, path: str) -> str:
        """The URL of one endpoint. A query in the address, as Azure's has, stays at the end."""
        base = urlsplit(self.base_url)
        return base._replace(path=base.path.rstrip("/") + path).geturl()

    def api_key(self) -> str | None:
        """The key to send, if there is one. Only a server on this machine may do without."""
        variable = self.settings.api_key_env
        # The service's own key goes to another server only when the suite says so.
        if not variable and self.base_url == self.default_url:
            variable = self.default_key_variable
        if not variable:
            return None
        is_remote = urlsplit(self.base_url).hostname not in _LOOPBACK
        return self.key(variable, required=is_remote)

    def own_headers(self) -> dict[str, str]:
        """The key, as a bearer token."""
        key = self.api_key()
        return {"authorization": f"Bearer {key}"} if key else {}
