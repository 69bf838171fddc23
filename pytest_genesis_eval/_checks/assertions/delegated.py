"""Assertions that someone else decides: a function, the judge, or embeddings."""

import asyncio
import math
from copy import deepcopy
from typing import Any

from ..._util import usercode
from ..._util.errors import NoMeasurement
from ..._util.formats import check_code_name
from ..._util.jsondata import as_text, brief, is_number, shorten
from ..._util.secrets import learn_environment, redact
from ..context import AnswerContext
from .kinds import OF_THE_ANSWER, SuiteContext, Test, Unfit, Verdict, kind
from .spec import Assertion
from .text import some_text

_LEAST_SCORE = 0.5
_LEAST_SIMILARITY = 0.75


def _share(spec: Assertion) -> float | None:
    if spec.threshold is not None and not 0 < spec.threshold <= 1:
        raise ValueError("threshold must be above 0 and at most 1")
    return spec.threshold


def _as_verdict(result: Any, name: str, threshold: float | None) -> Verdict:
    if isinstance(result, dict) and "pass" in result:
        result = Verdict(result["pass"], result.get("reason") or "", result.get("score"))
    elif isinstance(result, bool):
        result = Verdict(result)
    elif is_number(result):
        least = threshold or _LEAST_SCORE
        result = Verdict(result >= least, f"scored {result:g}, and needs {least:g}", result)
    if not (isinstance(result, Verdict) and isinstance(result.passed, bool)) or not (
        result.score is None or (is_number(result.score) and 0 <= result.score <= 1)
    ):
        raise NoMeasurement(
            f"{name} returned {shorten(repr(result), 80)}. It must return True or False, a score "
            "from 0 to 1, or a Verdict."
        )
    passed = result.passed and (result.score is None or result.score >= (threshold or 0))
    learn_environment()
    return Verdict(passed, redact(f"{name}: {result.reason or f'returned {passed}'}"), result.score)


@kind("python", *OF_THE_ANSWER, "value", "threshold", "timeout", whole_reason=True)
def _python(spec: Assertion, suite: SuiteContext) -> Test:
    name, threshold = check_code_name(some_text(spec.value)), _share(spec)
    function = usercode.load(name, suite.code_folders)
    takes_context = usercode.takes(function, 2)

    async def test(found: Any, context: AnswerContext) -> Verdict:
        given = vars(context.case) | {
            "messages": context.messages,
            "context": context.answer.context,
        }
        arguments = deepcopy([found, given] if takes_context else [found])
        try:
            async with asyncio.timeout(spec.timeout):
                return _as_verdict(await usercode.call(name, function, *arguments), name, threshold)
        except TimeoutError:
            raise NoMeasurement(
                f"{name} took over {spec.timeout:g} s. Raise its timeout."
            ) from None

    return test


def check_judge(suite: SuiteContext) -> None:
    if suite.settings.judge is None:
        raise ValueError("it needs a judge. Add a [judge] table, with the keys of [model].")


@kind("llm-rubric", *OF_THE_ANSWER, "value", "threshold", whole_reason=True)
def _rubric(spec: Assertion, suite: SuiteContext) -> Test:
    rubric, least = some_text(spec.value), _share(spec)
    check_judge(suite)

    async def test(found: Any, context: AnswerContext) -> Verdict:
        if spec.path is None and context.answer.tool_calls is not None:
            found = context.answer.value
        ruling = await context.judge.rule(rubric, context.for_judge(found), needs_score=bool(least))
        passed = ruling.passed and ruling.score >= (least or 0)
        score = f" (score {ruling.score:g}, needs {least:g})" if least else ""
        said = f"the judge finds {brief(rubric)} {'met' if passed else 'not met'}{score}"
        return Verdict(passed, f"{said}: {shorten(ruling.reason, 500)}", ruling.score)

    return test


def _cosine(a: list[float], b: list[float]) -> float:
    return math.fsum(x * y for x, y in zip(a, b, strict=True)) / (math.hypot(*a) * math.hypot(*b))


@kind("similar", *OF_THE_ANSWER, "value", "threshold")
def _similar(spec: Assertion, suite: SuiteContext) -> Test:
    listed = spec.value if isinstance(spec.value, list) and spec.value else [spec.value]
    texts, least = [some_text(value) for value in listed], _share(spec) or _LEAST_SIMILARITY
    if suite.settings.embeddings is None:
        raise ValueError(
            "it needs embeddings. Add an [embeddings] table, with the keys of [model]."
        )

    async def test(found: Any, context: AnswerContext) -> Verdict:
        if not as_text(found).strip():
            raise Unfit("has no text")
        own, *others = await context.judge.embed([as_text(found), *texts])
        cosine, text = max(zip((round(_cosine(own, o), 6) for o in others), texts, strict=True))
        reason = f"has a similarity of {cosine:.2f} to {brief(text)}; the threshold is {least:g}"
        return Verdict(cosine >= least, reason, max(cosine, 0))

    return test
