"""Assertions on text."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from ..._util.errors import NoMeasurement
from ..._util.jsondata import as_text, brief, is_number, same
from .kinds import TEXT_KEYS, SuiteContext, Test, Verdict, kind, required
from .spec import Assertion

_REGEX_SECONDS = 2
_DEFAULT_DISTANCE = 5


def prepared(spec: Assertion, value: Any) -> str:
    text = as_text(value).strip() if spec.trim else as_text(value)
    return text.lower() if spec.ignore_case or "icontains" in spec.type else text


def some_text(value: Any) -> str:
    if value == "" or not (isinstance(value, str) or is_number(value)):
        raise ValueError("value must be some text")
    return as_text(value)


def _needle(spec: Assertion, value: Any) -> str:
    return some_text(prepared(spec, some_text(value)))


def _fact(holds: bool, yes: str, no: str, value: Any) -> Verdict:
    return Verdict(holds, f"{yes if holds else no} {brief(value)}")


@kind("equals", *TEXT_KEYS, wants_json=lambda spec: not isinstance(spec.value, str))
def _equals(spec: Assertion, _: SuiteContext) -> Test:
    expected = required(spec, "value")
    if (spec.trim or spec.ignore_case) and not isinstance(expected, str):
        raise ValueError("trim and ignoreCase need a text value. For JSON, use `matches`.")

    def test(found: Any, _: object) -> Verdict:
        texts = isinstance(found, str) and isinstance(expected, str)
        equal = (
            prepared(spec, found) == prepared(spec, expected) if texts else same(found, expected)
        )
        return _fact(equal, "equals", "does not equal", expected)

    return test


def _contains(
    spec: Assertion, _: SuiteContext, *, enough: Callable[[Iterable[bool]], bool] | None
) -> Test:
    values = [spec.value]
    if enough and isinstance(spec.value, str):
        items = re.findall(r'\s*"([^"]*)"|([^,，\n]+)', spec.value)
        values = [quoted or plain.strip() for quoted, plain in items if quoted or plain.strip()]
    elif enough and isinstance(spec.value, list):
        values = spec.value
    needles = [_needle(spec, value) for value in values or [""]]

    def test(found: Any, _: object) -> Verdict:
        # In an array it must be an item: ["category"] does not contain "cat".
        whole = (
            [prepared(spec, i) for i in found] if isinstance(found, list) else prepared(spec, found)
        )
        holds = (enough or all)(needle in whole for needle in needles)
        named = [v for v, needle in zip(values, needles, strict=True) if (needle in whole) == holds]
        return _fact(holds, "contains", "does not contain", named if len(named) > 1 else named[0])

    return test


for _name in ("contains", "icontains"):
    for _suffix, _enough in (("", None), ("-any", any), ("-all", all)):
        kind(_name + _suffix, *TEXT_KEYS)(partial(_contains, enough=_enough))


@kind("starts-with", *TEXT_KEYS)
def _starts_with(spec: Assertion, _: SuiteContext) -> Test:
    start = _needle(spec, spec.value)
    return lambda found, _: _fact(
        prepared(spec, found).startswith(start), "starts with", "does not start with", spec.value
    )


@kind("regex", *TEXT_KEYS)
def _regex(spec: Assertion, _: SuiteContext) -> Test:
    import regex  # Python's syntax, with a time limit

    try:
        pattern = regex.compile(some_text(spec.value), regex.IGNORECASE * spec.ignore_case)
    except regex.error as error:
        raise ValueError(f"value is not a regular expression: {error}") from None

    def test(found: Any, _: object) -> Verdict:
        text = as_text(found).strip() if spec.trim else as_text(found)
        try:
            holds = bool(pattern.search(text, timeout=_REGEX_SECONDS))
        except TimeoutError:
            raise NoMeasurement(
                f"The regex {brief(spec.value)} took over {_REGEX_SECONDS} s. "
                "Simplify it: nested repeats such as (a+)+ are the usual cause."
            ) from None
        return _fact(holds, "matches", "does not match", spec.value)

    return test


@kind("levenshtein", *TEXT_KEYS, "threshold")
def _levenshtein(spec: Assertion, _: SuiteContext) -> Test:
    from rapidfuzz.distance import Levenshtein

    expected = _needle(spec, spec.value)
    most = _DEFAULT_DISTANCE if spec.threshold is None else spec.threshold

    def test(found: Any, _: object) -> Verdict:
        edits = Levenshtein.distance(prepared(spec, found), expected)
        return Verdict(
            edits <= most, f"is {edits} edits from {brief(spec.value)}; the limit is {most:g}"
        )

    return test
