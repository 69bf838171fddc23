"""Assertions on the context that an answer is based on."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import Field

from ...._util.errors import NoMeasurement
from ...._util.jsondata import as_text, brief, is_number, parse, shorten
from ...cells import as_items
from ...context import AnswerContext, SuiteContext
from ...identity import Identity, Sources
from ...results import Verdict
from ...texts import ACCENT, composed, without_escapes
from ..base import Assertion, OnTheAnswer, Test, Threshold, check_share, register, some_text

# This is part of recording keys: rewording it makes users record again.
_FAITHFULNESS_RUBRIC = (
    "Every claim in the answer is supported by the `context`, and by nothing else that you know. "
    "In your reason, name each claim that is not. The score is the share of claims that are."
)
_HOW_TO_GIVE_CONTEXT = "Return it as Reply(text, context=...), or from a tool"


@register("context-faithfulness")
class IsFaithful(OnTheAnswer):
    """This passes when the `[judge]` finds that the retrieved context supports the answer."""

    reason_stands_alone = True
    sees_the_whole_scope = True
    reads_every_var = True

    threshold: Threshold | None = Field(
        default=None,
        description="At least this share of the answer's claims must be supported. Without it, "
        "all must be.",
    )

    @property
    def asks_the_judge(self) -> bool:
        """Only a model can tell."""
        return True

    def identity(self, suite: SuiteContext, sources: Sources) -> Identity:
        """Another judge makes it another check."""
        return Identity(self.keys_in_use(), sources.judge)

    def build(self, suite: SuiteContext) -> Test:
        """Makes a test that asks the judge, and raises NoMeasurement where there is no context."""
        least = self.threshold
        check_share(least)
        suite.require_judge()

        async def test(found: Any, context: AnswerContext) -> Verdict:
            retrieved = context.retrieved
            if not retrieved:
                retrieved = context.case.vars.get("context", retrieved)
            if retrieved is None:
                raise NoMeasurement(
                    f"{self.type} has no context to go by. {_HOW_TO_GIVE_CONTEXT}, "
                    "or give the case a var named `context`."
                )
            document = context.for_judge(found) | {"context": retrieved}
            ruling = await context.judge.rule(
                _FAITHFULNESS_RUBRIC,
                document,
                needs_score=least is not None,
                of_all=bool(context.said_before),
            )
            passed = ruling.passed if least is None else ruling.score >= least
            finding = "supported" if passed else "not supported"
            reason = f"the judge finds it {finding} by the context: {shorten(ruling.reason, 500)}"
            return Verdict(passed, reason, ruling.score)

        return test


def _tidy(text: str) -> str:
    return composed(" ".join(text.split()))


def _texts_in(value: Any) -> Iterator[str]:
    """Yields every plain value, also of JSON that a tool gave as text."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            value = parse(value)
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
                raise NoMeasurement(f"{self.type} sees no context. {_HOW_TO_GIVE_CONTEXT}.")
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
