"""The suites that a command's argument names."""

from pathlib import Path

from .._base.errors import InputError
from .._suite.layout import SETTINGS_FILE, suite_folder, suites_below


def suite_folders(path: Path) -> list[Path]:
    folder = path.resolve()
    around = suite_folder(folder) if folder.exists() else None
    if folders := list(suites_below(folder)) or ([around] if around else []):
        return folders
    raise InputError(f"there is no {SETTINGS_FILE} in {path}. Name a suite's folder.")
