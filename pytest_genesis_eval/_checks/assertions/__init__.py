"""Assertions: `path` and `not-` are applied here, once, for every kind."""

from inspect import isawaitable

from ..._util.errors import suggest
from ..._util.jsondata import brief, path_text
from ..._util.jsonpaths import Selected, select
from ..context import AnswerContext
from ..results import AssertionResult
from . import data, delegated, measures, text  # noqa: F401 - they register their kinds
from .command import CommandVerdict
from .kinds import KINDS, SuiteContext, Unfit, Verdict
from .spec import Assertion


class Check:
    """An assertion that is ready to run. Creating one raises ValueError if it is not sound."""

    def __init__(self, spec: Assertion, suite: SuiteContext) -> None:
        self.name = spec.type.removeprefix("not-")
        if self.name not in KINDS:
            raise ValueError(f"unknown type {spec.type!r}. {suggest(self.name, KINDS)}")
        self._kind = KINDS[self.name]
        if stray := spec.model_fields_set - {"type", "metric"} - self._kind.keys:
            key = Assertion.model_fields[min(stray)].alias
            raise ValueError(f"{self.name} does not use {key!r}. Remove it.")
        self.spec = spec
        self.wants_json = spec.path is not None or self._kind.wants_json(spec)
        self._wanted = self.name == spec.type
        self._test = self._kind.build(spec, suite)

    def as_written(self) -> dict[str, object]:
        return self.spec.model_dump(exclude_defaults=True)

    def not_run(self, reason: str) -> AssertionResult:
        return self._result(False, reason, [])

    async def run(self, context: AnswerContext) -> AssertionResult:
        answer, path = context.answer, self.spec.path
        # With nothing to look at, `not-` fails too: an absent answer proves nothing.
        if missing := answer.no_json if self.wants_json else answer.fault:
            return self.not_run(missing)
        whole = Selected((), answer.value if self.wants_json else answer.said)
        if not (subjects := select(path, answer.value) if path else [whole]):
            return self.not_run(f"{path} selects nothing")
        verdicts = []
        for parts, value in subjects:
            subject = path_text(parts) if path else "the answer"
            try:
                outcome = self._test(value, context)
                verdicts.append(await outcome if isawaitable(outcome) else outcome)
            except Unfit as unfit:
                return self.not_run(f"{subject} {unfit}; it is {brief(value)}")
            last = verdicts[-1]
            timed_out = isinstance(last, CommandVerdict) and last.timed_out
            if last.passed != self._wanted or timed_out:
                found = "" if self._kind.whole_reason else f"; it is {brief(value)}"
                return self._result(False, self._sentence(subject, last) + found, verdicts)
        return self._result(True, self._sentence(path or "the answer", verdicts[-1]), verdicts)

    def _sentence(self, subject: str, verdict: Verdict) -> str:
        if not self._kind.whole_reason:
            return f"{subject} {verdict.reason}"
        return f"{subject}: {verdict.reason}" if self.spec.path else verdict.reason

    def _result(self, passed: bool, reason: str, verdicts: list[Verdict]) -> AssertionResult:
        scores = [v.score if self._wanted else 1 - v.score for v in verdicts if v.score is not None]
        last = verdicts[-1] if verdicts else None
        return AssertionResult(
            type=self.spec.type,
            passed=passed,
            reason=reason,
            score=min(scores, default=float(passed)),
            metric=self.spec.metric,
            command=last.result if isinstance(last, CommandVerdict) else None,
        )
