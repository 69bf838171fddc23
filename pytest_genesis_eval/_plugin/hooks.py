"""The entry point. Every pytest run loads it, so the rest loads only when a suite turns up."""

from collections.abc import Generator
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .._suite.layout import CASE_SUFFIXES, SETTINGS_FILE, suite_folder
from .options import add_options

if TYPE_CHECKING:
    from .collection import Suites


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, Any]:
    if config.option.genesis_dry_run:
        from .plain_imports import plain_imports

        with plain_imports():
            from .dry_run import DryRun

        vars(config.option).update(numprocesses=0, dist="no", distload=False, tx=[])
        config.pluginmanager.register(DryRun(), "genesis-dry-run")
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "genesis: a prompt case, collected by pytest-genesis-eval")
    config.pluginmanager.register(SuiteFinder(config), "genesis-finder")


class SuiteFinder:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._suite_folder = cache(suite_folder)
        self._suites: Suites | None = None

    def _suites_of(self, folder: Path) -> "Suites | None":
        if self._suite_folder(folder) is None:
            return None
        if self._suites is None:
            from .plain_imports import keep_imports_plain

            keep_imports_plain(self._config)
            from .collection import Suites

            self._suites = Suites(self._config, self._suite_folder)
        return self._suites

    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> pytest.Collector | None:
        if file_path.name == SETTINGS_FILE or file_path.suffix.lower() in CASE_SUFFIXES:
            suites = self._suites_of(file_path.parent)
            return suites.collector(file_path, parent) if suites else None
        return None

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        parent = collection_path.parent
        if self._suite_folder(parent) and collection_path.is_dir():
            suites = self._suites_of(parent)
            if suites and suites.is_named(collection_path):
                return True  # a workspace's tests are for the model's code
        # pytest passes over folders such as `build`; cases there must not vanish in silence.
        config, name = self._config, collection_path.name
        if any(fnmatch(name, pattern) for pattern in config.getini("norecursedirs")):
            ignored = map(config.invocation_params.dir.joinpath, config.getoption("ignore") or ())
            suites = None if name.startswith(".") else self._suites_of(parent)
            if suites and collection_path not in ignored and suites.has_cases_in(collection_path):
                return False
        return None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        from .distribution import Distributor

        Distributor.of(self._config).connect(node)

    @pytest.hookimpl(optionalhook=True, wrapper=True)
    def pytest_xdist_make_scheduler(self, log: Any) -> Generator[None, Any, Any]:
        from .distribution import Distributor

        return Distributor.of(self._config).scheduler((yield), log)
