"""Finds suites and their files. Every pytest run imports this module, so it stays light."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

SETTINGS_FILE = "genesis.toml"
BASELINE_FILE = "genesis.baseline.json"
TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")

CASE_SUFFIXES = (".json", ".jsonl", ".yaml", ".yml", ".csv", ".tsv")
INCLUDED_SUFFIXES = (".ndjson", ".xlsx")
"""These hold cases only where `include` names them. A suite may keep a sheet beside its export."""
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
# The files that can configure pytest, each with the text that it must hold to do so.
_PYTEST_FILES = {
    "pytest.toml": b"",
    ".pytest.toml": b"",
    "pytest.ini": b"",
    ".pytest.ini": b"",
    "pyproject.toml": b"[tool.pytest",
    "tox.ini": b"[pytest]",
    "setup.cfg": b"[tool:pytest]",
}


def _nearest_with(file_name: str, folder: Path) -> Path | None:
    """Return the folder itself, or the nearest one above it, that holds a file of this name."""
    for candidate in (folder, *folder.parents):
        if (candidate / file_name).is_file():
            return candidate
    return None


def suite_folder(folder: Path) -> Path | None:
    """Return the folder of the suite that `folder` lies in, or None if it lies in none."""
    return _nearest_with(SETTINGS_FILE, folder)


def is_foreign(folder: Path) -> bool:
    """Say whether a folder is hidden, or holds installed packages and not the user's work."""
    if folder.name.startswith(".") or folder.name == "node_modules":
        return True
    return (folder / "pyvenv.cfg").exists()


def _may_hold_case_files(folder: Path, named: set[Path]) -> bool:
    if folder in named or folder.name.startswith("_") or is_foreign(folder):
        return False
    is_another_suite = (folder / SETTINGS_FILE).exists()
    return not is_another_suite


def _is_not_set_aside(name: str) -> bool:
    # Excel keeps a file such as `~$tickets.xlsx` beside a workbook that is open.
    if name.startswith(("_", ".", "~$")) or name == BASELINE_FILE:
        return False
    return not name.lower().endswith(".schema.json")


def files_in_suite(
    suite: Path, named: set[Path], is_wanted: Callable[[str], object]
) -> Iterator[Path]:
    """Yield the files in a suite's folder whose names are wanted, in a stable order.

    `named` holds the files and folders that the suite uses for something else, which are left out.
    """
    for parent, folders, files in os.walk(suite, followlinks=True):
        here = Path(parent)
        # `os.walk` enters only the folders that are left in this list.
        folders[:] = [name for name in sorted(folders) if _may_hold_case_files(here / name, named)]
        for name in sorted(filter(is_wanted, files)):
            path = here / name
            if path not in named:
                yield path


def candidate_files(suite: Path, named: set[Path]) -> Iterator[Path]:
    """Yield those of a suite's files that neither their names nor the settings set aside."""
    return files_in_suite(suite, named, _is_not_set_aside)


def named_path(folder: Path, name: str) -> Path:
    """Resolve a path from a settings or case file, which may have been written on any system."""
    return Path(os.path.normpath(folder / name.replace("\\", "/")))


def suites_below(folder: Path) -> Iterator[Path]:
    """Yield the folder of every suite in or below `folder`, in a stable order."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not is_foreign(Path(parent, name)))
        if SETTINGS_FILE in files:
            yield Path(parent)


def has_root_file(folder: Path) -> bool:
    """Say whether a folder above this one has a file by which pytest could fix its rootdir."""
    names = (*_PYTEST_FILES, "setup.py")
    return any((parent / name).exists() for parent in folder.parents for name in names)


def _configures_pytest(folder: Path) -> bool:
    for name, section in _PYTEST_FILES.items():
        file = folder / name
        if file.is_file() and section in file.read_bytes():
            return True
    return False


def project_root(folder: Path) -> Path:
    """Return where pytest would put its rootdir, for commands that run without pytest."""
    candidates = (folder, *folder.parents)
    for candidate in candidates:
        if _configures_pytest(candidate):
            return candidate
    for name in ("pyproject.toml", "setup.py"):
        found = _nearest_with(name, folder)
        if found is not None:
            return found
    # With no such file, it is the nearest folder that also holds the working folder,
    # unless that is the root of the file system.
    for candidate in candidates[:-1]:
        if Path.cwd().is_relative_to(candidate):
            return candidate
    return folder
