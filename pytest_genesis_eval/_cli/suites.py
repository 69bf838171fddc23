"""The suites that a command's argument names."""

from pathlib import Path

from .._suite.layout import SETTINGS_FILE, project_root, suite_folder, suites_below
from .._suite.suite import Suite
from .._util.errors import InputError
from .._util.files import shown, state_folder


def suite_folders(path: Path) -> list[Path]:
    folder = path.resolve()
    around = suite_folder(folder) if folder.exists() else None
    if folders := list(suites_below(folder)) or ([around] if around else []):
        return folders
    raise InputError(
        f"there is no {SETTINGS_FILE} in {path}. Name a suite, or run `genesis-eval init`."
    )


def one_suite(path: Path) -> Suite:
    folder, *others = suite_folders(path)
    if others and folder != path.resolve():
        raise InputError(f"{path} holds several suites. Name one, such as {shown(folder)}.")
    root = project_root(folder)
    state_folder(root)
    return Suite(folder, root)


def suite_if_there(path: Path | None) -> Suite | None:
    """The one that is named, or else `cases`, or else none."""
    return (
        one_suite(path or Path("cases")) if path or Path("cases", SETTINGS_FILE).exists() else None
    )
