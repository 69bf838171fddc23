"""A fresh folder for a case's commands."""

import os
import re
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from ..._util.errors import NoMeasurement
from ..._util.files import shown

_FENCED = re.compile(r"^(`{3,})[^`\n]*\n(.*?)^\1[ \t]*$", re.MULTILINE | re.DOTALL)
# Too large to copy for every answer, so it is linked where links need no privilege.
_LINKED = ("node_modules",) if os.name == "posix" else ()


class Workspace:
    def __init__(self, folder: Path, name: str | None) -> None:
        self._source = (folder / name.replace("\\", "/")).resolve() if name else None
        if self._source and not self._source.is_dir():
            raise ValueError(f"the workspace {shown(self._source)} is not a folder")

    def new_folder(self, cleanup: ExitStack) -> Path:
        scratch = tempfile.TemporaryDirectory(prefix="genesis-", ignore_cleanup_errors=True)
        return Path(cleanup.enter_context(scratch)).resolve()

    def copy_to(self, folder: Path) -> None:
        if self._source is None:
            return
        left_out = {".git", ".genesis", ".venv", "__pycache__"}

        def ignore(parent: str, _: object) -> set[str]:
            return left_out.union(_LINKED) if Path(parent) == self._source else left_out

        try:
            shutil.copytree(self._source, folder, dirs_exist_ok=True, ignore=ignore)
            for name in _LINKED:
                if (self._source / name).is_dir():
                    (folder / name).symlink_to(self._source / name)
        except OSError as error:
            raise NoMeasurement(f"Cannot copy {shown(self._source)}: {error}") from None

    def write(self, path: Path, answer: str) -> None:
        """Models wrap code in a fence and in prose: the longest fenced block is the file."""
        blocks = [] if path.suffix == ".md" else [m[2] for m in _FENCED.finditer(answer)]
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(max(blocks, key=len, default=answer).encode())
        except OSError as error:
            raise NoMeasurement(
                f"Cannot write the answer to {path.name}: {error.strerror}."
            ) from None
