"""Where suites and their files are. Every pytest run imports this, so it stays light."""

import os
from collections.abc import Iterator
from pathlib import Path

SETTINGS_FILE = "genesis.toml"
BASELINE_FILE = "genesis.baseline.json"
CASE_SUFFIXES = (".json",)


def suite_folder(folder: Path) -> Path | None:
    """The suite that a folder lies in."""
    return next((f for f in (folder, *folder.parents) if (f / SETTINGS_FILE).is_file()), None)


def _is_passed_over(folder: Path) -> bool:
    if folder.name.startswith(("_", ".")) or folder.name == "node_modules":
        return True
    return (folder / SETTINGS_FILE).exists() or (folder / "pyvenv.cfg").exists()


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
