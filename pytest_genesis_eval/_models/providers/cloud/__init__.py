"""Bedrock, Vertex, Gemini and other services, through Pydantic AI's models.

Only `open` imports `connection.py`, so a replay needs no extra.
"""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from ...._util.errors import NoMeasurement, how_to_install
from ...._util.secrets import read_secret
from ...call import ModelCall, Reply
from ...messages import CHAT_TYPES, Attachment
from ...provider import Provider
from ...wire.environment import read_key, unset_empty_variables
from ...wire.responses import excerpt
from .settings import CloudSettings

if TYPE_CHECKING:
    from .connection import Connection

# The price list knows a service by its address, and has one price for all of its regions.
_LISTED_AT = {
    "bedrock": "https://bedrock-runtime.us-east-1.amazonaws.com",
    "google": "https://generativelanguage.googleapis.com",
    "google-cloud": "https://aiplatform.googleapis.com",
    "groq": "https://api.groq.com",
    "mistral": "https://api.mistral.ai",
}

# These log URLs or credentials, and pytest puts its log into reports and JUnit files.
_LOGGERS_OF_CREDENTIALS = (
    "botocore.auth",
    "botocore.endpoint",
    "botocore.parsers",
    "httpx",
    "httpx2",
)
_own_request: ContextVar[bool] = ContextVar("genesis_own_request", default=False)


def _is_not_of_an_own_request(record: logging.LogRecord) -> bool:
    return not _own_request.get()


@contextmanager
def _as_own_request() -> Iterator[None]:
    token = _own_request.set(True)
    try:
        yield
    finally:
        _own_request.reset(token)


def _connect(settings: CloudSettings, key: str | None) -> "Connection":
    try:
        from .connection import Connection

        return Connection(settings, key)
    except NoMeasurement:
        raise
    except ImportError as error:
        problem = (
            f"{excerpt(error)}\n{how_to_install('cloud')}\n"
            "If that extra lacks the service's SDK, install the SDK too."
        )
    except Exception as error:  # Each SDK has errors of its own for credentials and regions.
        problem = f"{excerpt(error)}\nCheck model.name, and the service's credentials and region."
    raise NoMeasurement(f"Cannot call {settings.name}. {problem}", stops_run=True)


class Cloud(Provider):
    """This provider reaches Bedrock, Gemini or Vertex by its SDK. It needs the `cloud` extra."""

    settings_type = CloudSettings
    settings: CloudSettings
    takes_tools = True

    @property
    def priced_at(self) -> str | None:
        """The address under which the price list has the service."""
        return self.settings.base_url or _LISTED_AT.get(self.settings.service)

    def takes(self, attachment: Attachment) -> bool:
        """Whether the file is an image or a PDF."""
        return attachment.media_type in CHAT_TYPES.values()

    def identity(self) -> dict[str, Any]:
        """Leaves out the account and the region, so that a fork replays without them."""
        return {"url": self.settings.base_url}

    @property
    def lacks_key(self) -> bool:
        """Only a key that the settings name is known to be missing before the SDK is loaded."""
        variable = self.settings.api_key_env
        return bool(variable and not read_secret(variable))

    async def open(self) -> None:
        """Loads the SDK, which takes seconds, without holding up the calls to other models."""
        # botocore looks again at each request, so they are not put back.
        unset_empty_variables("AWS_", "GOOGLE_")
        read_secret("AWS_BEARER_TOKEN_BEDROCK")  # Its name alone would not get it hidden.
        variable = self.settings.api_key_env
        key = read_key(variable, required=True) if variable else None
        for name in _LOGGERS_OF_CREDENTIALS:
            logging.getLogger(name).addFilter(_is_not_of_an_own_request)
        with _as_own_request():
            self._connection = await asyncio.to_thread(_connect, self.settings, key)
        await self._connection.open()

    async def complete(self, call: ModelCall) -> Reply:
        """Makes one request."""
        with _as_own_request():
            return await self._connection.ask(call)

    async def close(self) -> None:
        """Closes the SDK's connections."""
        await self._connection.close()


PROVIDER = Cloud
