"""`genesis.toml`."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from .._base.errors import suggest
from .base import CodeName, Written, WrittenJson
from .case import Assertion, Thresholds
from .gate import GateSettings

Rate = Annotated[float, Field(ge=0, le=1)]

COMMON_MODEL_KEYS = {"provider", "name", "params", "timeout", "retries"}
# For each provider: the keys that it requires, and the others that it takes.
_PROVIDER_KEYS: dict[str, tuple[set[str], set[str]]] = {
    "openai": ({"name"}, {"base_url", "api_key_env", "recording_id"}),
    "python": ({"target"}, {"depends_on"}),
    "local": ({"name"}, {"recording_id"}),
}


class PromptSettings(Written):
    system: str | None = Field(None, description="Jinja file: the system message.")
    user: str | None = Field(
        None, description="Jinja file. Default: the prompt, then `currentConfig` as JSON."
    )
    correction: str | None = Field(None, description="Jinja file: asks for a corrected answer.")
    examples: str | None = Field(None, description="JSON chat turns put before every case.")


class ModelSettings(Written):
    provider: str = Field(description="One of: " + ", ".join(_PROVIDER_KEYS) + ".")
    name: str | None = Field(None, description="The model's name; for `local`, also a folder.")
    params: dict[str, Any] = Field({}, description="Sent as given; nothing is sent by default.")
    timeout: float = Field(120, gt=0, description="Seconds a call.")
    retries: int = Field(4, ge=0, description="Transport retries; never counted as attempts.")
    base_url: str | None = Field(None, description="The server. Default: the provider's own.")
    api_key_env: str | None = Field(None, description="The variable that holds the key.")
    recording_id: str | None = Field(
        None, description="Stands in recording keys for a URL or folder that is secret or varies."
    )
    target: CodeName | None = Field(None, description="`python`: the function to test.")
    depends_on: list[str] = Field(
        [], description="Files (globs) that shape the answers. Without them nothing is replayed."
    )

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

    @field_validator("base_url")
    @classmethod
    def _http_url(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("http://", "https://")):
            raise ValueError("must start with http:// or https://")
        return url

    @model_validator(mode="after")
    def _keys_fit_provider(self) -> Self:
        required, optional = _PROVIDER_KEYS[self.provider]
        if missing := required - self.model_fields_set:
            raise ValueError(f"provider {self.provider!r} needs {min(missing)!r}. Add it.")
        if stray := self.model_fields_set - required - optional - COMMON_MODEL_KEYS:
            raise ValueError(f"provider {self.provider!r} does not use {min(stray)!r}. Remove it.")
        return self

    @property
    def label(self) -> str:
        return self.name or self.target or self.provider


class CorrectionSettings(Written):
    enabled: bool = Field(True, description="Ask again when an answer is invalid.")
    max_attempts: int = Field(3, ge=1, description="Calls a sample, the first included.")


class RunSettings(Written):
    concurrency: int = Field(16, ge=1, description="Calls in flight, however many workers.")
    samples: int = Field(1, ge=1, description="Independent runs of each case.")
    ahead: bool = Field(True, description="False: each case runs in its turn, under its fixtures.")
    recordings: str | None = Field(None, description="A folder. Default: under `.genesis/`.")


class Targets(WrittenJson):
    """A missed target prints advice and fails nothing."""

    model_config = ConfigDict(validate_by_name=True)

    first_shot_correctness: Rate = Field(0.5, description="To be exceeded.")
    correction_success_rate: Rate = Field(0.8, description="To be exceeded.")
    user_acceptance_rate: Rate = Field(0.7, description="To be exceeded, in production.")
    e2e_success_rate: Rate = Field(
        0.6, alias="e2eSuccessRate", description="To be exceeded, in production."
    )
    p90: float = Field(5000, gt=0, description="At most, in ms.")
    cost: float | None = Field(None, ge=0, description="At most, in dollars for the run.")


class Component(Written):
    type: int | str = Field(description="The `type` that its floors have.")
    words: list[str] = Field([], description="Words that ask for it.")


class Settings(Written):
    preset: Literal["page"] | None = Field(None, description="Built-in schema and rules.")
    reply_schema: str | None = Field(
        None, alias="schema", description="A JSON Schema file; overrides the preset's."
    )
    prompt: PromptSettings = Field(default_factory=PromptSettings)
    model: ModelSettings
    correction: CorrectionSettings = Field(default_factory=CorrectionSettings)
    thresholds: Thresholds = Field(default_factory=Thresholds)
    run: RunSettings = Field(default_factory=RunSettings)
    gate: GateSettings = Field(default_factory=GateSettings)
    targets: Targets = Field(default_factory=Targets)
    components: dict[str, Component] = {}
    assertions: list[Assertion] = Field([], alias="assert")

    @model_validator(mode="after")
    def _components_need_preset(self) -> Self:
        if self.components and not self.preset:
            raise ValueError('[components] has no effect without a preset. Add preset = "page".')
        return self
