"""The keys of the `cloud` provider."""

from typing import Self

from pydantic import Field, model_validator

from ...settings import WithKey, WithStructuredOutput

_WITH_AN_ACCOUNTS_CREDENTIALS = ("bedrock", "google-cloud")


class CloudSettings(WithStructuredOutput, WithKey):
    """The keys of a model that is reached through its service's SDK."""

    name: str = Field(
        description="This names the service and its model, as in `bedrock:MODEL`, `google:MODEL` "
        "or `google-cloud:MODEL`."
    )
    base_url: str | None = Field(
        default=None, description="Requests go to this address in place of the service's own."
    )

    @property
    def service(self) -> str:
        """The part of the name before its first colon."""
        return self.name.partition(":")[0]

    @property
    def name_at_service(self) -> str:
        """The rest of the name, which may have colons of its own."""
        return self.name.partition(":")[2]

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if not self.service or not self.name_at_service:
            raise ValueError('name must be SERVICE:MODEL, such as "google:gemini-3.8-flash"')
        if self.api_key_env and self.service == "bedrock":
            raise ValueError("Bedrock's key goes in AWS_BEARER_TOKEN_BEDROCK. Remove api_key_env.")
        if self.base_url is None:
            return self
        if not self.base_url.startswith(("http://", "https://")) or "${" in self.base_url:
            raise ValueError("base_url must be written out, and start with http:// or https://")
        if not self.api_key_env and self.service not in _WITH_AN_ACCOUNTS_CREDENTIALS:
            raise ValueError("base_url needs api_key_env, to say which key that server may get")
        return self
