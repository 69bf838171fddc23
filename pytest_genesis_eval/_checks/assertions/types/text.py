"""Assertions on text."""

import re
from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from ...._util.jsondata import as_text, brief
from ...cells import Item, as_list, comparable_with, items_between_commas
from ...context import AnswerContext, SuiteContext
from ...results import Verdict
from ...texts import (
    Reading,
    TextPattern,
    equivalent,
    holds_text,
    starts_with,
    without_escapes,
    without_needless_escapes,
)
from ..base import OnTheAnswer, Test, Threshold, WithTextOptions, register, require_value, some_text

_DEFAULT_DISTANCE = 5
_CITATION = re.compile(r"\s*\[\d+\]\s*")


class _Spellings(NamedTuple):
    """These say which spellings of the JSON in a text are searched. Other text has only one."""

    as_written: bool
    respelt: bool
    """This is the same JSON with only the escapes that it needs."""
    unescaped: bool
    """Here even quotes and line breaks are themselves."""
    in_keys: bool
    """Escapes are read in keys too, and not only in values."""

    def of(self, text: str) -> set[str]:
        """Returns those spellings of the text."""
        spellings = set()
        if self.as_written:
            spellings.add(text)
        if self.respelt:
            spellings.add(without_needless_escapes(text, in_keys=self.in_keys))
        if self.unescaped:
            spellings.add(without_escapes(text, in_keys=self.in_keys))
        return spellings


class _OnText(WithTextOptions, OnTheAnswer):
    always_ignores_case: ClassVar[bool] = False

    value: Any = Field(
        default=None, description="The answer is checked against this value. This key is required."
    )

    def reading_for(self, value: Any) -> Reading:
        """How the answer is read to be compared with this value."""
        ignore_case = self.ignore_case or self.always_ignores_case
        return Reading.for_value(as_text(value), trim=self.trim, ignore_case=ignore_case)

    def needle(self, value: Any) -> str:
        """A value to look for. Raises ValueError for an empty one, which every text holds."""
        return some_text(self.reading_for(value).of(some_text(value)))

    def spellings_for(self, value: Any, *, forbids: bool) -> _Spellings:
        """The spellings of a JSON answer in which this value is looked for."""
        text = as_text(value)
        if text.isspace():  # A line break by itself is about the layout, not about what is said.
            return _Spellings(as_written=True, respelt=False, unescaped=False, in_keys=False)
        # Neither the 3 in \u00f3 nor an escaped key is proof that the answer says something.
        return _Spellings(
            as_written=forbids or "\\" in text,
            respelt=True,
            unescaped=True,
            in_keys=forbids or '"' in text,
        )

    def read(self, found: Any) -> set[str]:
        """The answer as it is compared with the value: as written, and with its JSON respelt."""
        text = as_text(found)
        reading = self.reading_for(self.value)
        return {reading.of(spelling) for spelling in {text, without_needless_escapes(text)}}


def _fact(holds: bool, if_so: str, if_not: str, value: Any) -> Verdict:
    verb = if_so if holds else if_not
    return Verdict(holds, f"{verb} {brief(value)}")


@register("equals")
class Equals(_OnText):
    """This passes when the answer is the text in `value`, or the JSON if `value` is no text."""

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
                is_equal = self.reading_for(expected).of(expected) in self.read(found)
            else:
                is_equal = equivalent(comparable_with(found, expected), found)
            return _fact(is_equal, "equals", "does not equal", expected)

        return test


def _texts_to_search(found: Any, reading: Reading, spellings: _Spellings) -> set[str]:
    """The items of an array, or else each spelling of the text."""
    if isinstance(found, list):
        return {reading.of(as_text(item)) for item in found}
    return {reading.of(spelling) for spelling in spellings.of(as_text(found))}


@register("contains")
class Contains(_OnText):
    """This passes when the answer holds `value` as text, or an array at `path` has that item."""

    needs: ClassVar[Literal["one", "any", "all"]] = "one"
    """With `any` and `all`, the value is a list, or a text with commas between its items."""

    def _items(self, *, forbids: bool) -> list[Item]:
        if self.needs == "one":
            return [Item(self.value)]
        # [1] may be a citation or a list. Each way round, it is read so that fewer answers pass.
        if not forbids and isinstance(self.value, str) and _CITATION.fullmatch(self.value):
            return [Item(self.value.strip())]
        listed = as_list(self.value)
        if not listed and isinstance(self.value, str):  # A cell with only `[]` is that text.
            bans_each = forbids and self.needs == "any"
            return items_between_commas(self.value, in_doubt_too=bans_each)
        return [Item(value) for value in ([self.value] if listed is None else listed)]

    def _search_for(self, values: list[Any], *, forbids: bool) -> Callable[[Any], set[str]]:
        """Makes a function that gives those of the values that an answer holds, each as text."""
        needles = [self.needle(value) for value in values]
        ways = [
            (self.reading_for(value), self.spellings_for(value, forbids=forbids))
            for value in values
        ]

        def search(found: Any) -> set[str]:
            # The values that are looked for in the same way share one reading of the answer.
            texts = {way: _texts_to_search(found, *way) for way in set(ways)}
            held = set()
            for value, needle, way in zip(values, needles, ways, strict=True):
                if isinstance(found, list):  # ["category"] does not contain "cat"
                    is_there = needle in texts[way]
                else:
                    is_there = any(holds_text(text, needle) for text in texts[way])
                if is_there:
                    held.add(as_text(value))
            return held

        return search

    def _is_among(self, item: Item, held: set[str]) -> bool:
        if as_text(item.written) in held:
            return True
        if self.needs == "any":
            return not held.isdisjoint(item.meant)
        return bool(item.meant) and held.issuperset(item.meant)

    def build(self, suite: SuiteContext) -> Test:
        """Makes a test whose reason names the texts that were found, or those that were not."""
        items = self._items(forbids=suite.forbids)
        if not items:
            raise ValueError("value must be some text")
        values = [value for item in items for value in (item.written, *item.meant)]
        search = self._search_for(values, forbids=suite.forbids)

        def test(found: Any, context: AnswerContext) -> Verdict:
            held = search(found)
            present = [item.written for item in items if self._is_among(item, held)]
            absent = [item.written for item in items if not self._is_among(item, held)]
            holds = bool(present) if self.needs == "any" else not absent
            named = present if holds else absent
            shown = named if len(named) > 1 else named[0]
            return _fact(holds, "contains", "does not contain", shown)

        return test


@register("contains-any")
class ContainsAny(Contains):
    """This passes when the answer holds at least one of the texts that `value` lists."""

    needs = "any"


@register("contains-all")
class ContainsAll(Contains):
    """This passes when the answer holds each of the texts that `value` lists."""

    needs = "all"


@register("icontains")
class ContainsInAnyCase(Contains):
    """This passes when the answer holds the text in `value`, in upper or lower case."""

    always_ignores_case = True


@register("icontains-any")
class ContainsAnyInAnyCase(ContainsAny):
    """This passes when the answer holds at least one text of `value`, in upper or lower case."""

    always_ignores_case = True


@register("icontains-all")
class ContainsAllInAnyCase(ContainsAll):
    """This passes when the answer holds each text of `value`, in upper or lower case."""

    always_ignores_case = True


@register("starts-with")
class StartsWith(_OnText):
    """This passes when the answer starts with the text in `value`."""

    def build(self, suite: SuiteContext) -> Test:
        """Makes the test. Raises ValueError for an empty value, which starts every text."""
        start = self.needle(self.value)

        def test(found: Any, context: AnswerContext) -> Verdict:
            holds = any(starts_with(text, start) for text in self.read(found))
            return _fact(holds, "starts with", "does not start with", self.value)

        return test


@register("regex")
class MatchesRegex(_OnText):
    """This passes when the regular expression in `value` is found somewhere in the answer."""

    def build(self, suite: SuiteContext) -> Test:
        """Compiles the pattern, and makes a test that gives up on a search that is too slow."""
        pattern = TextPattern(some_text(self.value), ignore_case=self.ignore_case)
        source = as_text(self.value)
        names_a_backslash = "\\\\" in source
        spellings = _Spellings(
            as_written=suite.forbids or names_a_backslash,
            respelt=suite.forbids or not names_a_backslash,
            unescaped=suite.forbids,  # A quote inside a string could pass for the JSON's own.
            in_keys=suite.forbids or '"' in source,
        )

        def test(found: Any, context: AnswerContext) -> Verdict:
            text = as_text(found).strip() if self.trim else as_text(found)
            holds = any(pattern.is_found_in(one) for one in sorted(spellings.of(text)))
            return _fact(holds, "matches", "does not match", self.value)

        return test


@register("levenshtein")
class WithinEdits(_OnText):
    """This passes when a few edits would turn the answer into the text in `value`."""

    threshold: Threshold | None = Field(
        default=None,
        description="At most this many characters may be added, removed or replaced. Without it, "
        f"the most is {_DEFAULT_DISTANCE}.",
    )

    def build(self, suite: SuiteContext) -> Test:
        """Makes a test that counts the characters to insert, delete or replace."""
        from rapidfuzz.distance import Levenshtein

        expected = self.needle(self.value)
        most = _DEFAULT_DISTANCE if self.threshold is None else self.threshold

        def test(found: Any, context: AnswerContext) -> Verdict:
            edits = min(Levenshtein.distance(text, expected) for text in self.read(found))
            reason = f"is {edits} edits from {brief(self.value)}; the limit is {most:g}"
            return Verdict(edits <= most, reason)

        return test
