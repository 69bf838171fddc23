"""Running a program on an answer."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from ..._util.formats import Text, Written

Command = Text | Annotated[list[str], Field(min_length=1)]
"""A command is written as one line, or as a list of the program and its arguments."""
CommandKind = Literal["test_pass", "build_success", "lint_clean", "type_check", "custom"]
COMMAND_KINDS = get_args(CommandKind)


def with_kind_spelt_out(written: dict[str, Any]) -> dict[str, Any]:
    """Writes an assertion whose `type` is a kind as the `command` that it is short for.

    The gate then knows both spellings as one check. Raises ValueError if `kind` says otherwise.
    """
    type_name = str(written.get("type"))
    kind = type_name.removeprefix("not-")
    if kind not in COMMAND_KINDS:
        return written
    if written.get("kind", kind) != kind:
        raise ValueError(f"the type is {kind}, but the kind is {written['kind']!r}. Remove one.")
    return {**written, "type": type_name.removesuffix(kind) + "command", "kind": kind}


class Commands(Written):
    """A suite's own command for each kind, and what its commands may see."""

    test_pass: Command | None = Field(
        default=None,
        description="Assertions of the kind `test_pass` run this command in place of the default "
        "one.",
    )
    build_success: Command | None = Field(
        default=None,
        description="Assertions of the kind `build_success` run this command in place of the "
        "default one.",
    )
    lint_clean: Command | None = Field(
        default=None,
        description="Assertions of the kind `lint_clean` run this command in place of the default "
        "one.",
    )
    type_check: Command | None = Field(
        default=None,
        description="Assertions of the kind `type_check` run this command in place of the default "
        "one.",
    )
    pass_env: list[str] = Field(
        default=[],
        description="Commands get these environment variables too. Otherwise they get only a few, "
        "such as `PATH`. In the sandbox, `HOME` is a temporary folder.",
    )
    sandbox: bool = Field(
        default=True,
        description="Commands run confined, and are refused where they cannot be. With `false`, a "
        "model's code runs with all your rights.",
    )
    read: list[Text] = Field(
        default=[],
        description="Confined commands may also read these files and folders. A path starts from "
        "the suite's folder, or with `~`.",
    )
    write: list[Text] = Field(
        default=[], description="Confined commands may also read and change these paths."
    )
    network: bool = Field(
        default=False,
        description="With `true`, confined commands may use the network, which includes loopback.",
    )

    @property
    def openings(self) -> set[tuple[str, str]]:
        """These are the settings that give a command more than the defaults do, with each value."""
        lists = {"read": self.read, "write": self.write, "pass_env": self.pass_env}
        found = {(name, value) for name, values in lists.items() for value in values}
        found |= {("network", "true")} if self.network else set()
        return found if self.sandbox else found | {("sandbox", "false")}
