"""Finds the suites that a command's argument names."""

from collections.abc import Sequence
from pathlib import Path

from .._suite.layout import SETTINGS_FILE, project_root, suite_folder, suites_below
from .._suite.suite import Suite
from .._util.errors import InputError
from .._util.files import shown, state_folder


def suite_folders(path: Path) -> list[Path]:
    """Gives the folders of the suites at or below the path, or else of the suite that holds it."""
    folder = path.resolve()
    below = list(suites_below(folder))
    if below:
        return below
    if folder.exists():
        enclosing = suite_folder(folder)
        if enclosing:
            return [enclosing]
    raise InputError(
        f"there is no {SETTINGS_FILE} in {path}. Name a suite, or run `genesis-eval init`."
    )


def one_suite(path: Path, overrides: Sequence[str] = (), variant: str | None = None) -> Suite:
    """Loads the suite that the path names. Raises InputError if that could mean several."""
    folder, *others = suite_folders(path)
    if others and folder != path.resolve():
        raise InputError(f"{path} holds several suites. Name one, such as {shown(folder)}.")
    root = project_root(folder)
    state_folder(root)  # so that git ignores whatever the command writes to .genesis/
    return Suite(folder, root, overrides, variant)
