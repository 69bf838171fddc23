"""Keeps keys out of everything that we print or store."""

import os
import re

_SECRET_NAME = re.compile(r"API_?KEY|_KEY$|TOKEN$|SECRET|PASSWORD", re.IGNORECASE)
_known: set[str] = set()


def hide(secret: str) -> None:
    # Placeholders such as "ollama" or "EMPTY" are ordinary words, which answers may hold.
    if len(secret) >= 8:
        _known.add(secret)


def read_secret(name: str) -> str | None:
    """The environment variable's value, which `redact` hides from now on."""
    hide(value := os.environ.get(name, "").strip())
    return value or None


def secret_names() -> list[str]:
    return [name for name in os.environ if _SECRET_NAME.search(name)]


def learn_environment() -> None:
    """Also hide the keys that users' own code reads, as far as their names show them."""
    for name in secret_names():
        if len(os.environ[name]) >= 12:
            read_secret(name)


def redact(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, "[redacted]")
    # A lone surrogate cannot be written to any file or console.
    return text.encode(errors="replace").decode()
