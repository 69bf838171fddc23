"""The files that shape a model's answers where we cannot see its prompt."""

import glob
import hashlib
from collections.abc import Iterable
from pathlib import Path

from .._util.errors import InputError
from .._util.files import shown

_NOT_SOURCE = {"__pycache__", ".git", ".genesis", ".venv", ".tox", ".DS_Store"}
_NOT_SOURCE |= {f".{tool}_cache" for tool in ("pytest", "mypy", "ruff")}


def file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def matching_files(pattern: str, folder: Path) -> list[str]:
    """Paths relative to the folder. A pattern that names a folder means all that is in it."""
    pattern = pattern.replace("\\", "/")
    if (folder / pattern).is_dir():
        pattern = f"{glob.escape(pattern.rstrip('/'))}/**"
    names = glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True)  # noqa: PTH207
    found = (Path(name) for name in names if (folder / name).is_file())
    skipped = _NOT_SOURCE - {*pattern.split("/")}
    return [path.as_posix() for path in found if skipped.isdisjoint(path.parts)]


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
