"""A fresh folder for a case's commands."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from ..._util.errors import NoMeasurement
from ..._util.files import shown
from .code_blocks import code_in

_NOT_COPIED = {".git", ".genesis", ".venv", "__pycache__"}
# Too large to copy for every answer, so it is linked where links need no privilege.
_LINKED = ("node_modules",) if os.name == "posix" else ()


class Workspace:
    """Prepares the folders that commands run in, as copies of the folder `name` if it is given."""

    def __init__(self, folder: Path, name: str | None) -> None:
        self._source: Path | None = None
        if name:
            self._source = (folder / name.replace("\\", "/")).resolve()
            if not self._source.is_dir():
                raise ValueError(f"the workspace {shown(self._source)} is not a folder")

    def new_folder(self, cleanup: ExitStack) -> Path:
        """Makes an empty folder, which is deleted when `cleanup` closes."""
        scratch = tempfile.TemporaryDirectory(prefix="genesis-", ignore_cleanup_errors=True)
        return Path(cleanup.enter_context(scratch)).resolve()

    def copy_to(self, folder: Path) -> None:
        """Copies the workspace's files, if there are any, into the folder."""
        if self._source is None:
            return

        def left_out(parent: str, names: list[str]) -> set[str]:
            if Path(parent) == self._source:
                return _NOT_COPIED.union(_LINKED)
            return _NOT_COPIED

        try:
            shutil.copytree(self._source, folder, dirs_exist_ok=True, ignore=left_out)
            for name in _LINKED:
                if (self._source / name).is_dir():
                    (folder / name).symlink_to(self._source / name)
        except OSError as error:
            raise NoMeasurement(f"Cannot copy {shown(self._source)}: {error}") from None

    def write(self, path: Path, answer: str) -> None:
        """Writes the code in the answer to a file. A Markdown file gets the whole answer."""
        content = answer if path.suffix == ".md" else code_in(answer, path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode())
        except OSError as error:
            raise NoMeasurement(
                f"Cannot write the answer to {path.name}: {error.strerror}."
            ) from None
