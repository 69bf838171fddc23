"""Assertions on what an agent did: the tools that it called, and the context that it retrieved."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from pydantic import Field

from ...._util.errors import NoMeasurement
from ...._util.jsondata import as_text, brief, is_number, parse_or
from ...cells import as_items, as_list, comparable_with
from ...context import HOW_TO_GIVE_CONTEXT, AnswerContext, SuiteContext
from ...identity import NEGATION
from ...results import Verdict
from ...texts import ACCENT, composed, without_escapes
from ...tool_use import ToolUse
from ..base import (
    Assertion,
    Test,
    Threshold,
    WithFeedback,
    assertion_types,
    check_share,
    register,
    some_text,
)
from .json_data import ComparesJson

_MISMATCHES_SHOWN = 8
_CALLS_SHOWN = 30
_ARGUMENTS_LENGTH = 60


class _Expected(NamedTuple):
    """A check looks for such a call. Without a name or a result, any will do."""

    name: Any
    arguments: dict[str, Any]
    result: Any = None


def _looks_like_an_assertion(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    kind = value.get("type", next(iter(value)) if len(value) == 1 else "")
    return str(kind).removeprefix(NEGATION) in assertion_types()


class _OnToolCalls(ComparesJson, WithFeedback):
    sees_the_whole_scope = True

    allow_crash: bool = Field(
        default=False,
        description="With `true`, a call that crashed is as good as any other. Without it, such a "
        "call counts only where it is forbidden.",
    )

    @property
    def reads_tool_calls(self) -> bool:
        """It looks at nothing else."""
        return True

    def mismatches(self, expected: _Expected, call: ToolUse, *, needs_success: bool) -> list[str]:
        """Says how a call of the expected tool is not the expected call."""
        given = call.arguments if isinstance(call.arguments, dict) else {}
        for name, value in expected.arguments.items():
            # It would never be equal, so a check that forbids it would always pass.
            if _looks_like_an_assertion(value) and isinstance(given.get(name), str | int | float):
                raise NoMeasurement(
                    f"{self.type} compares {name} with {brief(value)} as data. To check it, write "
                    f"an assertion of its own, with `tool: {call.name}` and `argument: {name}`."
                )
        found = self.matcher().argument_mismatches(expected.arguments, given)
        if found:
            return found
        if call.crashed and needs_success and not self.allow_crash:
            return [call.crash]
        if expected.result is None:
            return []
        wanted = comparable_with(call.result, expected.result)
        if isinstance(wanted, dict) and isinstance(call.result, dict):
            found = self.matcher().argument_mismatches(wanted, call.result)
        else:
            found = list(self.matcher().mismatches(wanted, call.result))
        return [f"in its result, {one}" for one in found]


def _but(name: str, mismatches: Sequence[list[str]]) -> str:
    """Says how the closest of a tool's calls differs from the expected one."""
    return f"{name} was called, but {'; '.join(min(mismatches, key=len)[:_MISMATCHES_SHOWN])}"


@register("tool-called")
class ToolCalled(_OnToolCalls):
    """This passes when the model called a tool."""

    template_keys = ("value", "arguments", "result")

    value: Any = Field(
        default=None,
        description="Only calls of the tool that has this name count. Without it, calls of any "
        "tool count.",
    )
    arguments: dict[str, Any] | None = Field(
        default=None,
        description="Only calls that include these arguments count. They may have others too.",
    )
    result: Any = Field(
        default=None,
        description="Only calls that got this result count. If it is an object, the result may "
        "have other keys too.",
    )
    min: int | None = Field(
        default=None,
        ge=0,
        description="There must be at least this many such calls. Without it, there must be one, "
        "unless `max` is 0.",
    )
    max: int | None = Field(
        default=None, ge=0, description="There may be at most this many such calls."
    )

    @property
    def _fewest(self) -> int:
        if self.min is not None:
            return self.min
        return 0 if self.max == 0 else 1

    def build(self, suite: SuiteContext) -> Test:
        """Makes the test. Raises ValueError for an unknown tool, or bounds that mean nothing."""
        if self.value is not None:
            suite.check_tool_name(self.value)
        if suite.forbids or self._fewest == 0:  # A misspelt argument would always pass.
            suite.check_argument_names(self.value, self.arguments or {})
        if self.max is None and self._fewest == 0:
            raise ValueError("min = 0 needs a max, or else every answer passes")
        if self.max is not None and self._fewest > self.max:
            raise ValueError("min must be at most max")
        return partial(self._test, forbids=suite.forbids)

    def _test(self, found: Any, context: AnswerContext, *, forbids: bool) -> Verdict:
        all_calls = context.calls_for(self.type, [self.value])
        named = [call for call in all_calls if self.value in (None, call.name)]
        made = [call for call in named if not self._mismatches(call, needs_success=False)]
        fitting = [call for call in made if not self._mismatches(call, needs_success=not forbids)]
        if self.max is not None and len(made) > self.max:
            return Verdict(False, f"{self._how_often(made)}; max is {self.max}")
        if not fitting:
            return Verdict(self._fewest == 0, self._why_not_called(made or named, all_calls))
        if self.min is None and self.max is None:
            first = fitting[0]
            fact = f"{first.name} was called with {brief(first.arguments)}"
            return Verdict(True, first.placed(fact))
        if len(fitting) < self._fewest:
            sound = " without a crash" if len(fitting) < len(made) else ""
            return Verdict(False, f"{self._how_often(fitting)}{sound}; min is {self._fewest}")
        return Verdict(True, self._how_often(made))

    def _how_often(self, calls: list[ToolUse]) -> str:
        times = "once" if len(calls) == 1 else f"{len(calls)} times"
        return f"{self.value or 'a tool'} was called {times}"

    def _why_not_called(self, named: list[ToolUse], all_calls: list[ToolUse]) -> str:
        if named:
            closest = min(named, key=lambda call: len(self._mismatches(call)))
            return _but(closest.name, [self._mismatches(closest)])
        if not self.value:
            return "no tool was called"
        if all_calls:
            called = ", ".join(call.name for call in all_calls)
            return f"{self.value} was not called; it called {called}"
        return f"{self.value} was not called"

    def _mismatches(self, call: ToolUse, *, needs_success: bool = True) -> list[str]:
        given = call.arguments if isinstance(call.arguments, dict) else {}
        wanted = {
            name: comparable_with(given.get(name), value)
            for name, value in (self.arguments or {}).items()
        }
        expected = _Expected(self.value, wanted, self.result)
        return self.mismatches(expected, call, needs_success=needs_success)


def _read_expected(written: Any) -> _Expected:
    if isinstance(written, str):
        return _Expected(written, {})
    if isinstance(written, dict) and written.keys() <= {"name", "arguments", "result"}:
        name = written.get("name")
        arguments = written.get("arguments", {})
        if isinstance(name, str) and isinstance(arguments, dict):
            return _Expected(name, arguments, written.get("result"))
    raise ValueError(f"each call in value is a name or {{name, arguments}}, not {brief(written)}")


def _call_text(name: str, arguments: Any) -> str:
    return f"{name} {brief(arguments, _ARGUMENTS_LENGTH)}" if arguments else name


def _side_by_side(expected: Sequence[_Expected], calls: Sequence[ToolUse]) -> str:
    left = ["expected", *(_call_text(one.name, one.arguments) for one in expected)]
    right = ["called", *(call.placed(_call_text(call.name, call.arguments)) for call in calls)]
    width = max(map(len, left))
    rows = [f"{a:<{width}}  |  {b}".rstrip() for a, b in zip_longest(left, right, fillvalue="")]
    if len(rows) > _CALLS_SHOWN:
        rows[_CALLS_SHOWN:] = [f"... and {len(rows) - _CALLS_SHOWN} more"]
    return "\n".join(rows)


@register("tool-sequence")
class ToolSequence(_OnToolCalls):
    """This passes when the model's tool calls fit a list, in the way that `mode` says."""

    value: Any = Field(
        default=None,
        description="This lists the calls, each as a tool's name or as `{name, arguments, "
        "result}`. This key is required.",
    )
    mode: Literal["in-order", "exact", "any-order", "only"] = Field(
        default="in-order",
        description="`in-order` and `any-order` need all the listed calls, and allow others among "
        "them. `exact` needs just these calls, in order. `only` forbids any call that is not "
        "listed.",
    )

    def build(self, suite: SuiteContext) -> Test:
        """Makes a test whose reason sets the expected calls beside the real ones."""
        listed = as_list(self.value)
        if listed is None:
            raise ValueError("value must be a list of tools' names, or of {name, arguments}")
        if not listed and self.mode in ("in-order", "any-order"):
            raise ValueError('an empty list always passes. For no call at all, use mode "exact".')
        expected = [_read_expected(written) for written in listed]
        for one in expected:
            suite.check_tool_name(one.name)
            if suite.forbids:
                suite.check_argument_names(one.name, one.arguments)
        # Where the calls are forbidden, those that crashed count.
        check = self.model_copy(update={"allow_crash": True}) if suite.forbids else self
        find_fault = {
            "in-order": check._out_of_order,
            "exact": check._first_difference,
            "any-order": check._missing,
            "only": check._outside_the_list,
        }[self.mode]

        def test(found: Any, context: AnswerContext) -> Verdict:
            calls = context.calls_for(self.type, [one.name for one in expected])
            fault = find_fault(expected, calls)
            fact = fault or f"the tool calls are as listed ({self.mode})"
            return Verdict(fault is None, f"{fact}\n{_side_by_side(expected, calls)}")

        return test

    def _fits(self, expected: _Expected, call: ToolUse) -> bool:
        if call.name != expected.name:
            return False
        return not self.mismatches(expected, call, needs_success=self.mode != "only")

    def _not_called(self, expected: _Expected, calls: Sequence[ToolUse]) -> str:
        """Says that no call fits, and how the closest one of that name differs."""
        namesakes = [call for call in calls if call.name == expected.name]
        if not namesakes:
            return f"{expected.name} was not called"
        mismatches = [self.mismatches(expected, one, needs_success=True) for one in namesakes]
        return _but(expected.name, mismatches)

    def _out_of_order(self, expected: list[_Expected], calls: list[ToolUse]) -> str | None:
        later_calls = iter(calls)
        for position, one in enumerate(expected):
            if any(self._fits(one, call) for call in later_calls):
                continue
            if any(self._fits(one, call) for call in calls):
                return f"{one.name} was not called after {expected[position - 1].name}"
            return self._not_called(one, calls)
        return None

    def _first_difference(self, expected: list[_Expected], calls: list[ToolUse]) -> str | None:
        for number, (one, call) in enumerate(zip_longest(expected, calls), 1):
            if one is None:
                return f"call {number}, {call.name}, was not expected"
            if call is None:
                return f"call {number} should be {one.name}, but there is none"
            if call.name != one.name:
                return f"call {number} should be {one.name}, but is {call.name}"
            if not self._fits(one, call):
                return f"call {number}: {self._not_called(one, [call])}"
        return None

    def _missing(self, expected: list[_Expected], calls: list[ToolUse]) -> str | None:
        from ...any_order import largest_pairing

        fits = [[n for n, call in enumerate(calls) if self._fits(one, call)] for one in expected]
        paired = set(largest_pairing(fits).values())
        for position, one in enumerate(expected):
            if not fits[position]:
                return self._not_called(one, calls)
            if position not in paired:
                return f"{one.name} was not called often enough"
        return None

    def _outside_the_list(self, expected: list[_Expected], calls: list[ToolUse]) -> str | None:
        for call in calls:
            if not any(self._fits(one, call) for one in expected):
                return f"{_call_text(call.name, call.arguments)} is not in the list"
        return None


def _tidy(text: str) -> str:
    return composed(" ".join(text.split()))


def _texts_in(value: Any) -> Iterator[str]:
    """Yields every plain value, also of JSON that a tool gave as text."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        value = parse_or(value, value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
    elif value is not None:
        text = as_text(value)
        for spelling in {text, without_escapes(text)}:  # JSON may be cut off, or stand in prose.
            yield _tidy(spelling)


def _pattern_for(value: Any) -> re.Pattern[str]:
    """Matches a passage or an id, but not as part of a longer id: `doc-1` is not in `doc-12`."""
    text = _tidy(some_text(value))
    if is_number(value) or value.isdecimal():
        return re.compile(rf"\A{re.escape(text)}\Z")  # Any passage may happen to hold a number.
    before = r"(?<!\w)(?<!\w[-./])" if re.match(r"\w", composed(value), re.ASCII) else ""
    after = r"(?![-./]?\w)" if re.search(r"\w\Z", composed(value), re.ASCII) else ""
    return re.compile(f"{before}{re.escape(text)}(?!{ACCENT}){after}", re.ASCII)


@register("retrieved")
class Retrieved(Assertion):
    """This passes when the retrieved context holds the given passages or ids."""

    reason_stands_alone = True
    sees_the_whole_scope = True

    value: Any = Field(
        default=None,
        description="The context must hold this passage or id, or those in this list. With "
        "`not-retrieved`, it must hold none of them. This key is required.",
    )
    threshold: Threshold | None = Field(
        default=None,
        description="At least this share of the list must be in the context. Without it, all must "
        "be.",
    )

    def build(self, suite: SuiteContext) -> Test:
        """Makes a test whose score is the share found. Without a context it is an error."""
        values = as_items(self.value)
        wanted = [(value, _pattern_for(value)) for value in values]
        check_share(self.threshold)

        def test(found: Any, context: AnswerContext) -> Verdict:
            retrieved = context.retrieved
            if retrieved is None:
                raise NoMeasurement(f"{self.type} sees no context. {HOW_TO_GIVE_CONTEXT}.")
            # A mapping from ids to passages has its ids as keys.
            texts = list(
                _texts_in([[*retrieved], retrieved] if isinstance(retrieved, dict) else retrieved)
            )
            present = [value for value, pattern in wanted if any(map(pattern.search, texts))]
            absent = [value for value in values if value not in present]
            share = len(present) / len(values)
            holds = bool(present) if self.is_negated else share >= (self.threshold or 1)
            if holds:
                return Verdict(True, f"the context holds {brief(present, 200)}", share)
            return Verdict(False, f"the context lacks {brief(absent, 200)}", share)

        return test
