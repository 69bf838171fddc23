"""What an HTTP provider reads from the environment: `${NAME}` in its settings, and keys."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from urllib.parse import parse_qsl, urlsplit

from ..._released.keys import was_taken_for_a_key
from ..._util.environment import current_environment
from ..._util.errors import NoMeasurement
from ..._util.secrets import (
    CREDENTIAL_WORDS,
    STAND_IN,
    hide,
    holds_a_credential,
    looks_secret,
    read_secret,
)
from ..input_hashes import UnkeyedInputs, input_hash

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# This goes by whole words, since `X-Author` and `X-Max-Tokens` do shape an answer.
HEADER_OF_A_KEY = re.compile(r"auth(?!ors?\b)|key\b|token\b|secret|cookie|signature", re.IGNORECASE)
# These words must end the name, since `X-Token-Budget` and `X-Session-Language` shape an answer.
_CREDENTIAL_HEADER = re.compile(
    rf"{CREDENTIAL_WORDS}|(auth(orization|entication|[-_]?key)?"
    r"|token|cookie|signature|session([-_]?id)?)$",
    re.IGNORECASE,
)
_SHORTEST_UNNAMED_KEY = 16
_VERSION_VARIABLE = re.compile(r"(^|_)(VERSION|VARIANT|REVISION)$", re.IGNORECASE)
_TRACING_HEADER = re.compile(
    r"trace|tracing|correlation|idempotency|user-agent|(request|span|job)[-_]?id", re.IGNORECASE
)
# GitHub, GitLab, CircleCI and Buildkite give these a new value in each run.
_CI_RUN_VARIABLE = re.compile(
    r"GITHUB_RUN_(ID|NUMBER|ATTEMPT)|CI_(JOB|PIPELINE)_(ID|IID|URL)"
    r"|CIRCLE_(BUILD_NUM|WORKFLOW_ID)|BUILDKITE_(BUILD|JOB)_ID"
)


def expanded(text: str) -> str:
    """The text with each `${NAME}` read from the environment, where that variable has a value."""
    return _VARIABLE.sub(lambda match: os.environ.get(match[1], "").strip() or match[0], text)


def unset_empty_variables(*prefixes: str) -> None:
    """Removes the empty variables whose names start so, for an SDK that takes one for a value.

    CI gives an empty value for each secret that does not exist.
    """
    for name, value in current_environment().items():
        if name.startswith(prefixes) and not value.strip():
            os.environ.pop(name, None)


def has_unset_variable(text: str) -> bool:
    """Whether some `${NAME}` in the text has no value, as a secret has none for a fork."""
    return not all(os.environ.get(name, "").strip() for name in _VARIABLE.findall(text))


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
            or HEADER_OF_A_KEY.search(header)
        )
        if is_key or not value.strip():
            variables.append(variable)
    return variables


def credentials_in(headers: Mapping[str, str]) -> list[str]:
    """The variables in those headers that are named as carrying a key.

    A session's header does not count: its value may be an ordinary word, which answers hold.
    """
    values = [
        value
        for header, value in headers.items()
        if _CREDENTIAL_HEADER.search(header) and HEADER_OF_A_KEY.search(header)
    ]
    return [
        name for name in _VARIABLE.findall(" ".join(values)) if not _VERSION_VARIABLE.search(name)
    ]


def hide_keys_in(url: str) -> None:
    """Hides a key that is written into a URL, since a server's error may quote the address."""
    parts = urlsplit(url)
    for name, value in [("secret", parts.password or ""), *parse_qsl(parts.query)]:
        if HEADER_OF_A_KEY.search(name) and len(value) >= _SHORTEST_UNNAMED_KEY:
            hide(value)


def header_inputs(headers: Mapping[str, str], listed_keys: Collection[str]) -> UnkeyedInputs:
    """Returns a hash of each variable in these headers that may shape an answer.

    It is None for a variable that is not set, so that a recording under any value fits. The same
    goes for one of the `listed_keys`, which may have been listed only after a recording was made.
    """
    inputs: dict[str, str | None] = {}
    for _, variable in _counted_variables(headers):
        value = os.environ.get(variable, "").strip()
        is_set = bool(value) and not value.startswith(STAND_IN)
        counts = is_set and variable not in listed_keys
        inputs[f"${{{variable}}}"] = input_hash(value) if counts else None
    return inputs


def shapes_no_answer(header: str) -> bool:
    """Says whether a header is named as one that carries a credential, or labels a request."""
    return bool(_CREDENTIAL_HEADER.search(header) or _TRACING_HEADER.search(header))


def newly_counted(headers: Mapping[str, str]) -> set[str]:
    """Names the inputs of these headers that release 0.2.0 left out."""
    counted = list(_counted_variables(headers))
    as_before = {name for header, name in counted if not was_taken_for_a_key(header, name)}
    return {f"${{{name}}}" for _, name in counted if name not in as_before}


def _counted_variables(headers: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for header, text in headers.items():
        for variable in _VARIABLE.findall(text):
            is_key = _CREDENTIAL_HEADER.search(header) and not _VERSION_VARIABLE.search(variable)
            if not (is_key or holds_a_credential(variable) or _only_labels_a_run(header, variable)):
                yield header, variable


def _only_labels_a_run(header: str, variable: str) -> bool:
    return bool(_TRACING_HEADER.search(header) or _CI_RUN_VARIABLE.fullmatch(variable))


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
