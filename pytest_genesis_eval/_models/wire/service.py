"""A service with a usual address and a key, which may also be hosted elsewhere."""

from typing import ClassVar
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from .environment import expanded
from .transport import HttpProvider, HttpSettings, Url

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class ServiceSettings(HttpSettings):
    """The keys that say where a service is, and where its key is."""

    base_url: Url | None = Field(
        default=None, description="Requests go to this address in place of the service's own."
    )
    api_key_env: str | None = Field(
        default=None,
        description="The API key is read from the environment variable of this name, in place of "
        "the service's usual one.",
    )

    @field_validator("api_key_env")
    @classmethod
    def _is_not_the_key_itself(cls, name: str | None) -> str | None:
        if name is not None and not name.isidentifier():
            raise ValueError("must be the name of an environment variable, not the key itself")
        return name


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
