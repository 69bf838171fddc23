"""Recognises a run that has nothing but case files, and so can take two short cuts.

Every run with `-n auto` imports this, so it stays light.
"""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

from .._suite.layout import SETTINGS_FILE, is_foreign, suite_folder, suites_below

_NAME_OF_PYTHON = re.compile(r".*\.py|test.*\.txt")  # The second are doctests.
# anyio comes with many SDKs, and touches only async tests.
_PACKAGES_THAT_SELECT_NOTHING = {"_pytest", "pytest_genesis_eval", "xdist", "anyio"}
_OPTIONS_THAT_SELECT_OR_ORDER = (
    "keyword",
    "markexpr",
    "deselect",
    "ignore",
    "ignore_glob",
    "lf",
    "stepwise",
    "failedfirst",
    "newfirst",
    "maxfail",
    "doctestglob",
    "genesis_shard",
)


def _given_paths(config: pytest.Config) -> list[Path]:
    start = config.invocation_params.dir
    return [Path(os.path.normpath(start / name.partition("::")[0])) for name in config.args]


def _holds_python(path: Path) -> bool:
    for parent, folders, files in os.walk(path, followlinks=True):
        if any(map(_NAME_OF_PYTHON.fullmatch, files)):
            return True
        folders[:] = [name for name in folders if not is_foreign(Path(parent, name))]
    return bool(_NAME_OF_PYTHON.fullmatch(path.name))


def _calls_python(suite: Path) -> bool:
    """Only speed rests on this, so a glance at the settings is enough."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        settings = tomllib.loads((suite / SETTINGS_FILE).read_text("utf-8-sig"))
        return bool(settings["model"]["provider"] == "python")
    return False


def _has_conftest(config: pytest.Config) -> bool:
    return any(name.endswith("conftest.py") for name, _ in config.pluginmanager.list_name_plugin())


def needs_no_workers(config: pytest.Config) -> bool:
    """Says whether none of the project's Python will run, which more cores could speed up.

    One event loop keeps all calls in flight, where each worker would read every case again.
    """
    if _has_conftest(config):
        return False
    for path in _given_paths(config):
        if _holds_python(path):
            return False
        around = suite_folder(path)
        suites = [around] if around else list(suites_below(path))
        if not suites or any(map(_calls_python, suites)):
            return False
    return True


def is_sure_to_run_whole(config: pytest.Config, suite: Path) -> bool:
    """Says whether the run is just this suite, and nothing can deselect or prepare its cases."""
    has_selection = any(config.getoption(name, None) for name in _OPTIONS_THAT_SELECT_OR_ORDER)
    if has_selection or config.getini("usefixtures") or _given_paths(config) != [suite]:
        return False
    if config.pluginmanager.has_plugin("genesis-merge-run"):
        return False
    for plugin in config.pluginmanager.get_plugins():
        module = getattr(plugin, "__module__", None) or getattr(plugin, "__name__", "")
        if module.partition(".")[0] not in _PACKAGES_THAT_SELECT_NOTHING:
            return False
    return not _holds_python(suite) and list(suites_below(suite)) == [suite]
