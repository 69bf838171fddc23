"""The files that shape a model's answers where we cannot see its prompt."""

import glob
import hashlib
from collections.abc import Iterable
from pathlib import Path

from .._base.errors import InputError
from .._base.files import shown


def file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def matching_files(pattern: str, folder: Path) -> list[str]:
    """Paths relative to the folder. A pattern that names a folder means all that is in it."""
    pattern = pattern.replace("\\", "/")
    if (folder / pattern).is_dir():
        pattern = f"{glob.escape(pattern.rstrip('/'))}/**"
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 - takes any pattern
    return [Path(n).as_posix() for n in names if "__pycache__" not in n and (folder / n).is_file()]


def dependency_hashes(patterns: Iterable[str], folder: Path) -> dict[str, str]:
    hashes: dict[str, str] = {}
    for pattern in patterns:
        if not (names := matching_files(pattern, folder)):
            raise InputError(
                f"depends_on: {pattern!r} matches no file, so a change could not be seen. "
                f"Patterns are relative to {shown(folder)}."
            )
        hashes |= {name: file_hash(folder / name) for name in names}
    return hashes
