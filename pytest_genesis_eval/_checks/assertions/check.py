"""An assertion that is ready to run. `path` and `not-` are applied here, once, for every type."""

from dataclasses import replace
from inspect import isawaitable
from typing import NamedTuple

from ..._util.errors import NoMeasurement
from ..._util.jsondata import Selected, brief, path_text, select
from ..._util.secrets import redact
from ..context import AnswerContext, SuiteContext
from ..results import AssertionResult, Verdict
from .base import Assertion, Unfit
from .types.command import CommandVerdict
from .types.judged import Similar

AFTER_A_FAILED_COMMAND = "not run, since an earlier command failed"
NOT_MEASURED = "not measured: "
"""This starts the reason of a check that broke, and the error's message follows."""


class NotRun(AssertionResult):
    """This is the result where there was nothing to test. Under `not-` that fails too."""


class Unmeasured(AssertionResult):
    """This stands for a check that an error left without a verdict. It has not failed."""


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

    def unmeasured(self, error: NoMeasurement | None = None) -> AssertionResult:
        """Returns the result where this check raised the error, or else was left out after one."""
        reason = "not run, since another check gave an error"
        if error:
            reason = NOT_MEASURED + redact(str(error))
        return Unmeasured(**dict(self._result(False, reason, [])) | {"score": None})

    @property
    def calls_a_model(self) -> bool:
        """Says whether running it may cost a call to the judge or for embeddings."""
        inside = self.spec.with_all_inside()
        return any(one.asks_the_judge or isinstance(one, Similar) for one in inside)

    async def run(self, context: AnswerContext) -> AssertionResult:
        """Tests the last answer. Under `not-`, it also tests all that was said before."""
        spec = self.spec
        if not spec.is_negated or spec.sees_the_whole_scope or spec.runs_in_workspace:
            return await self._run_once(context)
        for where, answer in context.said_before:
            result = await self._run_on_each_reading(
                replace(context, answer=answer, said_before=[])
            )
            if _found_a_fault(result):
                result.reason = f"{where}: {result.reason}"
                return result
        return await self._run_on_each_reading(context)

    async def _run_on_each_reading(self, context: AnswerContext) -> AssertionResult:
        """Tests an answer both with and without what only may be reasoning."""
        if in_full := context.answer.in_full:
            result = await self._run_once(replace(context, answer=in_full))
            # A model is asked only once, about the reading that leaves nothing out.
            if _found_a_fault(result) or (result.passed and self.calls_a_model):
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


def _found_a_fault(result: AssertionResult) -> bool:
    return not result.passed and not isinstance(result, NotRun)


class Checked(NamedTuple):
    """Some checks gave these results, each under its check's position."""

    results: dict[int, AssertionResult]
    error: NoMeasurement | None
    """This is the first error. The caller raises it, once it has kept the results."""


async def run_checks(
    checks: dict[int, Check], context: AnswerContext, error: NoMeasurement | None = None
) -> Checked:
    """Runs the checks in order. `error` is one that the sample has met already.

    After an error the sample has no verdict, so only checks that call no model are still run.
    """
    results = {}
    commands_ended_by = None
    with context.cleanup:
        for position, check in checks.items():
            is_a_command = check.spec.runs_in_workspace
            if is_a_command and commands_ended_by is not None:
                result = _after_command(commands_ended_by, check)
            elif error and check.calls_a_model:
                result = check.unmeasured()
            else:
                try:
                    result = await check.run(context)
                except NoMeasurement as raised:
                    error = error or raised
                    result = check.unmeasured(raised)
            results[position] = result
            if is_a_command and not result.passed:
                commands_ended_by = result
    return Checked(results, error)


def _after_command(earlier: AssertionResult, check: Check) -> AssertionResult:
    if isinstance(earlier, Unmeasured):
        return check.unmeasured()
    return check.not_run(AFTER_A_FAILED_COMMAND)


def has_failed(result: AssertionResult) -> bool:
    """Says whether a check found the answer wrong, which one that broke has not."""
    return not result.passed and not isinstance(result, Unmeasured)
