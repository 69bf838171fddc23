"""Reads, writes, compares and selects from JSON as we accept it.

There are no repeated keys and no NaN, the depth is bounded, and `true` is not `1`. Values are
selected by JSONPath, strictly as in RFC 9535.
"""

import hashlib
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

MAX_DEPTH = 100
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SPACE = re.compile(r"[ \t\r\n]*")

# One step of a plain path: `.name` or `[index]`.
_PLAIN_STEP = r"\.([A-Za-z_][A-Za-z0-9_]*)|\[(0|[1-9][0-9]{0,8})\]"

Flaw = Literal["repeated key", "no number", "too deep", "half a pair"]
_WORDS_OF_FLAW: dict[Flaw, str] = {
    "repeated key": "the key {} is repeated",
    "no number": "{} is not a JSON number",
    "too deep": TOO_DEEP,
    "half a pair": "a string holds half of a surrogate pair",
}


class Unacceptable(ValueError):
    """Python would read this JSON, but we do not. `quoted` is the key or the number at fault."""

    def __init__(self, flaw: Flaw, quoted: str = "") -> None:
        super().__init__(_WORDS_OF_FLAW[flaw].format(quoted))
        self.flaw = flaw
        self.quoted = quoted


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise Unacceptable("repeated key", brief(key))
            seen.add(key)
    return result


def _finite_number(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise Unacceptable("no number", text[:20])
    return number


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object_without_repeats,
    parse_float=_finite_number,
    parse_constant=_finite_number,
)
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)
# These hashes are stored, in ids and recording keys: the text that is hashed must not change.
_ENCODER_FOR_HASHES = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def check_depth(value: Any) -> None:
    """Raise ValueError if arrays and objects are nested more than `MAX_DEPTH` deep."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, (dict, list))]
        if not containers:
            return
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    raise Unacceptable("too deep")


def _check_surrogates(value: Any) -> None:
    try:
        dump(value).encode()
    except UnicodeEncodeError:
        raise Unacceptable("half a pair") from None


def parse_at(text: str, start: int) -> tuple[Any, int]:
    """Return the JSON value that begins at `start`, and where it ends, or raise ValueError."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise Unacceptable("too deep") from None
    # Both checks walk the whole value, so they run only if the text shows that they could fail.
    opening_brackets = text.count("[", start, end) + text.count("{", start, end)
    if opening_brackets > MAX_DEPTH:
        check_depth(value)
    if _SURROGATE_ESCAPE.search(text, start, end):
        _check_surrogates(value)
    return value, end


def skip_space(text: str, start: int) -> int:
    """Return the first position from `start` on that is not JSON's white space."""
    match = _SPACE.match(text, start)
    return match.end() if match else start


def item_spans(text: str, after_bracket: int) -> Iterator[tuple[Any, int, int]]:
    """Yield each item of the sound array that opens at this position, with its start and end."""
    start = skip_space(text, after_bracket)
    while text[start] != "]":
        item, end = parse_at(text, start)
        yield item, start, end
        start = skip_space(text, end)
        if text[start] == ",":
            start = skip_space(text, start + 1)


def parse(text: str) -> Any:
    """Return the one JSON value that the text holds, or raise ValueError."""
    value, end = parse_at(text, skip_space(text, 0))
    end = skip_space(text, end)
    if end < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return value


def parse_or(text: str, default: Any) -> Any:
    """Return the one JSON value that the text holds, or else the default."""
    try:
        return parse(text)
    except ValueError:
        return default


def dump(value: Any) -> str:
    """Return compact JSON, with the keys in their order and non-ASCII text unescaped."""
    return _ENCODER.encode(value)


def as_text(value: Any) -> str:
    """Return a string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else dump(value)


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    """Return a copy of a JSON value with each of its strings changed. Keys stay as they are."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return value


def strings_in(value: Any) -> list[str]:
    """Return each string in a JSON value, in order, without the keys."""
    found: list[str] = []
    map_strings(value, found.append)
    return found


def shorten(text: str, limit: int) -> str:
    """Cut text to at most `limit` characters, ending it with `...` if any were lost."""
    if len(text) <= limit:
        return text
    return text[: limit - 3] + "..."


def brief(value: Any, limit: int = 80) -> str:
    """Return a value as JSON that is short enough to quote in a message."""
    return shorten(dump(value), limit)


def digest(value: Any, length: int = 16) -> str:
    """Return a hash of a JSON value, in hexadecimal, whatever the order of its keys."""
    text = _ENCODER_FOR_HASHES.encode(value)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def is_number(value: Any) -> bool:
    """Say whether a value is a JSON number, which `True` and `False` are not."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def same(left: Any, right: Any) -> bool:
    """Say whether two values are equal as JSON, where `1` is `1.0` but is not `true`."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, bool) != isinstance(right, bool):
        return False
    return bool(left == right)


def path_text(parts: Iterable[str | int]) -> str:
    """Write a sequence of keys and indexes as a JSONPath, such as `$[0].data.color`."""
    path = "$"
    for part in parts:
        if isinstance(part, str) and part.isidentifier():
            path += f".{part}"
        else:
            path += f"[{dump(part)}]"
    return path


if TYPE_CHECKING:
    from jsonpath import CompoundJSONPath, JSONPath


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
    """Return every value that the path selects in a JSON document.

    Most paths are plain, like `$.items[0].name`. Those are followed here, and python-jsonpath is
    imported only for the rest. Nearly all of the gain is that import: on the work of
    benchmarks/speed.py, using the library for every path takes 15% more instructions to replay one
    case, and 6% more to replay 1,000.
    """
    steps = _plain_steps(path)
    if steps is not None:
        return _follow(steps, document)
    query = _compiled(path)
    if isinstance(document, str):
        # The library would read a string as JSON text; only `$` can select one.
        return []
    return [Selected(match.parts, match.obj) for match in query.finditer(document)]
