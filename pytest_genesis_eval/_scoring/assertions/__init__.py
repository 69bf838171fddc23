"""Assertions: `path` and `not-` are applied here, once, for every kind."""

from ..._base.errors import suggest
from ..._base.jsondata import brief, path_text
from ..._base.jsonpaths import Selected, select
from ..._formats.case import Assertion
from ..._formats.record import AssertionResult
from ..answer import Answer
from . import text  # noqa: F401 - registers its kinds
from .kinds import KINDS

_COMMON_KEYS = {"type", "path", "feedback"}


class Check:
    """An assertion that is ready to run. Creating one raises ValueError if it is not sound."""

    def __init__(self, spec: Assertion) -> None:
        name = spec.type.removeprefix("not-")
        if name not in KINDS:
            raise ValueError(f"unknown type {spec.type!r}. {suggest(name, KINDS)}")
        kind = KINDS[name]
        if stray := spec.model_fields_set - _COMMON_KEYS - kind.keys:
            key = Assertion.model_fields[min(stray)].alias
            raise ValueError(f"{name} does not use {key!r}. Remove it.")
        self.spec = spec
        self.wants_json = spec.path is not None or kind.wants_json(spec)
        self._wanted = name == spec.type
        self._test = kind.build(spec)

    async def run(self, answer: Answer) -> AssertionResult:
        passed, reason = await self._judge(answer)
        return AssertionResult(type=self.spec.type, passed=passed, reason=reason)

    async def _judge(self, answer: Answer) -> tuple[bool, str]:
        # With nothing to look at, `not-` fails too: an absent answer proves nothing.
        if missing := answer.no_json if self.wants_json else answer.fault:
            return False, missing
        path = self.spec.path
        whole = Selected((), answer.value if self.wants_json else answer.text)
        if not (subjects := select(path, answer.value) if path else [whole]):
            return False, f"{path} selects nothing"
        for parts, value in subjects:
            verdict = self._test(value)
            if verdict.passed != self._wanted:
                subject = path_text(parts) if path else "the answer"
                return False, f"{subject} {verdict.reason}; it is {brief(value)}"
        return True, f"{path or 'the answer'} {verdict.reason}"
