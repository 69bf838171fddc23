"""`[model]`, and every table that takes its keys."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from .._util.errors import suggest
from .._util.formats import CodeName, JsonPath, Written

PORTABLE_KEYS = {"provider", "name", "params", "timeout", "retries"}
"""Those that stay when an override names another provider."""

_SERVER = {"base_url", "api_key_env", "headers", "recording_id"}
# For each provider: the keys that it requires, and the others that it takes.
_PROVIDER_KEYS: dict[str, tuple[set[str], set[str]]] = {
    "openai": ({"name"}, {*_SERVER, "structured_output"}),
    "anthropic": ({"name"}, {*_SERVER, "structured_output"}),
    "dify": (set(), {*_SERVER, "depends_on", "workflow_id", "app", "stream", "inputs", "output"}),
    "http": ({"url"}, {"headers", "body", "answer", "tokens", "depends_on", "recording_id"}),
    "python": ({"target"}, {"depends_on", "setup"}),
    "local": ({"name"}, {"recording_id"}),
    "echo": (set(), set()),
}


class Price(Written):
    input: float = Field(ge=0, description="Dollars a million tokens.")
    output: float = Field(ge=0, description="Dollars a million tokens.")


class ModelSettings(Written):
    provider: str = Field(description="One of: " + ", ".join(_PROVIDER_KEYS) + ".")
    name: str | None = Field(None, description="The model's name; for `local`, also a folder.")
    params: dict[str, Any] = Field({}, description="Sent as given; nothing is sent by default.")
    timeout: float = Field(120, gt=0, description="Seconds a call.")
    retries: int = Field(4, ge=0, description="Transport retries; never counted as attempts.")
    price: Price | None = None
    structured_output: bool = Field(False, description="Also send the schema to the provider.")

    base_url: str | None = Field(None, description="The server. Default: the provider's own.")
    api_key_env: str | None = Field(None, description="The variable that holds the key.")
    headers: dict[str, str] = Field({}, description="More headers; `${NAME}` reads a variable.")
    recording_id: str | None = Field(
        None, description="Stands in recording keys for a URL or folder that is secret or varies."
    )
    depends_on: list[str] = Field(
        [], description="Files (globs) that shape the answers. Without them nothing is replayed."
    )

    target: CodeName | None = Field(None, description="`python`: the function to test.")
    setup: CodeName | None = Field(None, description="`python`: yields `request.clients`.")

    workflow_id: str | None = Field(None, description="`dify`: a published version to pin.")
    app: Literal["workflow", "chat"] = Field("workflow", description="`dify`: or `chat`.")
    stream: bool = Field(True, description="`dify`: the cloud cuts blocking calls at 100 s.")
    inputs: dict[str, str] = Field(
        {}, description='`dify`: the app\'s name for each of our values; `""` leaves one out.'
    )
    output: str | None = Field(None, description="`dify`: which of several outputs to test.")

    url: str | None = Field(None, description="`http`: where to POST; `${NAME}` reads a variable.")
    body: dict[str, Any] | None = Field(None, description="`http`: JSON with `{{ name }}` values.")
    answer: JsonPath | None = Field(None, description="`http`: where the answer is. Default: all.")
    tokens: JsonPath | None = Field(None, description="`http`: where the token count is.")

    @field_validator("provider")
    @classmethod
    def _known_provider(cls, provider: str) -> str:
        if provider not in _PROVIDER_KEYS:
            raise ValueError(f"unknown provider {provider!r}. {suggest(provider, _PROVIDER_KEYS)}")
        return provider

    @field_validator("api_key_env")
    @classmethod
    def _not_a_key(cls, name: str | None) -> str | None:
        if name is not None and not name.isidentifier():
            raise ValueError("must be the name of an environment variable, not the key itself")
        return name

    @field_validator("base_url", "url")
    @classmethod
    def _http_url(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("http://", "https://", "${")):
            raise ValueError("must start with http:// or https://")
        return url

    @model_validator(mode="after")
    def _keys_fit_provider(self) -> Self:
        required, optional = _PROVIDER_KEYS[self.provider]
        if missing := required - self.model_fields_set:
            raise ValueError(f"provider {self.provider!r} needs {min(missing)!r}. Add it.")
        if stray := self.model_fields_set - required - optional - PORTABLE_KEYS - {"price"}:
            raise ValueError(f"provider {self.provider!r} does not use {min(stray)!r}. Remove it.")
        return self

    @property
    def label(self) -> str:
        return self.name or self.target or self.provider
