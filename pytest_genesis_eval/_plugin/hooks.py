"""This is the entry point. Every pytest run loads it, so the rest loads only for a suite."""

import os
import sys
from argparse import ArgumentTypeError
from collections.abc import Generator
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from .._suite.layout import CASE_SUFFIXES, INCLUDED_SUFFIXES, SETTINGS_FILE, suite_folder

if TYPE_CHECKING:
    from .collection import Suites
    from .fixture import Genesis
    from .worker import Worker

_SUFFIXES = (*CASE_SUFFIXES, *INCLUDED_SUFFIXES)
# pytest passes over these unasked, but they may well be what a suite is about.
_ORDINARY_WORDS = ("build", "dist", "venv", "CVS")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Starts to observe files where the gate will ask, since a conftest may read some at once."""
    given = early_config.known_args_namespace
    if given.genesis_baseline_ref or given.genesis_update_baseline:
        from .plain_imports import plain_imports

        with plain_imports():
            from .._util.observing import ConftestAlarm, watch

        watch(early_config.rootpath)
        alarm = ConftestAlarm()
        sys.meta_path.insert(0, alarm)
        early_config.add_cleanup(lambda: sys.meta_path.remove(alarm))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    """Does what must precede xdist's choice of workers, and flags such as `--markers`."""
    if config.option.genesis_baseline_ref:
        from .plain_imports import plain_imports

        with plain_imports():
            from .ref_scope import check_addopts_let_tests_run

        check_addopts_let_tests_run(config)
    if config.option.genesis_dry_run:
        from .plain_imports import plain_imports

        with plain_imports():
            from .dry_run import prepare_dry_run

        prepare_dry_run(config)
    return (yield)


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> int | None:
    """Has `-n auto` start no workers where they would only slow the run."""
    if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return None
    from .only_cases import needs_no_workers

    return 0 if needs_no_workers(config) else None


def pytest_configure(config: pytest.Config) -> None:
    """Declares the `genesis` marker, and starts to look out for suites."""
    config.addinivalue_line("markers", "genesis: a prompt case, collected by pytest-genesis-eval")
    config.pluginmanager.register(SuiteFinder(config), "genesis-finder")


@pytest.fixture
def genesis(request: pytest.FixtureRequest) -> "Genesis | None":
    """Makes a test in a suite's folder a case: it is recorded, sampled and gated."""
    from .flags import runs_tests
    from .function_runs import GENESIS

    given: Genesis | None = request.node.stash.get(GENESIS, None)
    if given is None and runs_tests(request.config):
        pytest.fail(
            f"The genesis fixture is for tests in or below a folder with a {SETTINGS_FILE}, which "
            "may be empty. They must take it as an argument, or through another fixture.",
            pytrace=False,
        )
    if "subtests" in request.fixturenames:
        pytest.fail("A sample cannot have subtests. Parametrize the test instead.", pytrace=False)
    return given


class SuiteFinder:
    """Watches what pytest collects, and loads the rest of the plugin at the first suite."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._suite_folder = cache(suite_folder)
        self._suites: Suites | None = None
        self._worker: Worker | None = None
        self._folders_entered: set[Path] = set()
        self._entered_for_suites: set[Path] = set()
        """pytest would have passed over these folders, so only the suites in them are collected."""

    def _in_suite(self, path: Path) -> bool:
        return self._suite_folder(path.parent) is not None

    def _load_suites(self) -> "Suites":
        """Returns the run's suites. The first call brings in all that collects and runs cases."""
        if self._suites is not None:
            return self._suites

        from .plain_imports import keep_imports_plain

        keep_imports_plain(self._config)

        from .collection import Suites
        from .selection import Selection
        from .worker import Worker

        worker = Worker(self._config)
        self._suites = Suites(self._config, self._suite_folder, worker.outcome_of)
        selection = Selection(self._config, self._suites, worker)
        self._config.pluginmanager.register(selection, "genesis-selection")
        self._config.pluginmanager.register(worker, "genesis-worker")
        self._config.pluginmanager.register(self._suites.functions, "genesis-functions")
        self._worker = worker
        return self._suites

    def pytest_collectstart(self) -> None:
        """Under a ref, loads the plugin in any case: the branch may have deleted every suite."""
        if self._config.option.genesis_baseline_ref:
            self._load_suites()

    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> pytest.Collector | None:
        """Collects a suite's settings file and its case files."""
        option = self._config.option
        if file_path.suffix == ".py" and (
            option.genesis_baseline_ref or option.genesis_update_baseline
        ):
            from .._util.observing import expect_users_code

            expect_users_code()
        may_be_ours = file_path.name == SETTINGS_FILE or file_path.suffix.lower() in _SUFFIXES
        if may_be_ours and self._in_suite(file_path):
            collector = self._load_suites().collector(file_path, parent)
            if collector and file_path.parent not in self._folders_entered:
                self._folders_entered.add(file_path.parent)
                self._start_early(file_path)
            return collector
        if file_path.suffix == ".py" and self._in_suite(file_path):
            self._load_suites()  # It may hold test functions that are cases.
        return None

    def _start_early(self, first_file: Path) -> None:
        """Starts a folder's cases before pytest has made their items, if it surely will."""
        assert self._suites
        assert self._worker
        for gated in self._suites.sure_to_run_around(first_file):
            files = gated.contents.files
            entries = [
                one for path in files if path.parent == first_file.parent for one in files[path]
            ]
            self._worker.start_early(gated, entries)

    def pytest_collection_finish(self) -> None:
        """Brings in what runs test functions as cases, if there are any."""
        if self._suites and self._worker and self._suites.functions.found:
            from .function_runs import FunctionRuns

            runs = FunctionRuns(self._worker.start_function, self._worker.report_function)
            self._config.pluginmanager.register(runs, "genesis-function-runs")

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Overrules pytest on which folders to enter."""
        if collection_path.parent in self._entered_for_suites:
            return None if (collection_path / SETTINGS_FILE).is_file() else True
        if self._hides_a_suite(collection_path):
            if not self._in_suite(collection_path / SETTINGS_FILE):
                self._entered_for_suites.add(collection_path)
            return False
        if not (self._in_suite(collection_path) and collection_path.is_dir()):
            return None
        if self._load_suites().is_named(collection_path):
            return True  # a workspace's tests are for the model's code
        # pytest passes over folders such as `build`; cases there must not vanish in silence.
        if self._is_passed_over(collection_path):
            suites = self._load_suites()
            if not self._is_ignored(collection_path) and suites.has_cases_in(collection_path):
                return False
        return None

    def _hides_a_suite(self, path: Path) -> bool:
        """Says whether a folder such as `build` is a suite or has one directly in it.

        One that lies deeper is left alone, since it is likely a copy such as `build/lib/cases`.
        """
        if path.name not in _ORDINARY_WORDS or not self._is_passed_over(path):
            return False
        has_a_suite = (path / SETTINGS_FILE).is_file() or any(path.glob(f"*/{SETTINGS_FILE}"))
        if not has_a_suite or self._is_ignored(path):
            return False
        return not (self._in_suite(path) and self._load_suites().is_named(path))

    def _is_passed_over(self, path: Path) -> bool:
        """Says whether pytest leaves out this path for its name, though a suite would read it."""
        if path.name.startswith("."):
            return False
        patterns = self._config.getini("norecursedirs")
        return any(fnmatch(path.name, pattern) for pattern in patterns)

    def _is_ignored(self, path: Path) -> bool:
        """Says whether the user named this path with `--ignore` or `--ignore-glob`."""
        start = self._config.invocation_params.dir
        ignored = self._config.getoption("ignore") or []
        patterns = self._config.getoption("ignore_glob") or []
        if any(start / name == path for name in ignored):
            return True
        return any(fnmatch(str(path), str(start / pattern)) for pattern in patterns)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: object) -> None:
        """Opens a channel to an xdist worker, which alone can tell whether there is a suite."""
        from .distribution import Distributor

        Distributor.of(self._config).connect(node)

    @pytest.hookimpl(optionalhook=True, wrapper=True)
    def pytest_xdist_make_scheduler(self, log: object) -> Generator[None, object, object]:
        """Replaces xdist's default scheduler by one that deals out the cases up front."""
        from .distribution import Distributor

        distributor = Distributor.of(self._config)
        chosen = yield
        return distributor.scheduler(chosen, log)


def pytest_addoption(parser: pytest.Parser) -> None:
    """Adds the `--genesis-*` flags to pytest's parser."""
    add = parser.getgroup("genesis", "prompt regression tests").addoption
    add(
        "--genesis-mode",
        choices=("auto", "replay", "live", "refresh"),
        default="auto",
        help="This says when the model is called. `auto`, the default, replays recorded answers, "
        "and calls and records the rest. `replay` never calls. `live` always calls. "
        "`refresh` always calls, and replaces the selected cases' recordings.",
    )
    add(
        "--genesis-set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="Override a setting of genesis.toml for this run, as in `run.samples=3`. The value "
        "is read as TOML, or else as text. You can repeat this flag.",
    )
    add(
        "--genesis-samples",
        type=int,
        metavar="N",
        help="Run each case N times. This is short for `--genesis-set run.samples=N`.",
    )
    add(
        "--genesis-report",
        metavar="PATH",
        help="Write the run's artifact, a JSON file of all results, to this path. The default is "
        "`.genesis/report.json`.",
    )
    add(
        "--genesis-markdown",
        metavar="PATH",
        help="Also write the summary to this file, as Markdown.",
    )
    add(
        "--genesis-html",
        metavar="PATH",
        help="Also write the run to this file, as one self-contained HTML page.",
    )
    add(
        "--genesis-update-baseline",
        action="store_true",
        help="Store the selected cases' results as the baseline, with which later runs are "
        "compared. Their failures become known failures.",
    )
    add(
        "--genesis-baseline-ref",
        metavar="REF",
        help="Judge this branch by the cases, checks, limits and baseline of its merge base with "
        "this git ref, such as `origin/main`.",
    )
    add(
        "--genesis-accept",
        action="store_true",
        help="With `--genesis-baseline-ref`, judge by this branch's own baseline and settings, "
        "and list the changes that this accepts.",
    )
    add(
        "--genesis-variant",
        metavar="A,B",
        help="Run with the settings of a `[variants.NAME]` table. Name several to compare them, "
        "as in `default,short`.",
    )
    add(
        "--genesis-dry-run",
        action="store_true",
        help="Say how many calls of the model have no recording to replay, and run no test.",
    )
    add(
        "--genesis-shard",
        type=_parse_shard,
        metavar="I/N",
        help="Split each suite into N parts, and run only part I. `genesis-eval merge` joins the "
        "parts' results.",
    )


def _parse_shard(text: str) -> tuple[int, int]:
    index, _, total = text.partition("/")
    if index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total):
        return int(index), int(total)
    raise ArgumentTypeError("write I/N with I from 1 to N, such as 2/4")
