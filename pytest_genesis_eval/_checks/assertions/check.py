"""An assertion that is ready to run. `path` and `not-` are applied here, once, for every type."""

from dataclasses import replace
from inspect import isawaitable

from ..._util.jsondata import brief, path_text
from ..._util.jsonpaths import Selected, select
from ..context import AnswerContext, SuiteContext
from ..results import AssertionResult
from ..verdict import Verdict
from .base import Assertion, Unfit
from .types.command import CommandVerdict

AFTER_A_FAILED_COMMAND = "not run, since an earlier command failed"


class NotRun(AssertionResult):
    """This is the result where there was nothing to test. Under `not-` that fails too."""


class Check:
    """An assertion with its test. Creating one raises ValueError if the assertion is unsound."""

    def __init__(self, spec: Assertion, suite: SuiteContext, turn: int | None = None) -> None:
        self.spec = spec
        self.turn = turn
        """It belongs to this turn of a conversation, and not to the whole case."""
        self.wants_json = spec.selector is not None or spec.wants_json
        self._test = spec.build(suite)

    def not_run(self, reason: str) -> AssertionResult:
        """Returns the result where there was nothing to test."""
        return NotRun(**dict(self._result(False, reason, [])))

    async def run(self, context: AnswerContext) -> AssertionResult:
        """Tests the last answer. Under `not-`, it also tests all that was said before."""
        spec = self.spec
        if spec.is_negated and not (spec.sees_the_whole_scope or spec.runs_in_workspace):
            for where, answer in context.said_before:
                result = await self._run_once(replace(context, answer=answer, said_before=[]))
                if not result.passed and not isinstance(result, NotRun):
                    result.reason = f"{where}: {result.reason}"
                    return result
        return await self._run_once(context)

    async def _run_once(self, context: AnswerContext) -> AssertionResult:
        """Tests one answer, or each value that the path selects, up to the first that fails."""
        answer = context.answer
        path = self.spec.selector
        why_absent = answer.no_json if self.wants_json else answer.fault
        if why_absent:
            return self.not_run(why_absent)
        if path:
            subjects = select(path, answer.value)
        else:
            subjects = [Selected((), answer.value if self.wants_json else answer.said)]
        if not subjects:
            return self.not_run(f"{path} selects nothing")

        verdicts = []
        for parts, value in subjects:
            subject = path_text(parts) if path else "the answer"
            try:
                outcome = self._test(value, context)
                verdict = await outcome if isawaitable(outcome) else outcome
            except Unfit as unfit:
                return self.not_run(f"{subject} {unfit}; it is {brief(value)}")
            verdicts.append(verdict)
            if self._fails_on(verdict):
                reason = self._sentence(subject, verdict)
                if not self.spec.reason_stands_alone:
                    reason += f"; it is {brief(value)}"
                return self._result(False, reason, verdicts)
        return self._result(True, self._sentence(path or "the answer", verdicts[-1]), verdicts)

    def _fails_on(self, verdict: Verdict) -> bool:
        if isinstance(verdict, CommandVerdict) and verdict.timed_out:
            return True  # a command that never ended has not shown that it fails, either
        if self.spec.is_negated:
            return verdict.passed
        return not verdict.passed

    def _sentence(self, subject: str, verdict: Verdict) -> str:
        if not self.spec.reason_stands_alone:
            return f"{subject} {verdict.reason}"
        if self.spec.selector:
            return f"{subject}: {verdict.reason}"
        return verdict.reason

    def _result(self, passed: bool, reason: str, verdicts: list[Verdict]) -> AssertionResult:
        scores = [verdict.score for verdict in verdicts if verdict.score is not None]
        if self.spec.is_negated:
            scores = [1 - score for score in scores]
        last = verdicts[-1] if verdicts else None
        return AssertionResult(
            type=self.spec.type,
            passed=passed,
            reason=reason,
            score=min(scores, default=float(passed)),
            metric=self.spec.metric,
            command=last.result if isinstance(last, CommandVerdict) else None,
            turn=self.turn,
        )


async def run_checks(
    checks: dict[int, Check], context: AnswerContext
) -> dict[int, AssertionResult]:
    """Runs the checks in order, and gives each result under its check's position."""
    results = {}
    workspace_failed = False
    with context.cleanup:
        for position, check in checks.items():
            if check.spec.runs_in_workspace and workspace_failed:
                results[position] = check.not_run(AFTER_A_FAILED_COMMAND)
                continue
            results[position] = await check.run(context)
            if check.spec.runs_in_workspace and not results[position].passed:
                workspace_failed = True
    return results
