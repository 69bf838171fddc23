"""The keys that `[model]` has under every provider. Each provider's module adds its own."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from .._util.formats import Written
from .._util.secrets import expect_keys_in
from .input_hashes import matching_files

PORTABLE_KEYS = {"provider", "name", "params", "timeout", "retries"}
"""The keys that stay when an override names another provider."""


def _check_pattern(pattern: str) -> str:
    try:
        matches_anything = re.compile(pattern).fullmatch("")
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    if matches_anything:
        raise ValueError("matches the empty text. Describe just the part that varies.")
    return pattern


Pattern = Annotated[str, AfterValidator(_check_pattern)]


class Price(Written):
    """What a model's tokens cost."""

    input: float = Field(ge=0, description="A million input tokens cost this many dollars.")
    output: float = Field(ge=0, description="A million output tokens cost this many dollars.")
    cached_input: float | None = Field(
        default=None,
        ge=0,
        description="A million input tokens that are read from a cache cost this many dollars. "
        "Without it, they cost the same as other input, or a tenth in what a run paid Anthropic.",
    )


class ModelSettings(Written):
    """A table that describes a model, such as `[model]` or `[judge]`."""

    provider: str = Field(
        description="This names the provider, which is the way to reach the model."
    )
    name: str | None = Field(
        default=None, description="This is the name of the model, which reports also show."
    )
    params: dict[str, Any] = Field(
        default={},
        description="These parameters are sent with each request as they are, as in `{ "
        "temperature = 0 }`.",
    )
    timeout: float = Field(
        default=120, gt=0, description="One call may take at most this many seconds."
    )
    retries: int = Field(
        default=4,
        ge=0,
        description="A call that fails for a temporary reason, such as a timeout, is repeated up "
        "to this many times. These repeats do not count as attempts at an answer.",
    )
    price: Price | None = Field(
        default=None,
        description="Costs are computed from these prices. Without them, the cost comes from the "
        "service or from the `prices` extra.",
    )
    normal_finish_reasons: list[str] = Field(
        default=[],
        description="These finish reasons also mean that an answer is complete. A reply that ends "
        "for an unknown reason is an error.",
    )
    volatile: list[Pattern] = Field(
        default=[],
        description="Text that matches these regular expressions, such as today's date, is "
        "ignored when an application's request is matched with a recording.",
    )
    key_variables: list[str] = Field(
        default=[],
        description="These environment variables hold API keys. An application gets a stand-in "
        "for each that is unset, and a new value in a header keeps the recordings valid.",
    )

    def model_post_init(self, context: Any) -> None:
        """Keeps its keys out of all that is stored from now on."""
        expect_keys_in(self.variables_with_keys())

    def variables_with_keys(self) -> list[str]:
        """The variables that this table names as holding a key."""
        return self.key_variables

    @property
    def records_calls(self) -> bool:
        """Whether it is an application that always runs, and whose own requests are recorded."""
        return False

    @property
    def label(self) -> str:
        """What reports and recordings call the model."""
        return self.name or self.provider

    @property
    def name_at_service(self) -> str | None:
        """What the service, and so its price list, calls the model."""
        return self.name

    @property
    def sends_schema(self) -> bool:
        """Whether the answer's schema goes to the provider, for it to enforce."""
        return False

    def is_same_as(self, other: "ModelSettings") -> bool:
        """Whether the two are equal, also in the order of `params`, which a model may heed."""
        return json.dumps(self.model_dump(mode="json")) == json.dumps(other.model_dump(mode="json"))

    def named_files(self, folder: Path) -> list[str]:
        """The files and folders that this table names, which therefore hold no cases."""
        return []

    @property
    def token_limit_param(self) -> str:
        """This key of `params` limits the length of an answer."""
        return "max_tokens"

    def matched_files(self, folder: Path) -> list[str]:
        """The files that this table's patterns take in, which may include case files."""
        return []

    def code_names(self) -> list[str]:
        """The user's functions that this table names, each as `module:name`."""
        return []


class WithDependencies(ModelSettings):
    """For a provider whose prompt we cannot see, so that only the user knows when it changed."""

    depends_on: list[str] = Field(
        default=[],
        description="These glob patterns name the files that shape the answers. Recorded answers "
        "are replayed only while those files, and those that a Python target imports or opens, "
        "are unchanged. Without the list, every answer is asked for anew, unless a Dify version "
        "is pinned. It cannot be combined with `record_calls`.",
    )

    def named_files(self, folder: Path) -> list[str]:
        """The files that `depends_on` lists one by one."""
        return [name for name in self.depends_on if (folder / name.replace("\\", "/")).is_file()]

    def matched_files(self, folder: Path) -> list[str]:
        """The files that `depends_on` matches."""
        return [name for pattern in self.depends_on for name in matching_files(pattern, folder)]


class WithRecordedCalls(WithDependencies):
    """For an application whose own requests to models we can see."""

    record_calls: bool = Field(
        default=False,
        description="With `true`, the application always runs, and the requests that it makes to "
        "models are recorded and replayed.",
    )

    @model_validator(mode="after")
    def _depends_only_where_it_counts(self) -> Self:
        if self.record_calls and self.depends_on:
            raise ValueError(
                "depends_on has no effect with record_calls, under which the target always runs "
                "and each request finds its own recording. Remove depends_on."
            )
        return self

    @property
    def records_calls(self) -> bool:
        """Its own requests are recorded where `record_calls` asks for that."""
        return self.record_calls


class WithMemory(ModelSettings):
    """For an application that may keep a conversation's turns under its id."""

    remembers_turns: bool | None = Field(
        default=None,
        description="With `true`, the application keeps earlier turns itself, so a conversation "
        "is replayed whole or not at all. Without this key, that is assumed if it uses the "
        "conversation's id.",
    )


class WithRecordingId(ModelSettings):
    """For a provider whose model is at an address or in a folder that may vary."""

    recording_id: str | None = Field(
        default=None,
        description="Recordings are matched by this text in place of the model's address or "
        "folder. Set it if that is secret, or differs between machines.",
    )


class WithKey(ModelSettings):
    """For a service that takes an API key."""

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

    def variables_with_keys(self) -> list[str]:
        """Also that of `api_key_env`."""
        own = [self.api_key_env] if self.api_key_env else []
        return super().variables_with_keys() + own


class WithStructuredOutput(ModelSettings):
    """For a service that can enforce a schema."""

    structured_output: bool = Field(
        default=False,
        description="With `true`, the provider is also given the answer's schema, to enforce it.",
    )

    @property
    def sends_schema(self) -> bool:
        """The schema is sent where `structured_output` asks for that."""
        return self.structured_output
