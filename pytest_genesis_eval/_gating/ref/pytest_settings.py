"""Reads what pytest's own settings file said at the ref."""

import configparser
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .checkout import MergeBase

# pytest takes the first of these that has settings for it.
_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)


class PytestSettings(NamedTuple):
    """These settings choose what pytest runs when it is given no path."""

    folder: Path
    testpaths: Sequence[str] = ()
    addopts: Sequence[str] = ()


def pytest_settings(merge_base: MergeBase, start: Path, named: Path | None) -> PytestSettings:
    """Returns those that a run in `start` had at the merge base. `named` is the file of `-c`."""
    files = [folder / name for folder in (start, *start.parents) for name in _FILES]
    for path in [named] if named else files:
        table = _table_in(path, merge_base.text_of(path))
        if table is not None:
            return PytestSettings(path.parent, _words(table, "testpaths"), _words(table, "addopts"))
    return PytestSettings(start)


def _table_in(path: Path, text: str) -> Mapping[str, Any] | None:
    try:
        if path.suffix == ".toml":
            data = tomllib.loads(text)
            table = data.get("pytest", data.get("tool", {}).get("pytest"))
            return None if table is None else dict(table.get("ini_options", table))
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
    except (tomllib.TOMLDecodeError, configparser.Error):
        return None
    section = "tool:pytest" if path.suffix == ".cfg" else "pytest"
    return parser[section] if parser.has_section(section) else None


def _words(table: Mapping[str, Any], key: str) -> list[str]:
    value = table.get(key, [])
    try:
        return shlex.split(value) if isinstance(value, str) else list(value)
    except ValueError:  # pytest could not read it either.
        return []
