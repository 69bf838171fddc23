"""What the correction loop needs of a schema, whichever way it was written."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeGuard

from ..identity import Identity, Sources
from ..results import AnswerError

if TYPE_CHECKING:
    from ..context import SuiteContext


class Schema(Protocol):
    """A schema says whether an answer is valid, and what is wrong with it if not."""

    document: Any
    """This is the schema as JSON Schema, for templates and structured output."""
    files: set[Path]
    """The schema refers to these other files."""

    @property
    def contents(self) -> str:
        """This is a hash of the document and of those that it refers to."""
        ...

    def errors(self, value: Any) -> list[AnswerError]:
        """Returns all that is wrong with a value, which is nothing if it is valid."""
        ...


def names_a_model(source: Any) -> TypeGuard[str]:
    """Says whether a schema is given as `module:Model`, and not as a file or as itself."""
    return isinstance(source, str) and re.fullmatch(r"[\w.]+:\w+", source) is not None


def schema_identity(source: Any, suite: "SuiteContext", sources: Sources) -> Identity:
    """Returns what a schema is known by. A model is known by its code, which is not imported."""
    if names_a_model(source):
        return Identity(None, sources.code.of(source))
    return Identity(suite.load_schema(source, suite.folder).contents)
