"""Keeps credentials out of everything that we print or store.

`redact` finds one by its value, its place or its shape. Only a key, which is a value that is really
sent to a service, fails an answer.
"""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from .environment import current_environment
from .jsondata import strings_in

T = TypeVar("T")
REDACTED = "[redacted]"
STAND_IN = "genesis-stand-in-for-"
"""A variable whose value starts like this is not really set. Its name follows."""
_SECRET_NAME = re.compile(r"API_?KEY|_KEY$|TOKEN$|SECRET|PASSWORD", re.IGNORECASE)
# Placeholders such as "ollama" or "EMPTY" are ordinary words, which answers may hold.
SHORTEST_SECRET = 8
_PLACEHOLDER = re.compile(r"[A-Za-z][a-z]{,10}")
_NAME_OF_AN_API_KEY = re.compile(r"API_?KEY", re.IGNORECASE)
# A variable that is a secret only by the look of its name must be longer to count as one.
_SHORTEST_GUESSED_SECRET = 12
# These hold words of our own formats, or what results are matched and counted by.
_KEYS_OF_OUR_WORDS = {"source", "userAction", "event", "method", "status", "proposalType"}
_FIELD_THAT_IDENTIFIES = re.compile(
    r"(.*_)?(ids?|label|checks?|type)|name|checks_of_failures|exception|sent|role|finish"
)
_NUMBERS = (bool, bool | None, int, int | None, float, float | None, int | float)
_KIND_OF_KEY = r"(?:api|access|subscription|functions|private|licen[sc]e)[-_]?key"
_SECRET_WORD = r"secret|bearer|credentials?|jwt|passw(?:or)?d|_pat"
# `key` alone says too little: `X-Prompt-Key` and `MODEL_KEY` choose what answers. The other words
# must end the name, or `PASSWORD_RESET_URL` could change unseen. Recordings' keys rest on this.
CREDENTIAL_WORDS = rf"{_KIND_OF_KEY}|({_SECRET_WORD}|\bpat)([-_]?key([-_]base)?)?$"
_CREDENTIAL_VARIABLE = re.compile(rf"{CREDENTIAL_WORDS}|token$|session(_id)?$", re.IGNORECASE)
CREDENTIAL = (
    rf"[\w.-]{{0,40}}(?:{_KIND_OF_KEY}|{_SECRET_WORD}|secret[-_]?key|token|signature)"
    r"|authorization|auth|cookie|pass|pwd|sig"
)
"""An argument or a parameter of this name holds a credential."""
_NAME_OF_A_CREDENTIAL = re.compile(CREDENTIAL, re.IGNORECASE)
# In a tool's JSON, a value may follow an escape such as `\n`.
WORD_START = r"(?:(?<=\\[nrt])|(?<![\w\\]))"
TOKEN = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?![`'\"]*[.,]? [a-z]+ )"
    r"[\s\S]*?(?:-----END [A-Z ]*KEY-----|\Z)"
    rf"|{WORD_START}(?:(?:[spr]k|gsk|xai|hf|gh[pousr]|github_pat|glpat|xox[a-z]|whsec|npm)[-_]"
    r"(?=[\w-]{,40}[\dA-Z])[\w-]{16,}|A[KS]IA[A-Z\d]{16}|(?:AIza|ya29\.|SG\.)[\w.-]{20,}[\w-]"
    r"|(?<!-)eyJ[\w-]+\.[\w-]+\.[\w-]+)|(?:(?<=[Bb]earer )(?=\S{,40}[\dA-Z_])|(?<=ion: Bearer )"
    r"""|(?<=ion: Basic )|(?<=ion["']: ["']Basic )|(?<=ion":"Basic ))[\w.~+/=-]{16,}"""
)
# In each of these, the first group stays, and the second is the credential.
_IN_A_URL = (
    # A password may hold a slash, which must not make `host:8080/@name` look like one.
    re.compile(
        r"""(://|:\\/\\/)([^\s/?#"'<>\\]+|[^\s/?#"'<>\\:]*:(?!\d+/)[^\s"'<>\\@]{1,200})(?=@)"""
    ),
    re.compile(rf"""([?&#;](?:{CREDENTIAL}|key)=)([^\s&#"'<>\\)]+)""", re.IGNORECASE),
)
_PLACES = (
    *_IN_A_URL,
    re.compile(rf"""(\\u0026(?:{CREDENTIAL}|key)=)([^\s&#"'<>\\)]+)""", re.IGNORECASE),  # Go's JSON
    # A quotation may be cut before the `@` that would show a password to be one.
    re.compile(r"""(://)([^\s/?#"'<>\\:@\[]+:(?!\d*\.\.\.)[^\s/"'<>\\@]{1,200}?)(?=\.\.\.)"""),
    re.compile(rf"()({TOKEN})"),
    re.compile(
        r"""((?:api[-_]?key|(?:access|refresh|auth)[-_]?token|secret|password)\\*["']: ?\\*["'])"""
        r"""([^\s"'\\]{8,})(?=\\*["'])""",
        re.IGNORECASE,
    ),
)
_SHORTEST_TOKEN = 16
# Samples and manuals have these where a credential would be. The last is a host with its port.
_NO_CREDENTIAL = re.compile(
    r"\$?\{+[\w.]+\}+|<[\w-]+>|\$[A-Z_]+|(?i:your[-_][a-z_-]+|required|(?:user(?:name)?:)?password)"
    r"|git|[\w.-]+:\d+[?#]\w+=.*"
)
_MARK = re.compile(r"\[redacted:[0-9a-f]{16}\]")
_keys: set[str] = set()
_known_secrets: set[str] = set()
"""These are the keys, and the values of variables that are named like one."""
_noticed: set[str] = set()
"""These stood where credentials do. No recording's key rests on them."""
_noticed_by: defaultdict[str, set[str]] = defaultdict(set)
"""These are the same by case, with the environment's under "". Each case must replay alone."""
_revealed: set[str] = set()
_key_variables: set[str] = set()
"""Settings say that these hold keys, whatever their names."""


def hide(secret: str, *, is_sent: bool = True) -> None:
    """Have `redact` hide this value from now on, unless it is too short to be a real secret."""
    if len(secret) >= SHORTEST_SECRET:
        _known_secrets.update(_spellings(secret))
        _keys.update(_spellings(secret) if is_sent else ())


@lru_cache(maxsize=256)
def _spellings(secret: str) -> list[str]:
    """A service may echo it inside JSON or a URL, where some of its characters are escaped."""
    in_json = json.dumps(secret)[1:-1]
    in_url = quote(secret, safe="", errors="replace")
    return [secret, in_json, in_json.replace("/", "\\/"), json.dumps(in_json)[1:-1], in_url]


def reveal(value: str) -> None:
    """Stop taking a variable's value for a secret, since it was only its name that looked so."""
    if value not in _revealed:
        _revealed.add(value)
        for values in (_keys, _known_secrets, _noticed, *_noticed_by.values()):
            values.difference_update(_spellings(value))


def hide_key(key: str) -> None:
    """Hide a service's key, unless it is one short word, as the placeholder "anything" is."""
    if not _PLACEHOLDER.fullmatch(key):
        hide(key)


def read_secret(name: str) -> str | None:
    """Return an environment variable's value, if it has one, and hide it from now on."""
    value = os.environ.get(name, "").strip()
    if value.startswith(STAND_IN):
        return None
    (hide_key if _NAME_OF_AN_API_KEY.search(name) else hide)(value)
    return value or None


@lru_cache(maxsize=1024)
def looks_secret(name: str) -> bool:
    """Say whether a name is like that of a key, a token or a password."""
    return bool(_SECRET_NAME.search(name))


@lru_cache(maxsize=1024)
def holds_a_credential(variable: str) -> bool:
    """Goes by a variable's name alone, since by its length a commit's hash would pass for a key."""
    return bool(_CREDENTIAL_VARIABLE.search(variable))


def expect_keys_in(variables: Iterable[str]) -> None:
    """Have `learn_environment` hide these, since a replay reads no key and a run reads it late."""
    _key_variables.update(variables)


def learn_environment() -> None:
    """Hide the credentials that users' own code reads, as far as names and places show them."""
    for name, value in current_environment().items():
        value = value.strip()
        if name in _key_variables and _may_be_a_key(value):
            _notice(value, "")
        if len(value) < _SHORTEST_GUESSED_SECRET or value in _revealed or STAND_IN in value:
            continue
        if looks_secret(name):
            hide(value, is_sent=False)
        elif holds_a_credential(name):
            _notice(value, "")
        elif "://" in value:
            notice_credentials(value, "")


def _may_be_a_key(value: str) -> bool:
    return len(value) >= SHORTEST_SECRET and not (
        STAND_IN in value or _PLACEHOLDER.fullmatch(value)
    )


def _notice(value: str, case: str) -> None:
    for values in (_noticed, _noticed_by[case]):
        values.update(_spellings(value))


def notice_credentials(data: Any, case: str) -> None:
    """Hide by value the credentials in what a tool gave, since a model may repeat them anywhere."""
    for text in strings_in(data):
        if _without_places(text) != text:
            for _, found in (one for place in _PLACES for one in place.findall(text)):
                value = found.rpartition(":")[2]
                # An ordinary word must not vanish from all other text.
                if len(value) >= SHORTEST_SECRET and re.search(r"\d", value):
                    _notice(value, case)


def holds_key(text: str) -> bool:
    """Say whether the text holds a key that is sent to a service."""
    # The set is copied because another thread may add to it.
    return any(key in text for key in tuple(_keys))


def holds_secret(text: str) -> bool:
    """Say whether the text holds any value that is being hidden."""
    return any(secret in text for secret in _known_secrets | _noticed)


def without_keys(text: str) -> str:
    """Return an answer as checks see it, which is as it was given, but for keys."""
    return _without(_keys, text)


def without_noticed(text: str, case: str) -> str:
    """Return the text without the credentials that this case has come across."""
    return _without(_noticed_by[case], text)


def for_a_model(text: str, *, urls: bool = False) -> str:
    """Redact text that a model may be sent. Recordings' keys rest on just what this leaves."""
    text = _without(_known_secrets, text)
    for place in _IN_A_URL if urls else ():
        text = place.sub(rf"\1{REDACTED}", text)
    return text


def redact(text: str) -> str:
    """Return the text made safe to print or store, with `[redacted]` in place of each secret."""
    secrets = _known_secrets | _noticed
    safe = _without(secrets, text)
    for secret in secrets if "..." in safe else ():  # A quotation may be cut inside one.
        if secret[:SHORTEST_SECRET] in safe:
            for end in range(len(secret), SHORTEST_SECRET - 1, -1):
                safe = safe.replace(f"{secret[:end]}...", f"{REDACTED}...")
    safe = _without_places(safe)
    return text if safe == text else safe  # Samples share their long texts.


def _without(secrets: set[str], text: str) -> str:
    found = [secret for secret in tuple(secrets) if secret in text]
    # The longest go first, since one secret may hold another.
    for secret in sorted(found, key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    # A lone surrogate cannot be written to any file or console.
    return text if text.isascii() else text.encode(errors="replace").decode()


def _holds_more_than_prose(text: str) -> bool:
    """The patterns are slow, and each needs one of these marks, or else a very long word."""
    marks = ("=", "://", ":\\/", '":', "':", "PRIVATE KEY")
    if any(mark in text for mark in marks):
        return True
    return max(map(len, text.split()), default=0) >= _SHORTEST_TOKEN


@lru_cache(maxsize=64)
def _without_places(text: str) -> str:
    if not _holds_more_than_prose(text):
        return text
    for place in _PLACES:
        text = place.sub(
            lambda one: one[0] if _NO_CREDENTIAL.fullmatch(one[2]) else one[1] + REDACTED, text
        )
    return text


def with_marks(text: str, case: str) -> str:
    """Put a mark in place of each value that the case knows. Only those who know it can read it."""
    for secret in sorted(
        _known_secrets | _noticed_by[""] | _noticed_by[case], key=len, reverse=True
    ):
        if secret in text:
            text = text.replace(secret, _mark(secret))
    return text


def has_marks(text: str) -> bool:
    """Say whether `with_marks` has put a mark in this text."""
    return bool(_MARK.search(text))


def without_marks(text: str) -> str:
    """Undo `with_marks`, or raise LookupError if one of the values is not known here."""
    if not has_marks(text):
        return text
    learn_environment()
    values = {_mark(secret): secret for secret in _known_secrets | _noticed}
    return _MARK.sub(lambda mark: values[mark[0]], text)


@cache
def _mark(secret: str) -> str:
    """The hash is a slow one, since a password may be short enough to guess."""
    slow = hashlib.pbkdf2_hmac("sha256", secret.encode(errors="replace"), b"genesis", 10_000)
    return f"[redacted:{slow[:8].hex()}]"


def redact_arguments(value: Any) -> Any:
    """Redact JSON data, in which the text under a key such as `password` is a credential too."""
    if isinstance(value, dict):
        return {
            redact(key): REDACTED
            if item and isinstance(item, str) and _NAME_OF_A_CREDENTIAL.fullmatch(key)
            else redact_arguments(item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [redact_arguments(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def redact_document(text: str) -> str:
    """Redact the strings in JSON text that we must read again.

    The document stays readable even if a password happens to be one of our own words.
    """
    data = json.loads(text)
    safe = redacted(data)
    return text if safe is data else json.dumps(safe, ensure_ascii=False)


def redacted(value: T) -> T:
    """Return JSON data or a model with its texts redacted, or the very same if none needs it."""
    safe: Any = value
    if isinstance(value, str):
        safe = redact(value)
    elif isinstance(value, BaseModel):
        fields = vars(value)
        for name in _fields_to_redact(type(value)):
            if item := fields.get(name):
                new = redact_arguments(item) if name == "arguments" else redacted(item)
                safe = safe if new is item or new == item else safe.model_copy(update={name: new})
    elif isinstance(value, list):
        safe = [redacted(item) for item in value]
    elif isinstance(value, dict):
        safe = {k: item if _is_our_word(k, item) else redacted(item) for k, item in value.items()}
    return value if safe is value or safe == value else safe


@cache
def _fields_to_redact(model: type[BaseModel]) -> list[str]:
    return [
        name
        for name, field in model.model_fields.items()
        if field.annotation not in _NUMBERS and not _FIELD_THAT_IDENTIFIES.fullmatch(name)
    ]


def _is_our_word(key: str, value: Any) -> bool:
    if key == "userId":  # A user's records are found by it, in order to be deleted.
        return True
    if key not in _KEYS_OF_OUR_WORDS or not isinstance(value, str):
        return False
    return bool(re.fullmatch(r"[a-z_]+", value))
