"""Notices which of a served suite's files have been edited since it was loaded."""

import sys
import time
from collections.abc import Iterable
from pathlib import Path

from .._suite.layout import SETTINGS_FILE
from .._suite.suite import Suite
from .._util.errors import InputError
from .._util.files import read_text
from .._util.jsondata import digest

Versions = dict[Path, str | None]
"""A hash of each file's text. It is None for what cannot be read as text."""


def files_of(suite: Suite) -> set[Path]:
    """Gives the files that are read anew whenever the suite is loaded. Its cases are left out."""
    paths = {suite.folder / SETTINGS_FILE, *suite.named_paths, *suite.prompts.load_included()}
    if suite.schema:
        paths |= suite.schema.files
    return {path for path in paths if path.suffix != ".py"}


def versions_of(paths: Iterable[Path]) -> Versions:
    """Reads the files as they now are."""
    versions: Versions = {}
    for path in paths:
        try:
            versions[path] = digest(read_text(path))
        except InputError:
            versions[path] = None
    return versions


def edited_since(versions: Versions) -> list[Path]:
    """Gives the files whose text is no longer what it was."""
    now = versions_of(versions)
    return sorted(path for path in versions if now[path] != versions[path])


class LoadedCode:
    """Watches the project's Python code and the files that it depends on, which load only once."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._started_at = time.time()

    def edited(self) -> list[Path]:
        """Gives those of the files that were written after this was made."""
        paths = self._suite.dependency_paths | self._imported_files()
        return sorted(path for path in paths if self._is_newer(path))

    def _imported_files(self) -> set[Path]:
        root = str(self._suite.root)
        # Asking a lazy module for an attribute could import more, so its own dict is read.
        modules = list(sys.modules.values())
        names = [str(getattr(module, "__dict__", {}).get("__file__")) for module in modules]
        return {
            Path(name) for name in names if name.startswith(root) and "site-packages" not in name
        }

    def _is_newer(self, path: Path) -> bool:
        try:
            return path.stat().st_mtime > self._started_at
        except OSError:
            return True  # It has been deleted.
