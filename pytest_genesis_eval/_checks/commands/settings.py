"""The `[commands]` table."""

from typing import Annotated, Literal

from pydantic import Field

from ..._util.formats import Text, Written

Command = Text | Annotated[list[str], Field(min_length=1)]
CommandKind = Literal["test_pass", "build_success", "lint_clean", "type_check", "custom"]


class Commands(Written):
    test_pass: Command | None = Field(None, description="Replaces that kind's default.")
    build_success: Command | None = Field(None, description="Replaces that kind's default.")
    lint_clean: Command | None = Field(None, description="Replaces that kind's default.")
    type_check: Command | None = Field(None, description="Replaces that kind's default.")
    pass_env: list[str] = Field([], description="More variables that commands may see.")
