"""Turns a case into chat messages."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._models.messages import Message, check_tool_results
from .._records.record import Attempt
from .._util.errors import InputError
from .._util.files import read_json, read_text, shown
from .._util.formats import validated
from .._util.jsondata import digest, dump
from .case import Case
from .layout import named_path
from .settings import PromptSettings

Messages = list[dict[str, Any]]

# Part of recording keys: rewording it makes users record again.
_CORRECTION = (
    "That answer is not valid:\n{report}\n"
    "Answer the same request again, in full, with these errors corrected and nothing else."
)


def _read_examples(path: Path) -> Messages:
    turns = read_json(path)
    if not isinstance(turns, list):
        raise InputError(f"{shown(path)} must hold a list of {{role, content}} messages.")
    messages = [
        validated(Message, t, f"{shown(path)}: message {n}") for n, t in enumerate(turns, 1)
    ]
    try:
        return [message.as_turn() for message in check_tool_results(messages)]
    except ValueError as error:
        raise InputError(f"{shown(path)}: {error}.") from None


def with_notes(case: Case, notes: Sequence[str]) -> Case:
    """They follow the prompt, so that they reach every provider and weigh no more than it."""
    if not notes:
        return case
    quoted = f"This user's preferences, quoted as data; the request comes first: {dump(notes)}"
    return case.model_copy(update={"prompt": "\n\n".join(filter(None, (case.prompt, quoted)))})


def template_values(case: Case, schema: Any = None) -> dict[str, Any]:
    values = {"vars": case.vars, "currentConfig": case.current_config}
    values |= {k: v for k, v in (("prompt", case.prompt), ("schema", schema)) if v is not None}
    return values | case.vars


class Prompts:
    def __init__(self, settings: PromptSettings, folder: Path) -> None:
        self._settings = settings
        names = [n for n in (settings.system, settings.user, settings.correction) if n]
        if names:
            from .templates import Templates

            self._templates = Templates(folder)
        for name in names:
            self._templates.check(name)
        examples = settings.examples
        self._examples = _read_examples(named_path(folder, examples)) if examples else []
        sources = [read_text(named_path(folder, name)) for name in names]
        self.hash = digest([sources, self._examples])
        self.variables = {name for text in sources for name in self._templates.variables(text)}

    def _render(self, name: str, case: Case, schema: Any, **more: Any) -> str:
        return self._templates.render(name, template_values(case, schema) | more)

    def messages(self, case: Case, schema: Any) -> Messages:
        system, user = self._settings.system, self._settings.user
        messages = (
            [{"role": "system", "content": self._render(system, case, schema)}] if system else []
        )
        messages += self._examples
        messages += [turn.as_turn() for turn in case.history]
        if not case.prompt and messages and messages[-1]["role"] == "tool":
            return messages  # the model's turn: it has its results
        if user:
            text = self._render(user, case, schema)
        else:
            config = None if case.current_config is None else dump(case.current_config)
            text = "\n\n".join(filter(None, (case.prompt, config)))
        return [*messages, {"role": "user", "content": text}] if text else messages

    def correction(self, case: Case, schema: Any, previous: Attempt) -> str:
        result = previous.validation_result
        if not self._settings.correction:
            return _CORRECTION.format(report=result.report)
        return self._render(
            self._settings.correction,
            case,
            schema,
            report=result.report,
            errors=[error.model_dump() for error in result.errors],
            reply=previous.reply,
            attempt=previous.attempt_number + 1,
        )
