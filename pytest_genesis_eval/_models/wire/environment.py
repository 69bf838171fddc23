"""What an HTTP provider reads from the environment: `${NAME}` in its settings, and keys."""

import os
import re
from collections.abc import Collection, Mapping

from ..._util.errors import NoMeasurement
from ..._util.secrets import STAND_IN, looks_secret, read_secret
from ..conditions import Conditions, condition_hash

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_AUTH_HEADER = re.compile("auth|key|token|secret|cookie|signature", re.IGNORECASE)
_CREDENTIAL = re.compile(r"bearer|credential|jwt|passw|session|(\b|_)pat\b", re.IGNORECASE)
_SHORTEST_UNNAMED_KEY = 16


def expanded(text: str) -> str:
    """The text with each `${NAME}` read from the environment, where that variable is set."""
    return _VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]).strip(), text)


def key_variables(text: str, header: str = "") -> list[str]:
    """The variables in a URL, or in this header's value, that hold a key or are not set.

    An ordinary value, such as `production`, is no key: it must not vanish from answers.
    """
    variables = []
    for variable in _VARIABLE.findall(text):
        value = os.environ.get(variable, "")
        is_key = (
            len(value) >= _SHORTEST_UNNAMED_KEY
            or looks_secret(variable)
            or _AUTH_HEADER.search(header)
        )
        if is_key or not value.strip():
            variables.append(variable)
    return variables


def header_conditions(headers: Mapping[str, str], listed_keys: Collection[str]) -> Conditions:
    """A hash of each variable in these headers that holds no key; None for one that is not set.

    Only names tell a key here. A value's length must not, or a commit's hash would pass for one.
    """
    conditions: dict[str, str | None] = {}
    for header, text in headers.items():
        if _AUTH_HEADER.search(header) or _CREDENTIAL.search(header):
            continue
        for variable in _VARIABLE.findall(text):
            if variable in listed_keys or looks_secret(variable) or _CREDENTIAL.search(variable):
                continue
            value = os.environ.get(variable, "").strip()
            is_set = bool(value) and not value.startswith(STAND_IN)
            conditions[f"${{{variable}}}"] = condition_hash(value) if is_set else None
    return conditions


def read_key(variable: str, *, required: bool) -> str | None:
    """The key in this variable, which from now on is hidden in all that we print or store."""
    key = read_secret(variable)
    if key is None and required:
        raise NoMeasurement(
            f"A reply is not recorded, and {variable} is not set. Set it, or name another "
            "variable in the suite's settings.",
            stops_run=True,
        )
    if key and not (key.isascii() and key.isprintable()):
        message = f"{variable} holds characters that no key has. Copy the key again."
        raise NoMeasurement(message, stops_run=True)
    return key
