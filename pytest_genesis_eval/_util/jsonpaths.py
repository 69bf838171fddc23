"""Selects values by JSONPath, strictly as in RFC 9535.

Most paths are plain, like `$.items[0].name`. Those are followed here, and python-jsonpath is
imported only for the rest. Nearly all of the gain is that import: on the work of
benchmarks/speed.py, using the library for every path takes 15% more instructions to replay one
case, and 6% more to replay 1,000.
"""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from jsonpath import CompoundJSONPath, JSONPath

# One step of a plain path: `.name` or `[index]`.
_PLAIN_STEP = r"\.([A-Za-z_][A-Za-z0-9_]*)|\[(0|[1-9][0-9]{0,8})\]"


class Selected(NamedTuple):
    """A value that a path selected, with the keys and indexes that lead to it."""

    parts: tuple[str | int, ...]
    value: Any


@lru_cache(maxsize=4096)
def _compiled(path: str) -> "JSONPath | CompoundJSONPath":
    import jsonpath

    try:
        return jsonpath.compile(path, strict=True)
    except jsonpath.JSONPathError as error:
        raise ValueError(
            f"{path!r} is not a JSONPath ({error.message}). Write it like $.items[0].name"
        ) from None


@lru_cache(maxsize=4096)
def _plain_steps(path: str) -> tuple[str | int, ...] | None:
    """Return the keys and indexes of a plain path, or None if the path needs the library."""
    if not re.fullmatch(rf"\$(?:{_PLAIN_STEP})*", path):
        return None
    return tuple(name or int(index) for name, index in re.findall(_PLAIN_STEP, path))


def _follow(steps: tuple[str | int, ...], document: Any) -> list[Selected]:
    value = document
    for step in steps:
        if isinstance(value, dict):
            is_there = step in value
        elif isinstance(value, list):
            is_there = isinstance(step, int) and step < len(value)
        else:
            is_there = False
        if not is_there:
            return []
        value = value[step]
    return [Selected(steps, value)]


def check_path(path: str) -> str:
    """Return the path if it is a valid JSONPath, and otherwise raise ValueError."""
    if _plain_steps(path) is None:
        _compiled(path)
    return path


def select(path: str, document: Any) -> list[Selected]:
    """Return every value that the path selects in a JSON document."""
    steps = _plain_steps(path)
    if steps is not None:
        return _follow(steps, document)
    query = _compiled(path)
    if isinstance(document, str):
        # The library would read a string as JSON text; only `$` can select one.
        return []
    return [Selected(match.parts, match.obj) for match in query.finditer(document)]
