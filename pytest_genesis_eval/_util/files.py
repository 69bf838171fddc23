"""Reading users' files, and writing ours so that a crash never leaves half of one."""

import json
import os
import re
from pathlib import Path
from typing import Any

from .errors import InputError
from .jsondata import parse

MAX_FILE_BYTES = 50 * 1024 * 1024


def shown(path: Path) -> str:
    """The path as the user would type it."""
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file's text, without a byte-order mark and with every line end as `\\n`.

    `encoding` is given for the files that a suite's setting governs; all others are UTF-8.
    """
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{shown(path)} is over the limit of 50 MB. Split it.")
        text = path.read_text(encoding=encoding or "utf-8").removeprefix("\ufeff")
        if "\0" in text:
            raise UnicodeError("it holds zero bytes")
        return text
    except UnicodeError as error:
        setting = ', or set encoding in genesis.toml, such as "gb18030", "cp1252" or "utf-16"'
        raise InputError(
            f"{shown(path)} is not {(encoding or 'utf-8').upper()} text ({error}). "
            f"Save it as UTF-8{setting if encoding else ''}."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {shown(path)}: {error.strerror}. Check the path.") from None


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        aside.write_bytes(text.encode())
        aside.replace(path)
    except BaseException:
        aside.unlink(missing_ok=True)
        raise


def write_new_files(folder: Path, files: dict[str, str]) -> None:
    if taken := next((folder / name for name in files if (folder / name).exists()), None):
        raise InputError(
            f"{shown(taken.absolute())} exists, and nothing is overwritten. "
            "Move it, or name another folder."
        )
    try:
        for name, text in files.items():
            write_atomically(folder / name, text)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}.") from None


def state_folder(root: Path) -> Path:
    """`.genesis/` under the project's root, created so that it ignores itself in git."""
    folder = root / ".genesis"
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", "*\n")
    return folder


def parse_json_file(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return parse(text)
    except json.JSONDecodeError as error:
        start = max(error.colno - 60, 0)
        line = text.split("\n", error.lineno)[error.lineno - 1][start : start + 100]
        remedy = "JSON has no comments, single quotes or trailing commas."
        if not text.strip():
            raise InputError(f"{shown(path)} is empty. Fill it in, or delete it.") from None
        if re.search(r"^(<{7} |={7}$)", text, re.MULTILINE):
            remedy = "The file holds merge-conflict marks."
        raise InputError(
            f"{shown(path)}:{first_line + error.lineno - 1}:{error.colno}: not JSON: "
            f"{error.msg}. {remedy}\n"
            f"  {line}\n  {'^':>{error.colno - start}}"
        ) from None
    except ValueError as error:
        where = shown(path) + f":{first_line}" * (first_line > 1)
        raise InputError(f"{where}: {error}. Correct the file.") from None


def read_json(path: Path) -> Any:
    return parse_json_file(read_text(path), path)


def read_json_lines(path: Path, encoding: str | None = None) -> list[tuple[int, Any]]:
    """Each value, after the number of its line."""
    lines = enumerate(read_text(path, encoding).split("\n"), 1)
    return [(n, parse_json_file(line, path, n)) for n, line in lines if line.strip()]
