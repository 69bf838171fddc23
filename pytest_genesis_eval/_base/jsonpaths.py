"""JSONPath, strictly as in RFC 9535."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from jsonpath import CompoundJSONPath, JSONPath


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


def check_path(path: str) -> str:
    _compiled(path)
    return path


def select(path: str, document: Any) -> list[Selected]:
    query = _compiled(path)
    if isinstance(document, str):
        # The library would read a string as JSON text; only the root can select a string.
        return [Selected((), document)] if path == "$" else []
    return [Selected(match.parts, match.obj) for match in query.finditer(document)]
