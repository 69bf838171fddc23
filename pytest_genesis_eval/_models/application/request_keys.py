"""What of an application's request finds its recording: all but credentials and what varies."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice, zip_longest
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ..._released.keys import HEADERS_OF_AN_APPLICATION
from ..._util.jsondata import brief, digest, dump, map_strings, path_text
from ..._util.secrets import SHORTEST_SECRET, STAND_IN, for_a_model, holds_a_credential, redact
from ..input_hashes import KEY_RULES, input_hash
from ..settings import ModelSettings
from ..wire.environment import shapes_no_answer
from ..wire.responses import Json
from .requests import ModelRequest, may_be_a_key

# HTTP clients, SDKs and tracers write these, which differ by version, platform and attempt.
_HEADER_OF_A_CLIENT = re.compile(
    r"accept(-encoding)?|connection|content-(length|type)|date|expect|keep-alive|transfer-encoding"
    r"|(x-stainless|x-fern|amz-sdk|x-b3|x-datadog)-.*|x-amz-(date|content-sha256)"
    r"|x-goog-api-client|x-server-timeout|x-ms-useragent|x-litellm-call-id|baggage|b3|newrelic"
)
# These say who pays. They are set beside the key, and a replay has neither.
_HEADER_OF_AN_ACCOUNT = re.compile(
    r"openai-(organization|project)|anthropic-workspace-id|x-goog-user-project"
)
_BETA_OF_A_SIGN_IN = re.compile(r"oauth-[\d-]+")
_STAND_IN = re.compile(rf"{STAND_IN}\w+")
# A placeholder such as `anything` is an ordinary word, and `SECRET_PROMPT` holds a prompt.
_FORM_OF_A_CREDENTIAL = re.compile(r"(Bearer |Basic )?\S{12,}")
# A model reads what stands under these keys as text, in the order in which it is written.
_KEYS_OF_DATA = {
    *("properties", "args", "arguments", "input", "inputs", "variables", "chat_template_kwargs"),
    *("response", "result", "output", "json", "data", "document", "documents"),
}
_LISTS_OF_MESSAGES = {"input", "result", "output"}
_KEYS_OF_A_CALLS_ID = {"call_id", "tool_call_id", "tool_use_id", "toolUseId"}
_SHORTEST_FILE = 4000
_ENCODED_FILE = re.compile(rf"[A-Za-z0-9+/_-]{{{_SHORTEST_FILE},}}={{0,2}}")
_DIFFERENCES_SHOWN = 3
_QUOTED_BEFORE = 30
_QUOTED_LENGTH = 120
_MOST_WORDS_OF_AN_EDIT = 12
"""Texts that differ in more may be two documents, which a report must not quote."""
_WORD = re.compile(r"[A-Za-z0-9]+|\w")  # Other scripts may have no spaces.


class RequestKey:
    """Works out a request's key, and the one that release 0.2.0 gave it."""

    def __init__(
        self, request: ModelRequest, settings: ModelSettings, own_id: str | None = None
    ) -> None:
        """`own_id` is the conversation id that we made up for the sample."""
        self._request = request
        self._patterns = list(map(re.compile, settings.volatile))
        is_covered = any(pattern.search(own_id or "") for pattern in self._patterns)
        self._own_id = None if is_covered else own_id
        self._server: str | None = getattr(settings, "recording_id", None)
        self._credentials = _credentials(settings.key_variables)
        self.volatile: list[str] = []
        """The volatile parts of the body had these values, in order."""
        self._hashed = self._content()
        self.hash = digest(dump(self._hashed), 32)  # As text, since an order can change an answer.

    @cached_property
    def content(self) -> Json:
        """A recording keeps this, to show how a later request differs."""
        safe: Json = map_strings(self._hashed, _safe_to_store)
        return safe

    @cached_property
    def released_hash(self) -> str:
        """This was its hash in release 0.2.0."""
        return digest(dump(self.released_content), 32)

    def _content(self) -> Json:
        request = self._request
        url = urlsplit(request.url)
        # A local server's port often differs from run to run.
        server = "localhost" if request.is_local else url.netloc.rpartition("@")[2]
        query = [
            f"{name}={input_hash(value) if may_be_a_key(name) else self._steady(value)}"
            for name, value in sorted(parse_qsl(url.query, True), key=lambda pair: pair[0])
            if name.lower() != "key" and not shapes_no_answer(name)
        ]
        body = {name: value for name, value in request.body.items() if name != "prompt_cache_key"}
        return {
            "keyRules": KEY_RULES,
            "server": self._server or self._steady(server),
            "path": self._steady(url.path),
            "query": query,
            "headers": dict(self._header_hashes(url.netloc)),
            "body": map_strings(_in_one_form(body), lambda text: self._steady(text, self.volatile)),
        }

    def _header_hashes(self, own_host: str) -> Iterator[tuple[str, str]]:
        for name, value in sorted(self._request.headers.items()):
            if _is_left_out(name) or (name == "host" and value in own_host):
                continue
            if name == "anthropic-beta":
                betas = (beta.strip() for beta in value.split(","))
                value = ",".join(sorted(b for b in betas if not _BETA_OF_A_SIGN_IN.fullmatch(b)))
            if value:
                yield name, input_hash(self._steady(f"{name}: {value}"))

    def _steady(self, text: str, volatile: list[str] | None = None) -> str:
        """Returns a text without credentials and volatile parts, which it adds to the list."""
        text = _STAND_IN.sub("[redacted]", _without_files(text))
        for credential in self._credentials:
            text = text.replace(credential, "[redacted]")
        return self._without_volatile(text, [] if volatile is None else volatile)

    def _without_volatile(self, text: str, found: list[str]) -> str:
        if self._own_id and self._own_id in text:
            found += [self._own_id] * text.count(self._own_id)
            text = text.replace(self._own_id, "<volatile>")
        for pattern in self._patterns:
            found += (match[0] for match in pattern.finditer(text))
            text = pattern.sub("<volatile>", text)
        return text

    @cached_property
    def released_content(self) -> Json:
        """That release hashed this."""
        request = self._request
        url = urlsplit(request.url)
        headers = request.headers
        content = {
            "server": self._server or ("localhost" if request.is_local else request.host),
            "path": url.path,
            "query": {name: one for name, one in parse_qsl(url.query) if not may_be_a_key(name)},
            "headers": {n: headers[n] for n in HEADERS_OF_AN_APPLICATION if n in headers},
            "body": request.body,
        }
        if id := self._own_id:  # That release gave a case without turns the id None.
            content = map_strings(content, lambda s: None if s == id else s.replace(id, "None"))
        steady: Json = map_strings(content, self._as_released)
        return steady

    def _as_released(self, text: str) -> str:
        text = for_a_model(_without_files(text))
        for key in self._request.keys:  # That release also cut out a placeholder.
            if len(key) >= SHORTEST_SECRET and not key.startswith(STAND_IN):
                text = text.replace(key, "[redacted]")
        return self._without_volatile(text, [])

    def against_the_nearest(self, recorded: Sequence[Json]) -> str:
        """Says how the request differs from the most similar of these recorded contents."""
        compared = [
            list(_differences(one, self.content if "keyRules" in one else self.released_content))
            for one in sorted(recorded, key=lambda one: "keyRules" not in one)
        ]
        nearest = min(compared, key=lambda found: sum(_distance(*one[1:]) for one in found))
        if not nearest:
            return (
                "Only another sample of the case has recorded it, or a release whose recordings "
                "no longer count once the baseline is redrawn."
            )
        lines = [f"  {_sentence(*one)}" for one in islice(nearest, _DIFFERENCES_SHOWN)]
        advice = "If such a part varies from run to run, add a pattern for it to model.volatile."
        return "\n".join(["Against the nearest recorded one:", *lines, advice])


@lru_cache(maxsize=1024)
def _is_left_out(header: str) -> bool:
    is_routine = _HEADER_OF_A_CLIENT.fullmatch(header) or _HEADER_OF_AN_ACCOUNT.fullmatch(header)
    return bool(is_routine) or shapes_no_answer(header)


def _credentials(listed: Sequence[str]) -> list[str]:
    """Returns the values of the variables that hold credentials, the longest first."""
    names = [name for name in list(os.environ) if name in listed or holds_a_credential(name)]
    values = (os.environ.get(name, "").strip() for name in names)
    return sorted(filter(_FORM_OF_A_CREDENTIAL.fullmatch, values), key=len, reverse=True)


def _without_files(text: str) -> str:
    if len(text) < _SHORTEST_FILE:
        return text
    return _ENCODED_FILE.sub(lambda file: f"<file {digest(file[0])}>", text)


def _safe_to_store(text: str) -> str:
    """Hides what only may be a secret, and still shows when that changes."""
    safe = redact(text)
    return text if safe == text else f"{safe} <hash {input_hash(text)}>"


def _in_one_form(body: Json) -> Any:
    """Sorts a body's keys, and numbers the ids that only tie a tool's result to its call."""
    ids: list[str] = []
    in_order = _sorted(body, ids.append)
    # An id that stands alone names a call that the service holds.
    paired = (id for id, times in Counter(ids).items() if times > 1)
    numbers = {id: f"<call {number}>" for number, id in enumerate(paired, 1)}
    return _sorted(body, lambda id: numbers.get(id, id)) if ids else in_order


def _sorted(value: Any, change_id: Callable[[str], Any]) -> Any:
    if isinstance(value, list):
        return [_sorted(item, change_id) for item in value]
    if not isinstance(value, dict):
        return value
    is_of_a_call = "name" in value or "function" in value
    result = {}
    for key, item in sorted(value.items()):
        if isinstance(item, str) and (key in _KEYS_OF_A_CALLS_ID or (key == "id" and is_of_a_call)):
            result[key] = change_id(item)
        elif key not in _KEYS_OF_DATA or (key in _LISTS_OF_MESSAGES and isinstance(item, list)):
            result[key] = _sorted(item, change_id)
        else:
            result[key] = item
    return result


_Path = tuple[str | int, ...]


def _differences(old: Any, new: Any, path: _Path = ()) -> Iterator[tuple[_Path, Any, Any]]:
    """Yields each place in which a request differs from a recorded one, with both values."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), (*path, key))
        if old.keys() == new.keys() and list(old) != list(new):
            yield path, dict.fromkeys(old), dict.fromkeys(new)
    elif isinstance(old, list) and isinstance(new, list):
        for index, (then, now) in enumerate(zip_longest(old, new)):
            yield from _differences(then, now, (*path, index))
    elif dump(old) != dump(new):
        yield path, old, new


def _distance(old: Any, new: Any) -> int:
    """Counts the words that only one side has: an edit distance takes too long on a long text."""
    one, other = Counter(dump(old).split()), Counter(dump(new).split())
    return max(1, (one - other).total() + (other - one).total())


def _sentence(path: _Path, old: Any, new: Any) -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        return f"{path_text(path)} has its keys in another order"
    if path[0] == "headers":
        return f"the header {path[-1]} has changed"
    then, now = (Counter(_WORD.findall(dump(one))) for one in (old, new))
    lost, gained = (then - now).total(), (now - then).total()
    if lost + gained > _MOST_WORDS_OF_AN_EDIT:
        return f"{path_text(path)} has other text (words lost: {lost:,}, gained: {gained:,})"
    return f"{path_text(path)} was {_excerpt(old, new)}, is now {_excerpt(new, old)}"


def _excerpt(value: Any, other: Any) -> str:
    """Quotes a value, and of a long text the part where it leaves the other."""
    from rapidfuzz.distance import Prefix

    if isinstance(value, str) and isinstance(other, str):
        first_difference = Prefix.similarity(value, other)
        if first_difference > _QUOTED_BEFORE:
            value = f"...{value[first_difference - _QUOTED_BEFORE :]}"
    return "absent" if value is None else brief(value, _QUOTED_LENGTH)
