"""What the correction loop needs of a schema, whichever way it was written."""

from pathlib import Path
from typing import Any, Protocol

from ..results import AnswerError


class Schema(Protocol):
    """A schema says whether an answer is valid, and what is wrong with it if not."""

    document: Any
    """This is the schema as JSON Schema, for templates and structured output."""
    files: set[Path]
    """The schema refers to these other files."""

    def errors(self, value: Any) -> list[AnswerError]:
        """Returns all that is wrong with a value, which is nothing if it is valid."""
        ...
