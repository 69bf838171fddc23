"""Assertions on text."""

import re
from typing import Any, ClassVar, Literal

from pydantic import Field

from ...._util.errors import NoMeasurement
from ...._util.jsondata import as_text, brief, same
from ...context import AnswerContext, SuiteContext
from ...verdict import Verdict
from ..base import OnTheAnswer, Test, Threshold, WithTextOptions, register, require_value, some_text

_REGEX_SECONDS = 2
_DEFAULT_DISTANCE = 5
_LISTED_ITEM = re.compile(r'\s*"([^"]*)"|([^,，\n]+)')


class _OnText(WithTextOptions, OnTheAnswer):
    always_ignores_case: ClassVar[bool] = False

    value: Any = Field(default=None, description="What to check against.")

    def prepared(self, value: Any) -> str:
        """The value as text, without what this assertion ignores."""
        text = as_text(value)
        if self.trim:
            text = text.strip()
        if self.ignore_case or self.always_ignores_case:
            text = text.lower()
        return text

    def needle(self, value: Any) -> str:
        """A value to look for. Raises ValueError for an empty one, which every text holds."""
        return some_text(self.prepared(some_text(value)))


def _fact(holds: bool, if_so: str, if_not: str, value: Any) -> Verdict:
    verb = if_so if holds else if_not
    return Verdict(holds, f"{verb} {brief(value)}")


@register("equals")
class Equals(_OnText):
    """The answer is this text, or this JSON."""

    @property
    def wants_json(self) -> bool:
        """Any value but a text is compared with the reply's JSON."""
        return not isinstance(self.value, str)

    def build(self, suite: SuiteContext) -> Test:
        """Makes the test. Raises ValueError for no value, or for text options on JSON."""
        require_value(self)
        expected = self.value
        if (self.trim or self.ignore_case) and not isinstance(expected, str):
            raise ValueError("trim and ignoreCase need a text value. For JSON, use `matches`.")

        def test(found: Any, context: AnswerContext) -> Verdict:
            if isinstance(found, str) and isinstance(expected, str):
                is_equal = self.prepared(found) == self.prepared(expected)
            else:
                is_equal = same(found, expected)
            return _fact(is_equal, "equals", "does not equal", expected)

        return test


@register("contains")
class Contains(_OnText):
    """The answer holds this text; an array holds it as an item."""

    needs: ClassVar[Literal["one", "any", "all"]] = "one"
    """With `any` and `all`, the value is a list, or a text with commas between its items."""

    def _values(self) -> list[Any]:
        if self.needs != "one" and isinstance(self.value, list):
            return self.value
        if self.needs != "one" and isinstance(self.value, str):
            items = [quoted or plain.strip() for quoted, plain in _LISTED_ITEM.findall(self.value)]
            return [item for item in items if item]
        return [self.value]

    def build(self, suite: SuiteContext) -> Test:
        """Makes a test whose reason names the texts that were found, or those that were not."""
        values = self._values()
        if not values:
            raise ValueError("value must be some text")
        needles = [self.needle(value) for value in values]

        def test(found: Any, context: AnswerContext) -> Verdict:
            whole: str | list[str]
            if isinstance(found, list):  # ["category"] does not contain "cat"
                whole = [self.prepared(item) for item in found]
            else:
                whole = self.prepared(found)
            pairs = list(zip(values, needles, strict=True))
            present = [value for value, needle in pairs if needle in whole]
            absent = [value for value, needle in pairs if needle not in whole]
            holds = bool(present) if self.needs == "any" else not absent
            named = present if holds else absent
            shown = named if len(named) > 1 else named[0]
            return _fact(holds, "contains", "does not contain", shown)

        return test


@register("contains-any")
class ContainsAny(Contains):
    """The answer holds at least one of these texts."""

    needs = "any"


@register("contains-all")
class ContainsAll(Contains):
    """The answer holds each of these texts."""

    needs = "all"


@register("icontains")
class ContainsInAnyCase(Contains):
    """The answer holds this text, in upper or lower case."""

    always_ignores_case = True


@register("icontains-any")
class ContainsAnyInAnyCase(ContainsAny):
    """The answer holds at least one of these texts, in upper or lower case."""

    always_ignores_case = True


@register("icontains-all")
class ContainsAllInAnyCase(ContainsAll):
    """The answer holds each of these texts, in upper or lower case."""

    always_ignores_case = True


@register("starts-with")
class StartsWith(_OnText):
    """The answer starts with this text."""

    def build(self, suite: SuiteContext) -> Test:
        """Makes the test. Raises ValueError for an empty value, which starts every text."""
        start = self.needle(self.value)

        def test(found: Any, context: AnswerContext) -> Verdict:
            holds = self.prepared(found).startswith(start)
            return _fact(holds, "starts with", "does not start with", self.value)

        return test


@register("regex")
class MatchesRegex(_OnText):
    """This regular expression is found somewhere in the answer."""

    def build(self, suite: SuiteContext) -> Test:
        """Compiles the pattern, and makes a test that gives up on a search that is too slow."""
        import regex  # it has Python's syntax, and a time limit

        flags = regex.IGNORECASE if self.ignore_case else 0
        try:
            pattern = regex.compile(some_text(self.value), flags)
        except regex.error as error:
            raise ValueError(f"value is not a regular expression: {error}") from None

        def test(found: Any, context: AnswerContext) -> Verdict:
            text = as_text(found).strip() if self.trim else as_text(found)
            try:
                holds = bool(pattern.search(text, timeout=_REGEX_SECONDS))
            except TimeoutError:
                raise NoMeasurement(
                    f"The regex {brief(self.value)} took over {_REGEX_SECONDS} s. "
                    "Simplify it: nested repeats such as (a+)+ are the usual cause."
                ) from None
            return _fact(holds, "matches", "does not match", self.value)

        return test


@register("levenshtein")
class WithinEdits(_OnText):
    """The answer is at most a few edits from this text."""

    threshold: Threshold | None = Field(
        default=None, description=f"The most edits that pass. Default: {_DEFAULT_DISTANCE}."
    )

    def build(self, suite: SuiteContext) -> Test:
        """Makes a test that counts the characters to insert, delete or replace."""
        from rapidfuzz.distance import Levenshtein

        expected = self.needle(self.value)
        most = _DEFAULT_DISTANCE if self.threshold is None else self.threshold

        def test(found: Any, context: AnswerContext) -> Verdict:
            edits = Levenshtein.distance(self.prepared(found), expected)
            reason = f"is {edits} edits from {brief(self.value)}; the limit is {most:g}"
            return Verdict(edits <= most, reason)

        return test
