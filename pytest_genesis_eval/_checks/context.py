"""All that a check may look at, beside the value that it tests."""

import asyncio
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .answer import Answer
from .judge import Judge


@dataclass(frozen=True)
class CaseInputs:
    """What a case gave the model, as its author wrote it."""

    id: str | None = None
    prompt: str | None = None
    current_config: Any = None
    vars: dict[str, Any] = field(default_factory=dict)


@dataclass
class AnswerContext:
    case: CaseInputs
    messages: list[dict[str, Any]]
    answer: Answer
    judge: Judge
    cores: asyncio.Semaphore
    time: float = 0
    """In ms; this and the cost are of all attempts so far."""
    cost: float | None = None
    cleanup: ExitStack = field(default_factory=ExitStack)
    workspace: Path | None = None
    """Where the last command ran."""

    def for_judge(self, value: Any) -> dict[str, Any]:
        data: dict[str, Any] = {"messages": self.messages}
        if self.case.vars and not self.messages:
            data["vars"] = self.case.vars
        if self.answer.context is not None:
            data["context"] = self.answer.context
        return data | {"answer": value}
