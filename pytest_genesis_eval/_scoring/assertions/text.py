"""Assertions on text."""

from typing import Any

from ..._base.errors import NoMeasurement
from ..._base.jsondata import as_text, brief, is_number, same
from ..._formats.case import Assertion
from .kinds import Test, Verdict, kind

_REGEX_SECONDS = 2


def _needle(value: Any) -> str:
    if value == "" or not (isinstance(value, str) or is_number(value)):
        raise ValueError("value must be some text")
    return as_text(value)


@kind("equals", "value", wants_json=lambda spec: not isinstance(spec.value, str))
def _equals(spec: Assertion) -> Test:
    if "value" not in spec.model_fields_set:
        raise ValueError("value is required")

    def test(found: Any) -> Verdict:
        equal = same(found, spec.value)
        return Verdict(equal, f"{'equals' if equal else 'does not equal'} {brief(spec.value)}")

    return test


@kind("contains", "value")
def _contains(spec: Assertion) -> Test:
    needle = _needle(spec.value)

    def test(found: Any) -> Verdict:
        # In an array it must be an item: ["category"] does not contain "cat".
        holds = needle in (
            [as_text(i) for i in found] if isinstance(found, list) else as_text(found)
        )
        return Verdict(holds, f"{'contains' if holds else 'does not contain'} {brief(needle)}")

    return test


@kind("regex", "value")
def _regex(spec: Assertion) -> Test:
    import regex  # Python's syntax, with a time limit

    try:
        pattern = regex.compile(_needle(spec.value))
    except regex.error as error:
        raise ValueError(f"value is not a regular expression: {error}") from None

    def test(found: Any) -> Verdict:
        try:
            holds = bool(pattern.search(as_text(found), timeout=_REGEX_SECONDS))
        except TimeoutError:
            raise NoMeasurement(
                f"The regex {brief(spec.value)} took over {_REGEX_SECONDS} s. "
                "Simplify it: nested repeats such as (a+)+ are the usual cause."
            ) from None
        return Verdict(holds, f"{'matches' if holds else 'does not match'} {brief(spec.value)}")

    return test
