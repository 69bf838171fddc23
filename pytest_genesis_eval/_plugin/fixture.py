"""This is what the `genesis` fixture gives a test."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .._checks.answer import Answer

if TYPE_CHECKING:
    from .._engine.function_sample import FunctionSample


class Genesis:
    """Checks answers and asks the suite's model, within one sample of a test function."""

    def __init__(self, _sample: "FunctionSample") -> None:
        self._sample = _sample

    def check(self, answer: Any, *assertions: Mapping[str, Any]) -> None:
        """Fails the sample unless every assertion holds. They are written as in a case file."""
        __tracebackhide__ = True
        if not assertions:
            raise TypeError("genesis.check needs at least one assertion after the answer.")
        reasons = [one.reason for one in self._sample.check(answer, assertions) if not one.passed]
        if reasons:
            raise AssertionError("\n".join(reasons))

    def ask(self, prompt: str | None = None, **vars: Any) -> Any:
        """Returns the answer of the suite's own model: its JSON under a schema, or else its text.

        An answer that stays invalid, or that is cut off or refused, fails the sample.
        """
        __tracebackhide__ = True
        record = self._sample.ask(prompt, vars)
        last = record.self_correction.history[-1]
        if not last.success:
            raise AssertionError(
                f"the model's answer is not valid:\n{last.validation_result.report}"
            )
        if last.generated_config is not None:
            return last.generated_config
        return Answer(last.reply).said
