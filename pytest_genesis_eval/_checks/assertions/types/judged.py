"""Assertions that another model decides: the judge, or embeddings."""

import math
from typing import Any

from pydantic import Field

from ...._util.jsondata import as_text, brief, shorten
from ...cells import as_items
from ...context import AnswerContext, SuiteContext
from ...identity import Identity, Sources
from ...results import Verdict
from ..base import OnTheAnswer, Test, Threshold, Unfit, check_share, register, some_text

_LEAST_SIMILARITY = 0.75


@register("llm-rubric")
class MeetsRubric(OnTheAnswer):
    """This passes when the suite's `[judge]` finds that the answer meets a rubric."""

    reason_stands_alone = True
    sees_the_whole_scope = True

    value: Any = Field(
        default=None,
        description="This is the rubric, which says in words what a good answer does. This key is "
        "required.",
    )
    threshold: Threshold | None = Field(
        default=None, description="The judge's score, from 0 to 1, must also be at least this."
    )

    @property
    def asks_the_judge(self) -> bool:
        """Only a model can tell."""
        return True

    def identity(self, suite: SuiteContext, sources: Sources) -> Identity:
        """Another judge makes it another check."""
        return Identity(self.keys_in_use(), sources.judge)

    def build(self, suite: SuiteContext) -> Test:
        """Makes a test that asks the judge, which the suite must have."""
        rubric = some_text(self.value)
        least = self.threshold
        check_share(least)
        suite.require_judge()

        async def test(found: Any, context: AnswerContext) -> Verdict:
            if self.path is None and context.answer.calls_are_the_answer:
                found = context.answer.value  # the judge sees the calls as well as the text
            document = context.for_judge(found)
            ruling = await context.judge.rule(
                rubric, document, needs_score=least is not None, of_all=bool(context.said_before)
            )
            passed = ruling.passed and ruling.score >= (least or 0)
            finding = f"the judge finds {brief(rubric)} {'met' if passed else 'not met'}"
            if least is not None:
                finding += f" (score {ruling.score:g}, needs {least:g})"
            return Verdict(passed, f"{finding}: {shorten(ruling.reason, 500)}", ruling.score)

        return test


def _cosine(first: list[float], second: list[float]) -> float:
    product = math.fsum(a * b for a, b in zip(first, second, strict=True))
    return round(product / (math.hypot(*first) * math.hypot(*second)), 6)


@register("similar")
class Similar(OnTheAnswer):
    """This passes when the answer means about the same as a text. It needs `[embeddings]`."""

    value: Any = Field(
        default=None,
        description="The answer must be close to this text, or to one text of this list. This key "
        "is required.",
    )
    threshold: Threshold | None = Field(
        default=None,
        description="The cosine similarity of the two embeddings must be at least this. Without "
        f"it, the least is {_LEAST_SIMILARITY}.",
    )

    def identity(self, suite: SuiteContext, sources: Sources) -> Identity:
        """Another embedding model makes it another check."""
        return Identity(self.keys_in_use(), sources.embeddings)

    def build(self, suite: SuiteContext) -> Test:
        """Makes a test that compares embeddings. Raises ValueError if the suite has none."""
        values = as_items(self.value)
        texts = [some_text(value) for value in values]
        check_share(self.threshold)
        least = self.threshold or _LEAST_SIMILARITY
        if not suite.has_embeddings:
            raise ValueError(
                "it needs embeddings. Add an [embeddings] table, with the keys of [model]."
            )

        async def test(found: Any, context: AnswerContext) -> Verdict:
            if not as_text(found).strip():
                raise Unfit("has no text")
            own_vector, *vectors = await context.judge.embed([as_text(found), *texts])
            cosines = [_cosine(own_vector, vector) for vector in vectors]
            cosine, closest = max(zip(cosines, texts, strict=True))
            reason = (
                f"has a similarity of {cosine:.2f} to {brief(closest)}; the threshold is {least:g}"
            )
            return Verdict(cosine >= least, reason, max(cosine, 0))

        return test
