"""The `any-of` assertion, which holds when one of several does."""

from typing import Any

from pydantic import Field

from ...._util.errors import NoMeasurement
from ...._util.jsondata import digest
from ...context import AnswerContext, SuiteContext
from ...identity import Identity, Sources
from ...results import AssertionResult, Verdict
from ..base import AnyAssertion, Assertion, Test, Unfit, WithFeedback, register
from ..check import Check, NotRun


@register("any-of")
class AnyOf(WithFeedback):
    """This passes when at least one of the assertions in `assert` passes."""

    reason_stands_alone = True

    assertions: list[AnyAssertion] = Field(
        alias="assert",
        min_length=1,
        description="These assertions are tried in order, until one passes.",
    )

    @property
    def inner(self) -> list[Assertion]:
        """It is made of those in `assert`."""
        return self.assertions

    def with_inner(self, inner: list[Assertion]) -> Assertion:
        """Returns a copy that has these in `assert`."""
        return self.model_copy(update={"assertions": inner})

    def named_files(self) -> list[str]:
        """It names all that its assertions do."""
        return [name for one in self.assertions for name in one.named_files()]

    def identity(self, suite: SuiteContext, sources: Sources) -> Identity:
        """It is known by its assertions. If one of them is code, the whole counts as code."""
        identities = [one.identity(suite, sources) for one in self.assertions]
        data = [self.keys_in_use("assertions"), [list(identity) for identity in identities]]
        has_code = any(identity.code for identity in identities)
        return Identity(data, digest(data) if has_code else None)

    def build(self, suite: SuiteContext) -> Test:
        """Makes a test that stops at the first assertion that holds."""
        checks = [_inner_check(one, n, suite) for n, one in enumerate(self.assertions)]

        async def test(found: Any, context: AnswerContext) -> Verdict:
            failed: list[AssertionResult] = []
            error = None
            for check in checks:
                try:
                    result = await check.run(context)
                except NoMeasurement as unmeasured:
                    error = error or unmeasured  # It matters only if none of the others holds.
                    continue
                if result.passed:
                    return Verdict(True, result.reason)
                failed.append(result)
            if error:
                raise error
            for result in failed:
                if (self.is_negated or suite.forbids) and isinstance(result, NotRun):
                    raise Unfit(f"cannot be checked, since {result.reason}")
            reasons = " | ".join(result.reason for result in failed)
            return Verdict(False, f"none of {len(checks)} holds: {reasons}")

        return test


def _inner_check(assertion: Assertion, position: int, suite: SuiteContext) -> Check:
    try:
        if assertion.feeds_back or assertion.metric:
            raise ValueError("`feedback` and `metric` belong on the any-of itself")
        if assertion.runs_in_workspace:
            raise ValueError("a command cannot stand inside any-of")
        return Check(assertion, suite)
    except ValueError as error:
        raise ValueError(f"assert[{position}]: {error}") from None
