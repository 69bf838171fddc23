"""The `[commands]` table."""

from typing import Annotated, Literal

from pydantic import Field

from ..._util.formats import Text, Written

Command = Text | Annotated[list[str], Field(min_length=1)]
"""A command is written as one line, or as a list of the program and its arguments."""
CommandKind = Literal["test_pass", "build_success", "lint_clean", "type_check", "custom"]


class Commands(Written):
    """A suite's own command for each kind, and what its commands may see."""

    test_pass: Command | None = Field(
        default=None, description="Replaces the default command of the kind `test_pass`."
    )
    build_success: Command | None = Field(
        default=None, description="Replaces the default command of the kind `build_success`."
    )
    lint_clean: Command | None = Field(
        default=None, description="Replaces the default command of the kind `lint_clean`."
    )
    type_check: Command | None = Field(
        default=None, description="Replaces the default command of the kind `type_check`."
    )
    pass_env: list[str] = Field(
        default=[], description="More environment variables that commands may see."
    )
