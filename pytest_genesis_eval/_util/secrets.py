"""Keeps keys out of everything that we print or store."""

import json
import os
import re
from typing import Any

_SECRET_NAME = re.compile(r"API_?KEY|_KEY$|TOKEN$|SECRET|PASSWORD", re.IGNORECASE)
_OUR_WORDS = {"source", "userAction", "event", "method", "status", "proposalType"}
_known: set[str] = set()


def hide(secret: str) -> None:
    # Placeholders such as "ollama" or "EMPTY" are ordinary words, which answers may hold.
    if len(secret) >= 8:
        _known.add(secret)


def read_secret(name: str) -> str | None:
    """The environment variable's value, which `redact` hides from now on."""
    hide(value := os.environ.get(name, "").strip())
    return value or None


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def secret_names() -> list[str]:
    return [name for name in os.environ if looks_secret(name)]


def learn_environment() -> None:
    """Also hide the keys that users' own code reads, as far as their names show them."""
    for name in secret_names():
        if len(os.environ[name]) >= 12:
            read_secret(name)


def holds_secret(text: str) -> bool:
    return any(secret in text for secret in tuple(_known))


def redact(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, "[redacted]")
    # A lone surrogate cannot be written to any file or console.
    return text.encode(errors="replace").decode()


def redact_document(text: str) -> str:
    """For JSON that we must read again, even if a password happens to be one of our own words."""

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {k: v if k in _OUR_WORDS and _is_word(v) else clean(v) for k, v in value.items()}
        if isinstance(value, list):
            return [*map(clean, value)]
        return redact(value) if isinstance(value, str) else value

    return json.dumps(clean(json.loads(text)), ensure_ascii=False) if holds_secret(text) else text


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[a-z_]+", value))
