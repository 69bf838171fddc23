"""Works out which of the collected cases will run, and hands that plan to the worker."""

import re
from collections.abc import Callable, Generator

import pytest

from .._gating.gated_suite import GatedSuite
from .._results.artifact import Shard, SuiteInfo
from .._results.text.parts import printable
from .._util.errors import InputError
from .._util.jsondata import shorten
from .._util.secrets import redact
from . import flags, internals
from .assignment import CasesBySuite
from .collection import Suites
from .items import AnyCase, case_of
from .plan import Plan, SuitePlan
from .worker import Worker

TAKES_THE_PLAN = pytest.StashKey[Callable[[pytest.Session, Plan, CasesBySuite], None]]()
"""A run that has this in its config's stash starts no worker."""

_MOST_ERRORS_KEPT = 20
_LONGEST_ERROR = 2000


class Selection:
    """Has the last word on pytest's items, after `-k`, `--lf` and other plugins."""

    def __init__(self, config: pytest.Config, suites: Suites, worker: Worker) -> None:
        self._config = config
        self._suites = suites
        self._worker = worker
        self._sharded: set[GatedSuite] = set()
        self._left_out: dict[GatedSuite, list[str]] = {}
        self._gone: list[SuiteInfo] = []
        self._reported_error = False
        self._collection_errors: list[str] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """Keeps the first errors of collection for the artifact."""
        if not report.failed or len(self._collection_errors) >= _MOST_ERRORS_KEPT:
            return
        text = report.longreprtext
        if report.nodeid.endswith(".py"):  # A traceback quotes source, which may hold a key.
            text = f"{report.nodeid} could not be collected. pytest's output says why."
        self._collection_errors.append(shorten(redact(text), _LONGEST_ERROR))

    def _by_suite(self, items: list[pytest.Item]) -> CasesBySuite:
        """Returns the suites that take part in the run, each with its cases among `items`."""
        collected: CasesBySuite = {gated: [] for gated in self._suites.collected}
        for item in items:
            case = case_of(item)
            if case is not None:
                collected[case.gated].append(case)

        selected: CasesBySuite = {}
        for gated, cases in collected.items():
            # A suite whose cases were all deleted or left out must still meet its gate.
            has_none = not (gated.contents.entries or gated.contents.uncollected_files)
            is_emptied = has_none or self._left_out.get(gated)
            if cases or is_emptied or gated in self._sharded:
                selected[gated] = cases
        return selected

    def _keep_shard(self, items: list[pytest.Item], shard: Shard) -> None:
        """Deselects the cases that belong to other shards."""
        others: set[pytest.Item] = set()
        for gated, cases in self._by_suite(items).items():
            self._sharded.add(gated)
            # They are dealt out from the whole suite, so that no order or selection moves a case.
            all_ids = sorted(entry.task.id for entry in gated.contents.entries)
            own_ids = set(all_ids[shard.index - 1 :: shard.of])
            others.update(case.item for case in cases if case.entry.task.id not in own_ids)
        items[:] = [item for item in items if item not in others]
        self._config.hook.pytest_deselected(items=list(others))

    def _selected_by_name(self, cases: list[AnyCase]) -> set[str]:
        """Returns the ids of the cases that `-k` or a node id has picked, and no mere path."""
        config = self._config
        words = re.findall(r"\w+", config.option.keyword)
        is_by_keyword = words and "not" not in words  # Leaving some out names none of the rest.
        named = [argument.partition("::")[0] for argument in config.args if "::" in argument]
        files = {(config.invocation_params.dir / name).resolve() for name in named}
        return {
            case.entry.task.id
            for case in cases
            if is_by_keyword or (files and case.item.path.resolve() in files)
        }

    def _report_damaged_baselines(self, items: list[pytest.Item]) -> None:
        """Makes a damaged baseline an error, unless the whole suite runs and so replaces it."""
        for gated, cases in self._by_suite(items).items():
            if gated.damage and len(cases) < gated.size:
                self._report_error(gated.suite.name, gated.damage)

    def _report_error(self, name: str, error: InputError) -> None:
        self._reported_error = True
        internals.report_collection_error(self._config, name, printable(str(error)))

    def _account_for_paths(self, items: list[pytest.Item]) -> None:
        """Under a ref, finds what lies under the given paths and yet is not among the items."""
        options = flags.gate_options(self._config)
        if options.ref is None or self._suites.had_errors:
            return
        from .ref_scope import Scope, check_addopts

        try:
            scope = Scope(self._config, options.ref)
            check_addopts(self._config, options.ref)
            if options.update:
                return
            for folder in scope.kept_suites():
                self._suites.include(folder)
            self._gone = scope.gone_suites(accept=options.accept)
            if not (self._suites.collected or self._gone):
                raise InputError(
                    "No suite was collected, so the gate has nothing to compare with "
                    f"{options.ref.name}. Name a suite's folder, or leave out "
                    "--genesis-baseline-ref."
                )
        except InputError as error:
            self._report_error(options.ref.name, error)
            return
        selected = self._by_suite(items)
        for gated in self._suites.collected:
            ids = {item.entry.task.id for item in selected.get(gated, [])}
            self._left_out[gated] = scope.left_out(gated, ids)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """Takes out the cases that must not run, once all other hooks have chosen."""
        yield
        try:
            self._suites.complete()
        except InputError as error:
            self._report_error("genesis", error)
        self._account_for_paths(items)
        for gated, cases in self._by_suite(items).items():
            gated.is_partly_selected = len(cases) < gated.size
        shard = flags.shard(self._config)
        if shard:
            self._keep_shard(items, shard)
        for gated, cases in self._by_suite(items).items():
            if len(cases) < gated.size:
                gated.selected = sorted(case.entry.task.id for case in cases)
            gated.selected_by_name = self._selected_by_name(cases)
        self._report_damaged_baselines(items)
        # Without workers a collection error ends the run; with them, cases would still be paid for.
        if internals.is_xdist_worker(self._config) and internals.ends_at_collection(session):
            items[:] = [item for item in items if case_of(item) is None]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Starts the worker, if there is a suite to judge or a failed collection to record."""
        if not flags.runs_tests(self._config):
            return

        failed = self._suites.had_errors or self._reported_error
        selected: CasesBySuite = {}
        gone = []
        if not internals.ends_at_collection(session):
            selected = self._by_suite(session.items)
            gone = [SuitePlan(info=info, cases=[]) for info in self._gone]
        elif self._suites.collected:
            failed = True  # wherever the error was, our cases will not run

        if selected or gone or failed:
            suites = [self._suite_plan(gated, cases) for gated, cases in selected.items()]
            errors = self._collection_errors if failed else []
            plan = Plan(suites=suites + gone, collection_failed=failed, collection_errors=errors)
            start = self._config.stash.get(TAKES_THE_PLAN, self._worker.start)
            start(session, plan, selected)

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionfinish(self) -> Generator[None, None, None]:
        """Frees the cases, to make room for the artifact and shorten the collections of garbage."""
        self._suites.forget_cases()
        yield

    def _suite_plan(self, gated: GatedSuite, cases: list[AnyCase]) -> SuitePlan:
        info = gated.info(unreadable_files=self._suites.collected[gated])
        info.left_out = self._left_out.get(gated, [])
        info.is_shard = gated in self._sharded
        return SuitePlan(info=info, cases=[item.info for item in cases])
