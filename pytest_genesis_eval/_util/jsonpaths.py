"""JSONPath, strictly as in RFC 9535."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from jsonpath import CompoundJSONPath, JSONPath


_STEP = r"\.([A-Za-z_][A-Za-z0-9_]*)|\[(0|[1-9][0-9]{0,8})\]"


class Selected(NamedTuple):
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
    """Most paths are like `$.items[0].name`, and need not wait for the library to load."""
    if not re.fullmatch(rf"\$(?:{_STEP})*", path):
        return None
    return tuple(name or int(index) for name, index in re.findall(_STEP, path))


def check_path(path: str) -> str:
    if _plain_steps(path) is None:
        _compiled(path)
    return path


def select(path: str, document: Any) -> list[Selected]:
    if (steps := _plain_steps(path)) is not None:
        for step in steps:
            keys = range(len(document)) if isinstance(document, list) else document
            if not isinstance(document, dict | list) or step not in keys:
                return []
            document = document[step]  # type: ignore[index]
        return [Selected(steps, document)]
    query = _compiled(path)
    if isinstance(document, str):
        # The library would read a string as JSON text; only `$` can select one.
        return []
    return [Selected(match.parts, match.obj) for match in query.finditer(document)]
