"""An assertion as users write it."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from ..._util.formats import JsonPath, Text, WrittenJson
from ..commands.settings import Command, CommandKind


class Assertion(WrittenJson):
    """A check of the answer. `not-` before a type inverts it."""

    model_config = ConfigDict(validate_by_name=True)  # written in TOML too

    type: str
    value: Any = Field(None, description="What to check against.")
    path: JsonPath | None = Field(None, description="Check every value that this selects.")
    feedback: bool = Field(False, description="Feed a failure to the correction loop.")
    metric: Text | None = Field(None, description="Names a score for the summary and the gate.")
    threshold: float | None = Field(None, ge=0, description="The limit, for types that have one.")
    trim: bool = Field(False, description="Ignore white space at both ends.")
    ignore_case: bool = Field(False, description="Ignore upper and lower case.")

    min: float | None = Field(None, description="`length`, `range`: inclusive.")
    max: float | None = Field(None, description="`length`, `range`: inclusive.")
    unit: Literal["characters", "words", "items"] | None = Field(
        None, description="`length`. Default: `items` of an array, else `characters`; or `words`."
    )
    tolerance: float = Field(0, ge=0, description="`matches`: by how much numbers may differ.")
    unordered: bool = Field(False, description="`matches`: arrays may be in any order.")
    ignore: list[Text] = Field([], description="`matches`: JSONPaths, or keys at any depth.")
    arguments: dict[str, Any] | None = Field(None, description="`tool-called`: some of them.")

    kind: CommandKind = Field("custom", description="`command`: chooses the default command.")
    command: Command | None = Field(None, description="`command`: what to run, with no shell.")
    file: Text | None = Field(None, description="`command`: where the answer is written.")
    workspace: Text | None = Field(None, description="`command`: a folder to run in a copy of.")
    timeout: float = Field(60, gt=0, description="`command`, `python`: seconds.")
    expected_exit_code: int = Field(0, description="`command`: the one that passes.")
    judge: bool = Field(False, description="`command`: the judge decides from the output.")
