"""The `[commands]` table."""

from typing import Annotated, Literal

from pydantic import Field

from ..._util.formats import Text, Written

Command = Text | Annotated[list[str], Field(min_length=1)]
CommandKind = Literal["test_pass", "build_success", "lint_clean", "type_check", "custom"]

_REPLACES = "Replaces that kind's default."


class Commands(Written):
    """A suite's own command for each kind, and what its commands may see."""

    test_pass: Command | None = Field(default=None, description=_REPLACES)
    build_success: Command | None = Field(default=None, description=_REPLACES)
    lint_clean: Command | None = Field(default=None, description=_REPLACES)
    type_check: Command | None = Field(default=None, description=_REPLACES)
    pass_env: list[str] = Field(default=[], description="More variables that commands may see.")
