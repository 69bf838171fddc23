"""The side that runs cases: pytest's own process, or each xdist worker."""

import time
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable
from concurrent.futures import CancelledError, Future
from contextlib import nullcontext
from typing import Any

import pytest

from .._base.files import state_folder
from .._calls.caller import CallPolicy
from .._calls.limits import Share
from .._formats.artifact import CaseResult, SuiteInfo
from .._formats.record import SampleError
from .._gate.cases import unmeasured
from .._report.failure import headline
from .._runs.cases import CaseRunner
from .._suite.contents import Contents
from .._suite.suite import Suite
from .controller import NOT_REACHED, Controller
from .distribution import CHANNEL, PROGRESS_SECONDS, show_progress
from .items import CaseItem
from .messages import Plan, SuitePlan
from .options import runs_tests


class Worker:
    def __init__(self, config: pytest.Config) -> None:
        self.suites: dict[Suite, Contents] = {}
        self.unreadable: Counter[Suite] = Counter()
        self.collection_failed = False
        self._config = config
        self._input: dict[str, Any] = getattr(config, "workerinput", {})
        self._channel = self._input.pop(CHANNEL, None)
        self._planned: list[Suite] = []
        self._shares: dict[Suite, Share] = {}
        self._waiting: dict[object, list[CaseItem]] = defaultdict(list)
        self._ahead: dict[CaseItem, Future[CaseResult]] = {}
        self._runner: CaseRunner | None = None
        self._halted = False
        self._loop_blocked = False

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        # Without workers a collection error ends the run; with them, cases would still be paid for.
        if self._channel and self._collection_aborted(session):
            items[:] = [item for item in items if not isinstance(item, CaseItem)]

    def _collection_aborted(self, session: pytest.Session) -> bool:
        return bool(session.testsfailed) and not self._config.option.continue_on_collection_errors

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._session = session
        if not runs_tests(self._config):
            return
        selected: dict[Suite, list[CaseItem]] = defaultdict(list)
        aborted = self._collection_aborted(session)
        for item in session.items if not aborted else ():
            if isinstance(item, CaseItem):
                selected[item.suite].append(item)
        self._planned = [
            suite
            for suite, contents in self.suites.items()
            if not aborted and (selected[suite] or not contents.entries)
        ]
        plan = Plan(
            suites=[self._suite_plan(suite, selected[suite]) for suite in self._planned],
            collection_failed=self.collection_failed or (aborted and bool(self.suites)),
        )
        if not plan.suites and not plan.collection_failed:
            return
        if self._channel is None:
            self._controller = Controller.start(self._config, plan)
            self._expect(item for items in selected.values() for item in items)
            return
        places = {item: index for index, item in enumerate(session.items)}
        groups = [
            {"indices": [places[item] for item in selected[suite]], "workers": suite.most_workers}
            for suite in self._planned
        ]
        self._channel.setcallback(self._receive)
        self._channel.send({"plan": plan.model_dump_json(), "groups": groups})

    def _suite_plan(self, suite: Suite, items: list[CaseItem]) -> SuitePlan:
        info = SuiteInfo(
            path=suite.name,
            model=suite.settings.model.label,
            targets=suite.settings.targets,
            max_attempts=suite.settings.correction.max_attempts,
            suite_cases=len(self.suites[suite].entries),
            unreadable_files=self.unreadable[suite],
        )
        return SuitePlan(info=info, cases=[item.info for item in items])

    def _receive(self, message: dict[str, Any]) -> None:
        """From the controller, on execnet's thread. A share arrives before its items do."""
        if "stop" in message:
            self._session.shouldfail = self._session.shouldfail or message["stop"]
            self._halt()
        else:
            self._shares.setdefault(self._planned[message["group"]], Share(*message["share"]))
            items = (self._session.items[index] for index in message["indices"])
            self._expect(item for item in items if isinstance(item, CaseItem))

    def _expect(self, items: Iterable[CaseItem]) -> None:
        for item in items:
            if item.suite.settings.run.ahead:
                self._waiting[_fixture_group(item)].append(item)

    def _submit(self, item: CaseItem) -> Future[CaseResult]:
        if self._runner is None:
            state_folder(self._config.rootpath)
            self._runner = CaseRunner(CallPolicy(self._config.option.genesis_mode))
        share = self._shares.get(item.suite, Share())
        return self._runner.submit(item.suite, share, item.info, item.entry.task)

    def outcome_of(self, item: CaseItem) -> CaseResult:
        """Called once the item's fixtures are up, which is when those like it may start too."""
        for other in self._waiting.pop(_fixture_group(item), ()) if not self._halted else ():
            if other is item or not other.may_be_skipped:
                self._ahead[other] = self._submit(other)
        if self._halted:
            pytest.skip(NOT_REACHED)
        future = self._ahead.pop(item, None) or self._submit(item)
        try:
            result = self._wait(item, future)
        except CancelledError:
            pytest.skip(NOT_REACHED)
        finally:
            future.cancel()  # after Ctrl-C or pytest-timeout
        if result.error and result.error.stops_run:
            self._session.shouldfail = "genesis stopped the run"
        return result

    def _wait(self, item: CaseItem, future: Future[CaseResult]) -> CaseResult:
        assert self._runner is not None
        shown_at = time.monotonic()
        while True:
            try:
                return future.result(timeout=0.5)
            except TimeoutError:
                if future.done():
                    return future.result()
            if self._runner.background.blocked_for() > max(item.suite.settings.model.timeout, 5):
                self._loop_blocked = True
                message = (
                    "An async function has blocked the event loop for longer than model.timeout. "
                    "Make it await what it waits for, or make it a plain `def`."
                )
                return unmeasured(
                    item.info, SampleError(message=message, retryable=False, stops_run=True)
                )
            if time.monotonic() - shown_at > PROGRESS_SECONDS:
                shown_at = time.monotonic()
                self._show_progress(item, self._runner.traffic.counts)

    def _show_progress(self, item: CaseItem, counts: Counter[str]) -> None:
        calls = ", ".join(f"{counts[name]} {name}" for name in ("answered", "in flight", "retried"))
        line = f"waiting for {item.name}; live calls: {calls}"
        if self._channel:
            self._channel.send({"progress": f"[{self._input['workerid']}] {line}"})
            return
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            show_progress(self._config, line)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not isinstance(item, CaseItem):
            return report
        result = item.result
        if result is None or report.when == "teardown":
            item.result = None
            if future := self._ahead.pop(item, None):  # skipped, or a fixture failed
                future.cancel()
            return report
        if report.when == "setup":
            # One ASCII string: anything richer can crash xdist's transport.
            report.genesis = result.model_dump_json(ensure_ascii=True)  # type: ignore[attr-defined]
            if result.error:  # no xfail mark excuses a missing measurement
                report.outcome = "failed"
                vars(report).pop("wasxfail", None)
        crash = getattr(report.longrepr, "reprcrash", None)
        if crash and result.gate.outcome != "passed":
            crash.message = headline(result)
        return report

    def _halt(self) -> None:
        self._halted = True
        if self._runner:
            self._runner.halt()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        if item.session.shouldfail or item.session.shouldstop:
            self._halt()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            if self._runner:
                self._runner.close(wait=not self._loop_blocked)
                calls = self._runner.live_calls()
                counts = [calls.get(suite, 0) for suite in self._planned]
                if self._channel:
                    self._channel.send({"liveCalls": counts})
                else:
                    self._controller.add_live_calls(counts)


def _fixture_group(item: CaseItem) -> object:
    return item.suite, tuple(item.fixturenames)
