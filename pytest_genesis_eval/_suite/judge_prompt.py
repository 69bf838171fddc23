"""The judge's instructions, where a suite words them itself."""

from pathlib import Path
from typing import Any

from jinja2 import TemplateSyntaxError

from .._util.errors import InputError, suggest
from .._util.files import read_text
from .layout import named_path
from .templates import Templates

_NAMES = ("rubric", "answer", "output", "messages", "context")


class JudgePrompt:
    """Holds the template in `judge.prompt`: a file's name, or else the text itself."""

    def __init__(self, written: str, folder: Path) -> None:
        self.path = None if "{{" in written else named_path(folder, written)
        self.source = read_text(self.path) if self.path else written
        self._templates = Templates(folder)
        try:
            names = self._templates.variables(self.source)
        except TemplateSyntaxError as error:
            raise InputError(f"judge.prompt, line {error.lineno}: {error.message}") from None
        if not names.issubset(_NAMES):
            name = min(names.difference(_NAMES))
            raise InputError(f"judge.prompt: there is no value {name!r}. {suggest(name, _NAMES)}")
        if "rubric" not in names:
            raise InputError("judge.prompt must show {{ rubric }}, or every check would be alike.")

    def __call__(self, values: dict[str, Any]) -> str:
        """Renders it. `output` is promptfoo's name for the answer."""
        values = {"messages": [], "answer": None, **values}
        return str(self._templates.value(self.source, values | {"output": values["answer"]}))
