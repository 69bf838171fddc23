"""The side that runs cases: pytest's own process, or each xdist worker."""

import time
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable
from concurrent.futures import CancelledError, Future
from contextlib import nullcontext
from typing import Any

import pytest

from .._gate.loaded import LoadedSuite
from .._gate.run_info import CaseResult
from .._gate.runner import unmeasured
from .._models.caller import CallPolicy
from .._models.limits import Share
from .._records.record import SampleError
from .._results.text.failure import headline
from .._util.files import state_folder
from .ahead import CaseRunner
from .controller import ELSEWHERE, NOT_REACHED, Controller
from .distribution import CHANNEL, DIST_MODE, PROGRESS_SECONDS, show_progress
from .items import CaseItem
from .messages import Plan


class Worker:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._input: dict[str, Any] = getattr(config, "workerinput", {})
        self._channel = self._input.pop(CHANNEL, None)
        self._planned: list[LoadedSuite] = []
        self._shares: dict[LoadedSuite, Share] = {}
        self._waiting: dict[object, list[CaseItem]] = defaultdict(list)
        self._ahead: dict[CaseItem, Future[CaseResult]] = {}
        self._elsewhere: set[CaseItem] = set()
        self._failed: dict[CaseItem, CaseResult] = {}
        self._runner: CaseRunner | None = None
        self._halted = False
        self._loop_blocked = False

    def start(
        self, session: pytest.Session, plan: Plan, selected: dict[LoadedSuite, list[CaseItem]]
    ) -> None:
        self._session, self._planned = session, list(selected)
        if self._channel is None:
            self._controller = Controller.start(self._config, plan)
            self._expect(item for items in selected.values() for item in items)
            return
        places = {item: index for index, item in enumerate(session.items)}
        groups = [
            {"indices": [places[item] for item in items], "workers": loaded.suite.most_workers}
            for loaded, items in selected.items()
        ]
        if self._input[DIST_MODE] != "load":
            self._divide_unaided(selected)
        self._channel.setcallback(self._receive)
        self._channel.send({"plan": plan.model_dump_json(), "groups": groups})

    def _divide_unaided(self, selected: dict[LoadedSuite, list[CaseItem]]) -> None:
        """Under the other `--dist` modes, where the controller hands out no shares."""
        count = self._input["workercount"]
        index = int("".join(filter(str.isdigit, self._input["workerid"])) or 0) % count
        for loaded, items in selected.items():
            self._shares[loaded] = Share(index, count)
            if self._input[DIST_MODE] == "each":  # every worker gets every item
                owners = min(count, loaded.suite.most_workers)
                own = items[index::owners] if index < owners else []
                self._shares[loaded] = Share(index, owners)
                self._elsewhere |= {*items} - {*own}
                self._expect(own)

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
            if item.loaded.suite.settings.run.ahead:
                self._waiting[_fixture_group(item)].append(item)

    def _submit(self, items: list[CaseItem]) -> None:
        if self._runner is None:
            state_folder(self._config.rootpath)
            option = self._config.option
            self._runner = CaseRunner(
                CallPolicy(option.genesis_mode, option.genesis_update_baseline)
            )
        with self._runner.background.paused():
            for item in items:
                share = self._shares.get(item.loaded, Share())
                self._ahead[item] = self._runner.submit(
                    item.loaded, share, item.info, item.entry.task
                )

    def outcome_of(self, item: CaseItem) -> CaseResult:
        """Called once the item's fixtures are up, which is when those like it may start too."""
        if item in self._elsewhere:
            pytest.skip(ELSEWHERE)
        if item in self._failed:  # a rerun may cure an error, but must not outvote the gate
            return self._failed[item]
        if self._halted:
            pytest.skip(NOT_REACHED)
        if alike := self._waiting.pop(_fixture_group(item), None):
            self._submit([other for other in alike if other is item or not other.may_be_skipped])
        if item not in self._ahead:
            self._submit([item])
        future = self._ahead.pop(item)
        try:
            result = self._wait(item, future)
        except CancelledError:
            pytest.skip(NOT_REACHED)
        except KeyboardInterrupt:
            self._halt()  # first, or the next call would take the cancelled one's place
            raise
        finally:
            future.cancel()  # after pytest-timeout
        if result.error and result.error.stops_run:
            self._session.shouldfail = "genesis stopped the run"
        if result.gate.outcome == "failed" or (result.error and result.error.stops_run):
            self._failed[item] = result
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
            if self._runner.background.blocked_for() > max(
                item.loaded.suite.settings.model.timeout, 5
            ):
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
                self._show_progress(item, self._runner.control.counts)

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
            # Between processes, one ASCII string: anything richer can crash xdist.
            sent = result.model_dump_json(ensure_ascii=True) if self._channel else result
            report.genesis = sent  # type: ignore[attr-defined]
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
                counts = [self._runner.live_calls(loaded) for loaded in self._planned]
                if self._channel:
                    self._channel.send({"liveCalls": counts})
                else:
                    self._controller.add_live_calls(counts)


def _fixture_group(item: CaseItem) -> object:
    return item.loaded, tuple(item.fixturenames)
