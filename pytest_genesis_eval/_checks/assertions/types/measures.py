"""Assertions on amounts: length, range, time and cost."""

import math
import re
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from ...._util.errors import NoMeasurement
from ...._util.jsondata import is_number
from ...context import AnswerContext, SuiteContext
from ...matching import as_number
from ...verdict import Verdict
from ..base import Assertion, OnTheAnswer, Test, Threshold, Unfit, register

# Chinese has no spaces: each character counts as a word, as in a word processor.
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")


@dataclass(frozen=True)
class _Bounds:
    low: float
    high: float

    def verdict(self, amount: float, said: str) -> Verdict:
        """Says where the amount lies, in a reason that starts with `said`."""
        if amount < self.low:
            return Verdict(False, f"{said} below {self.low:g}")
        if amount > self.high:
            return Verdict(False, f"{said} above {self.high:g}")
        return Verdict(True, f"{said} within the bounds, {self.low:g} to {self.high:g}")


class _WithBounds(OnTheAnswer):
    min: float | None = Field(default=None, description="The least that passes.")
    max: float | None = Field(default=None, description="The most that passes.")

    def bounds(self) -> _Bounds:
        """The bounds. Raises ValueError for those that every amount meets, or none."""
        low = -math.inf if self.min is None else self.min
        high = math.inf if self.max is None else self.max
        if (self.min is None and self.max is None) or low > high:
            raise ValueError("give min, max, or both with min at most max")
        return _Bounds(low, high)


@register("length")
class Length(_WithBounds):
    """The answer has this many characters, words or items."""

    value: Any = Field(default=None, description="The exact length, in place of `min` and `max`.")
    unit: Literal["characters", "words", "items"] | None = Field(
        default=None, description="Default: `items` of an array, else `characters`; or `words`."
    )
    trim: bool = Field(default=False, description="Ignore white space at both ends.")

    @property
    def wants_json(self) -> bool:
        """Only JSON has items."""
        return self.unit == "items"

    def bounds(self) -> _Bounds:
        """An exact length is both bounds."""
        if self.value is None:
            return super().bounds()
        exact = as_number(self.value)
        if exact is None or self.model_fields_set & {"min", "max"}:
            raise ValueError("give a number as value, or else min and max")
        return _Bounds(float(exact), float(exact))

    def _count(self, found: Any, unit: str) -> int:
        if unit == "items" and isinstance(found, list | dict):
            return len(found)
        if unit == "words" and isinstance(found, str):
            return len(_WORD.findall(found))
        if unit == "characters" and isinstance(found, str):
            return len(found.strip() if self.trim else found)
        raise Unfit(f"has no {unit}")

    def build(self, suite: SuiteContext) -> Test:
        """Makes a test that counts in the given unit, or else in the one that suits the value."""
        bounds = self.bounds()

        def test(found: Any, context: AnswerContext) -> Verdict:
            usual_unit = "items" if isinstance(found, list | dict) else "characters"
            unit = self.unit or usual_unit
            count = self._count(found, unit)
            return bounds.verdict(count, f"has {count} {unit},")

        return test


@register("range")
class InRange(_WithBounds):
    """The answer is a number within these bounds."""

    @property
    def wants_json(self) -> bool:
        """The number is read as JSON."""
        return True

    def build(self, suite: SuiteContext) -> Test:
        """Makes a test that reads the value as a number and compares it with the bounds."""
        bounds = self.bounds()

        def test(found: Any, context: AnswerContext) -> Verdict:
            number = as_number(found)
            if number is None:
                raise Unfit("is not a number")
            # A large whole number would lose digits as a float.
            return bounds.verdict(found if is_number(found) else float(number), "is")

        return test


def _required(threshold: float | None) -> float:
    if threshold is None:
        raise ValueError("threshold is required")
    return threshold


@register("latency")
class Latency(Assertion):
    """All attempts together took at most this long."""

    reason_stands_alone = True
    sees_the_whole_scope = True

    threshold: Threshold | None = Field(default=None, description="The most that passes, in ms.")

    def build(self, suite: SuiteContext) -> Test:
        """Makes the test. Raises ValueError if there is no threshold."""
        most = _required(self.threshold)

        def test(found: Any, context: AnswerContext) -> Verdict:
            reason = f"it took {context.time} ms; the limit is {most:g}"
            return Verdict(context.time <= most, reason)

        return test


@register("cost")
class Cost(Assertion):
    """All attempts together cost at most this much."""

    reason_stands_alone = True
    sees_the_whole_scope = True

    threshold: Threshold | None = Field(
        default=None, description="The most that passes, in dollars."
    )

    def build(self, suite: SuiteContext) -> Test:
        """Makes a test that raises NoMeasurement where the cost is unknown."""
        most = _required(self.threshold)

        def test(found: Any, context: AnswerContext) -> Verdict:
            cost = context.cost
            if cost is None:
                raise NoMeasurement(
                    "The cost is unknown, so it cannot be checked. Set model.price."
                )
            return Verdict(cost <= most, f"it cost ${cost:.6g}; the limit is ${most:g}")

        return test
