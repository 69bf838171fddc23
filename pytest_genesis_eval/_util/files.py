"""Reads users' files, and writes ours so that a crash never leaves half of one."""

import json
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from .errors import InputError
from .jsondata import parse

MAX_FILE_BYTES = 50 * 1024 * 1024
# A syntax error quotes only part of its line, since a whole file may be one line.
_EXCERPT_WIDTH = 100
_EXCERPT_BEFORE_ERROR = 60

ReadText = Callable[[Path], str]
"""This gives a file's text: `read_text`, or a stand-in that has some files in memory."""


def shown(path: Path) -> str:
    """Return the path as the user would type it: from the working folder, if it lies inside."""
    here = Path.cwd()
    if path.is_relative_to(here):
        return path.relative_to(here).as_posix()
    return path.as_posix()


def path_from(folder: Path, path: Path) -> str:
    """Return the way from a folder to a path, written alike on every system."""
    return Path(os.path.relpath(path, folder)).as_posix()


def lines_of(text: str) -> list[str]:
    """Split text into lines that keep their ends, at `\\n` alone, as git does."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def is_there(path: Path) -> bool:
    """Say whether a file exists. One in a folder that we may not enter counts as missing."""
    return os.path.exists(path)  # noqa: PTH110


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return the file's text, without a byte-order mark and with every line end as `\\n`.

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
        raise InputError(_encoding_message(path, encoding, error)) from None
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, error: OSError) -> InputError:
    """Return the error for a file that cannot be opened."""
    if path.is_symlink() and not path.exists():
        return InputError(
            f"{shown(path)} is a link to {path.readlink()}, which does not exist. "
            "Mend the link, or delete it."
        )
    return InputError(f"Cannot read {shown(path)}: {error.strerror}. Check the path.")


def _encoding_message(path: Path, encoding: str | None, error: UnicodeError) -> str:
    remedy = "Save it as UTF-8"
    if encoding:
        remedy += (
            ', or set encoding in genesis.toml, above its first [table], such as "gb18030", '
            '"cp1252" or "utf-16"'
        )
    expected = (encoding or "utf-8").upper()
    return f"{shown(path)} is not {expected} text ({error}). {remedy}."


def write_atomically(path: Path, text: str | IO[bytes], mode: int = 0o666) -> None:
    """Write UTF-8 text beside `path` and then rename it, so that no reader sees half of it."""
    if not is_there(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with open(aside, "wb", opener=partial(os.open, mode=mode)) as file:
            if isinstance(text, str):
                file.write(text.encode())
            else:
                text.seek(0)
                shutil.copyfileobj(text, file)
        os.replace(aside, path)  # noqa: PTH105
    except BaseException:
        aside.unlink(missing_ok=True)
        raise


def write_new_files(folder: Path, files: dict[str, str]) -> None:
    """Write each text under its name in `folder`. If any of the files exists, write none."""
    for name in files:
        path = folder / name
        if path.exists():
            raise InputError(
                f"{shown(path.absolute())} exists, and nothing is overwritten. "
                "Move it, or name another folder."
            )
    try:
        for name, text in files.items():
            write_atomically(folder / name, text)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}.") from None


def state_folder(root: Path) -> Path:
    """Return `.genesis/` under the project's root, created so that it ignores itself in git.

    A replay needs nothing in it, so only a writer reports that it cannot be written.
    """
    folder = root / ".genesis"
    ignore_file = folder / ".gitignore"
    if not is_there(ignore_file):
        with suppress(OSError):
            write_atomically(ignore_file, "*\n")
    return folder


def parse_json_file(text: str, path: Path, first_line: int = 1) -> Any:
    """Parse JSON that starts on `first_line` of a file, or raise an InputError that says where."""
    try:
        return parse(text)
    except json.JSONDecodeError as error:
        raise InputError(_syntax_message(error, text, path, first_line)) from None
    except ValueError as error:
        where = shown(path)
        if first_line > 1:
            where += f":{first_line}"
        raise InputError(f"{where}: {error}. Correct the file.") from None


def _syntax_message(error: json.JSONDecodeError, text: str, path: Path, first_line: int) -> str:
    """Describe a syntax error, and quote its line with a caret under the place."""
    if not text.strip():
        return f"{shown(path)} is empty. Fill it in, or delete it."
    if re.search(r"^(<{7} |={7}$)", text, re.MULTILINE):
        remedy = "The file holds merge-conflict marks."
    else:
        remedy = "JSON has no comments, single quotes or trailing commas."

    line = text.split("\n", error.lineno)[error.lineno - 1]
    start = max(error.colno - _EXCERPT_BEFORE_ERROR, 0)
    excerpt = line[start : start + _EXCERPT_WIDTH]
    caret = "^".rjust(error.colno - start)
    where = f"{shown(path)}:{first_line + error.lineno - 1}:{error.colno}"
    return f"{where}: not JSON: {error.msg}. {remedy}\n  {excerpt}\n  {caret}"


def read_json(path: Path, read: ReadText = read_text) -> Any:
    """Return the value in a UTF-8 JSON file, or raise an InputError."""
    return parse_json_file(read(path), path)


def read_json_lines(path: Path, encoding: str | None = None) -> list[tuple[int, Any]]:
    """Return the number and the JSON value of each line of a file that is not blank."""
    values = []
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        if line.strip():
            values.append((number, parse_json_file(line, path, number)))
    return values
