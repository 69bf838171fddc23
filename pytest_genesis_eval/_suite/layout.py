"""Where suites and their files are. Every pytest run imports this, so it stays light."""

import os
from collections.abc import Iterator
from pathlib import Path

SETTINGS_FILE = "genesis.toml"
BASELINE_FILE = "genesis.baseline.json"
CASE_SUFFIXES = (".json", ".jsonl", ".yaml", ".yml", ".csv", ".tsv")
_PYTEST_FILES = dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), b"") | {
    "pyproject.toml": b"[tool.pytest",
    "tox.ini": b"[pytest]",
    "setup.cfg": b"[tool:pytest]",
}


def suite_folder(folder: Path) -> Path | None:
    """The suite that a folder lies in."""
    return next((f for f in (folder, *folder.parents) if (f / SETTINGS_FILE).is_file()), None)


def _is_foreign(folder: Path) -> bool:
    name = folder.name
    return name.startswith(".") or name == "node_modules" or (folder / "pyvenv.cfg").exists()


def _is_passed_over(folder: Path) -> bool:
    return folder.name.startswith("_") or _is_foreign(folder) or (folder / SETTINGS_FILE).exists()


def candidate_files(suite: Path, named: set[Path]) -> Iterator[Path]:
    """The files that may hold cases, in a stable order."""
    for parent, folders, files in os.walk(suite, followlinks=True):
        here = Path(parent)
        inner = (here / name for name in sorted(folders))
        folders[:] = [f.name for f in inner if f not in named and not _is_passed_over(f)]
        for name in sorted(files):
            lower = name.lower()
            if lower.endswith(CASE_SUFFIXES) and not lower.endswith(".schema.json"):
                path = here / name
                if not name.startswith(("_", ".")) and name != BASELINE_FILE and path not in named:
                    yield path


def named_path(folder: Path, name: str) -> Path:
    """A path from a settings or case file, which may have been written on any system."""
    return Path(os.path.normpath(folder / name.replace("\\", "/")))


def suites_below(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_foreign(Path(parent, name)))
        if SETTINGS_FILE in files:
            yield Path(parent)


def has_root_file(folder: Path) -> bool:
    return any((p / name).exists() for p in folder.parents for name in (*_PYTEST_FILES, "setup.py"))


def project_root(folder: Path) -> Path:
    """Where pytest would put its rootdir, for commands that run without pytest."""
    places = (folder, *folder.parents)
    for place in places:
        for name, section in _PYTEST_FILES.items():
            if (place / name).is_file() and section in (place / name).read_bytes():
                return place
    for name in ("pyproject.toml", "setup.py"):
        if found := next((place for place in places if (place / name).is_file()), None):
            return found
    return next((place for place in places[:-1] if Path.cwd().is_relative_to(place)), folder)
