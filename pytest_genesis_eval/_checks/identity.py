"""A check is known by what it does, so that the gate can tell whether it has changed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from .._models.input_hashes import file_hash, files_for_git
from .._util.formats import Numerous
from .._util.jsondata import digest
from .._util.source_code import SourceHashes

NEGATION = "not-"
_KEY_LENGTH = 10


class CheckInfo(Numerous):
    """Describes one thing that an answer must satisfy, such as an assertion or the schema."""

    key: str
    """This is a hash of all that the check does. Checks with one key are the same check."""
    kind: str
    """This is an assertion's type, or the name of the setting that makes the check."""
    path: str = ""
    """The check looks at this part of the answer."""
    detail: str = ""
    """This is the start of what it asks for, for people to read."""
    code: str | None = None
    """This is a hash of the code, workspace or judge behind the check, if it has one."""
    metric: str | None = None
    """The check's score goes into this metric."""
    feeds_back: bool = False
    """Its failure is told to the model, which may then correct its answer."""
    label: str | None = Field(default=None, exclude_if=lambda label: label is None)
    """Nobody has written the check: `scoring.label` implies it, and it asks for this label."""
    written_in: str = ""
    """An assertion is written in the `suite` or in the `case`."""
    turn: int | None = None
    """The check belongs to this turn of a conversation, and not to the whole case."""
    slot: str = ""
    """A record's `failedChecks` has this name where the check failed."""

    @property
    def name(self) -> str:
        """Messages call the check by this name, as in "`contains` of $.title"."""
        name = f"`{self.kind}` of {self.path}" if self.path else f"`{self.kind}`"
        return f"turn {self.turn}'s {name}" if self.turn else name

    @property
    def is_negated(self) -> bool:
        """The check forbids something, as `not-contains` does."""
        return self.kind.startswith(NEGATION)

    @property
    def place(self) -> tuple[int | None, str]:
        """The check looks at this turn, and at this part of its answer."""
        return self.turn, self.path

    @property
    def text(self) -> str:
        """This is the check's name with what it asks for."""
        return f"{self.name} {self.detail}".rstrip()


class Identity(NamedTuple):
    """A check is made of these two parts. Only one that is all data can be applied from a ref."""

    data: Any
    code: str | None = None

    def key(self, kind: str, turn: int | None = None) -> str:
        """Returns the key of a check of this kind. Baselines store it, so it must not change."""
        parts = [kind, self.data, self.code]
        return digest([*parts, turn] if turn else parts, _KEY_LENGTH)


class Sources:
    """Hashes what stands behind a suite's checks: Python source, workspaces and other models."""

    def __init__(self, code_folders: Sequence[Path]) -> None:
        self.code = SourceHashes(code_folders)
        self.judge: str | None = None
        self.embeddings: str | None = None
        self._workspaces: dict[Path, str] = {}

    def workspace(self, folder: Path) -> str:
        """Returns a hash of a workspace's files and their names."""
        if folder not in self._workspaces:
            paths = {name: folder / name for name in files_for_git(folder)}
            hashes = {name: file_hash(path) for name, path in paths.items() if path.is_file()}
            self._workspaces[folder] = digest(hashes)
        return self._workspaces[folder]
