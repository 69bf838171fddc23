"""What the loop needs of a schema."""

from pathlib import Path
from typing import Any, Protocol

from ..results import AnswerError


class Schema(Protocol):
    document: Any
    """As JSON Schema, for templates and structured output."""
    files: set[Path]
    """The other files that it refers to."""

    def errors(self, value: Any) -> list[AnswerError]: ...
