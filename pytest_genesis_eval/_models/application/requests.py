"""One request of an application to a model API."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from ..._util.hosts import is_loopback
from ..._util.secrets import looks_secret
from ..wire.anthropic_api import MESSAGES_API
from ..wire.bedrock_api import BEDROCK_API
from ..wire.gemini_api import GENERATE_CONTENT_API
from ..wire.interactions_api import INTERACTIONS_API
from ..wire.ollama_api import OLLAMA_API
from ..wire.opaque_api import UPLOAD_PATH, opaque_api
from ..wire.openai_api import CHAT_API, EMBEDDINGS_API, RESPONSES_API
from ..wire.responses import Api, Json

_APIS = (
    *(CHAT_API, RESPONSES_API, MESSAGES_API, GENERATE_CONTENT_API, EMBEDDINGS_API),
    *(INTERACTIONS_API, BEDROCK_API, OLLAMA_API),
)
_AROUND_A_KEY = re.compile(r"^Bearer |^AWS4-\S+ Credential=|/\d{8}/[^/]+/[^/]+/aws4_request.*")
_HEADERS_WITH_A_KEY = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
KEYS_OF_STATE = ("previous_response_id", "previous_interaction_id", "conversation", "container")
_MODEL_IN_PATH = re.compile(r"/(?:models|deployments)/([^/:]+)|/model/(.+)/")


@dataclass(frozen=True)
class ModelRequest:
    """An application is about to send this."""

    api: Api
    url: str
    headers: Mapping[str, str]
    """Their names are in lower case."""
    body: Json

    @classmethod
    def recognised(
        cls, url: str, headers: Mapping[str, str], content: Any
    ) -> "ModelRequest | None":
        """Describes a POST of this content, or returns None if it is for no model."""
        path = urlsplit(url).path
        try:
            body = json.loads(content)
        except (TypeError, ValueError):
            if not (isinstance(content, bytes) and UPLOAD_PATH.search(path)):
                return None
            random_boundary = content.partition(b"\r\n")[0]
            body = {"form": sha256(content.replace(random_boundary, b"")).hexdigest()}
        if not isinstance(body, dict):
            return None
        api = next((api for api in _APIS if api.is_request(path, body)), opaque_api(url, body))
        return api and cls(api, url, {name.lower(): headers[name] for name in headers}, body)

    @cached_property
    def host(self) -> str:
        """This is the server's name, without its port."""
        return urlsplit(self.url).hostname or ""

    @cached_property
    def is_local(self) -> bool:
        """The server is on this machine."""
        return is_loopback(self.host)

    @cached_property
    def model(self) -> str:
        """This is the model's name, which some services take in the address."""
        in_path = _MODEL_IN_PATH.search(urlsplit(self.url).path)
        return str(
            self.body.get("model") or (unquote(in_path[1] or in_path[2]) if in_path else self.host)
        )

    def for_model(self, name: str) -> "ModelRequest":
        """Returns the request with another model's name in its address."""
        in_path = _MODEL_IN_PATH.search(self.url)
        if in_path is None:
            return self
        start, end = in_path.span(1 if in_path[1] else 2)
        return replace(self, url=self.url[:start] + quote(name, safe="") + self.url[end:])

    @property
    def content(self) -> bytes:
        """A rewritten request is sent with this body, and with `headers_to_send`."""
        return json.dumps(self.body).encode()

    @property
    def headers_to_send(self) -> dict[str, str]:
        """These leave it to the HTTP client to say how long the body is."""
        return {name: one for name, one in self.headers.items() if name != "content-length"}

    @cached_property
    def keys(self) -> list[str]:
        """These are the secrets that it carries."""
        return keys_in(self.url, self.headers)

    @property
    def builds_on_the_service(self) -> bool:
        """It names earlier replies or a conversation that the service must hold."""
        items = self.body.get("input")
        items = items if isinstance(items, list) else []
        refers = any(isinstance(one, dict) and one.get("type") == "item_reference" for one in items)
        return refers or any(map(self.body.get, KEYS_OF_STATE))


def keys_in(url: str, headers: Mapping[str, str]) -> list[str]:
    """Returns the secrets of a request, whose headers' names are in lower case."""
    in_headers = [headers.get(name, "") for name in _HEADERS_WITH_A_KEY]
    in_query = [one for name, one in parse_qsl(urlsplit(url).query) if may_be_a_key(name)]
    return [_AROUND_A_KEY.sub("", key) for key in (*in_headers, *in_query) if key]


def may_be_a_key(name: str) -> bool:
    """Says whether a parameter of an address is named so that its value must not be stored."""
    return name.lower() == "key" or looks_secret(name.replace("-", "_"))
