"""The files that shape a model's answers where we cannot see its prompt."""

import glob
import hashlib
from collections.abc import Iterable
from pathlib import Path

from .._util.errors import InputError
from .._util.files import shown

_NOT_SOURCE = {
    "__pycache__",
    ".git",
    ".genesis",
    ".venv",
    ".tox",
    ".DS_Store",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
}


def file_hash(path: Path) -> str:
    """Returns a hash of the file's content that is the same with Windows's line ends."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def matching_files(pattern: str, folder: Path) -> list[str]:
    """Returns the files that a glob pattern matches, as paths relative to the folder.

    A pattern that names a folder means all that is in it. Caches and the like are left out,
    unless the pattern names them.
    """
    pattern = pattern.replace("\\", "/")
    if (folder / pattern).is_dir():
        pattern = f"{glob.escape(pattern.rstrip('/'))}/**"
    names = glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True)  # noqa: PTH207
    skipped = _NOT_SOURCE - set(pattern.split("/"))
    files = []
    for name in names:
        path = Path(name)
        if (folder / name).is_file() and skipped.isdisjoint(path.parts):
            files.append(path.as_posix())
    return files


def dependency_hashes(patterns: Iterable[str], folder: Path) -> dict[str, str]:
    """Returns the hash of each matching file. Raises InputError if a pattern matches none."""
    hashes: dict[str, str] = {}
    for pattern in patterns:
        names = matching_files(pattern, folder)
        if not names:
            raise InputError(
                f"depends_on: {pattern!r} matches no file, so a change could not be seen. "
                f"Patterns are relative to {shown(folder)}."
            )
        for name in names:
            hashes[name] = file_hash(folder / name)
    return hashes
