"""Assertions on amounts: length, range, time and cost."""

import math
import re
from collections.abc import Callable
from typing import Any

from ..._util.errors import NoMeasurement
from ..._util.jsondata import is_number
from ..context import AnswerContext
from ..matching import as_number
from .kinds import OF_THE_ANSWER, SuiteContext, Test, Unfit, Verdict, kind, required
from .spec import Assertion

# Chinese has no spaces: each character counts as a word, as in a word processor.
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")


def _bounds(least: float | None, most: float | None) -> Callable[[Any, str], Verdict]:
    low, high = -math.inf if least is None else least, math.inf if most is None else most
    if (least is None and most is None) or low > high:
        raise ValueError("give min, max, or both with min at most max")

    def place(amount: Any, said: str) -> Verdict:
        if low <= amount <= high:
            return Verdict(True, f"{said} within the bounds, {low:g} to {high:g}")
        return Verdict(False, f"{said} below {low:g}" if amount < low else f"{said} above {high:g}")

    return place


@kind(
    "length",
    *(*OF_THE_ANSWER, "value", "min", "max", "unit", "trim"),
    wants_json=lambda spec: spec.unit == "items",
)
def _length(spec: Assertion, _: SuiteContext) -> Test:
    exact = as_number(spec.value)
    if spec.value is not None and (exact is None or spec.model_fields_set & {"min", "max"}):
        raise ValueError("give a number as value, or else min and max")
    place = _bounds(spec.min, spec.max) if exact is None else _bounds(float(exact), float(exact))

    def test(found: Any, _: object) -> Verdict:
        unit = spec.unit or ("items" if isinstance(found, list | dict) else "characters")
        if not isinstance(found, list | dict if unit == "items" else str):
            raise Unfit(f"has no {unit}")
        if isinstance(found, str):
            found = (
                _WORD.findall(found) if unit == "words" else found.strip() if spec.trim else found
            )
        return place(len(found), f"has {len(found)} {unit},")

    return test


@kind("range", *OF_THE_ANSWER, "min", "max", wants_json=lambda _: True)
def _range(spec: Assertion, _: SuiteContext) -> Test:
    place = _bounds(spec.min, spec.max)

    def test(found: Any, _: object) -> Verdict:
        if (number := as_number(found)) is None:
            raise Unfit("is not a number")
        return place(found if is_number(found) else float(number), "is")

    return test


@kind("latency", "threshold", whole_reason=True)
def _latency(spec: Assertion, _: SuiteContext) -> Test:
    most = required(spec, "threshold")
    return lambda _, context: Verdict(
        context.time <= most, f"it took {context.time} ms; the limit is {most:g}"
    )


@kind("cost", "threshold", whole_reason=True)
def _cost(spec: Assertion, _: SuiteContext) -> Test:
    most = required(spec, "threshold")

    def test(_: object, context: AnswerContext) -> Verdict:
        if context.cost is None:
            raise NoMeasurement("The cost is unknown, so it cannot be checked. Set model.price.")
        return Verdict(context.cost <= most, f"it cost ${context.cost:.6g}; the limit is ${most:g}")

    return test
