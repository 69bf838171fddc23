"""What an HTTP provider reads from the environment: `${NAME}` in its settings, and keys."""

import os
import re

from ..._util.errors import NoMeasurement
from ..._util.secrets import looks_secret, read_secret

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_AUTH_HEADER = re.compile("auth|key|token|secret|cookie|signature", re.IGNORECASE)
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
