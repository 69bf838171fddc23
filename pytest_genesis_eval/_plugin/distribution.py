"""Links xdist's controller to its workers, and decides who runs which case.

The controller collects nothing, so workers tell it over a channel which items are cases. The
same channel carries shares and the orders to draw and to stop, so they reach remote workers too.
"""

import threading
import time
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

import pytest

from . import internals
from .messages import (
    PROGRESS_SECONDS,
    DrawMessage,
    PresenceMessage,
    ReadyMessage,
    ShareMessage,
    StopMessage,
    SuiteItems,
    ToController,
)
from .scheduling import CaseScheduling, is_default_scheduler

if TYPE_CHECKING:
    from .controller import Controller

_PLUGIN_NAME = "genesis-distributor"
# A worker that has not begun by then may be waiting for a lock that a waiting worker holds.
_SECONDS_TO_BEGIN = 15
_NEVER_BEGAN = (
    "A worker had not begun when the others were done. "
    "If a fixture makes the workers take turns, run without -n."
)


class _SuiteShare(NamedTuple):
    """Names one of the parts into which a suite's cases are divided."""

    suite: int
    share_index: int
    share_count: int


class Distributor:
    """Serves the workers of any xdist run, and starts the Controller if they find a suite."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._links = internals.WorkerLinks(config, self._receive)
        self._at_work: set[internals.WorkerNode] = set()
        self._ready: set[internals.WorkerNode] = set()
        """These workers have run their cases, and wait to be told what else to draw."""
        self._lacks_a_worker = False
        self._plan_json: str | None = None
        self._suites: list[SuiteItems] = []
        self._share_of_case: dict[int, _SuiteShare] = {}
        self._endings_json: list[str] = []
        self._controller: Controller | None = None
        self._starting = threading.Lock()
        self._progress_shown_at = 0.0

    @classmethod
    def of(cls, config: pytest.Config) -> Self:
        """Returns the run's distributor, which the first call makes and registers."""
        if not config.pluginmanager.has_plugin(_PLUGIN_NAME):
            config.pluginmanager.register(cls(config), _PLUGIN_NAME)
        distributor = config.pluginmanager.get_plugin(_PLUGIN_NAME)
        assert isinstance(distributor, cls)
        return distributor

    def connect(self, node: internals.WorkerNode) -> None:
        """Opens a channel to a worker that is about to start."""
        self._links.connect(node)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: internals.WorkerNode, error: object) -> None:
        """Keeps the other workers from waiting for one that has ended."""
        if error is not None and node in self._at_work:
            self._lacks_a_worker = True
            self._start_controller()
            assert self._controller is not None
            self._controller.note_lost_worker()
        self._at_work.discard(node)
        self._answer_if_due()

    def _receive(self, node: internals.WorkerNode, message: ToController) -> None:
        """Takes a worker's message, on execnet's thread.

        A plan arrives before xdist's own word that collection is over.
        """
        if message["kind"] == "plan":
            if self._plan_json is None:  # every worker sends the same
                self._plan_json = message["plan_json"]
                self._suites = message["suites"]
        elif message["kind"] == "ending":
            self._endings_json.append(message["ending_json"])
        elif message["kind"] == "progress":
            self._show_progress(message["line"])
        else:
            self._links.after_reports(partial(self._note, node, message))

    def _note(self, node: internals.WorkerNode, message: PresenceMessage | ReadyMessage) -> None:
        if message["kind"] == "ready":
            assert self._controller is not None
            self._controller.add_ending(message["ending_json"])
            self._ready.add(node)
        elif message["kind"] == "begun":
            self._at_work.add(node)
        else:
            self._at_work.discard(node)
        self._answer_if_due()

    def _answer_if_due(self, *, is_overdue: bool = False) -> None:
        """Tells the ready workers what to draw, once every case has its result."""
        if not self._ready or not (self._lacks_a_worker or self._at_work <= self._ready):
            return
        assert self._controller is not None
        if not (self._lacks_a_worker or self._controller.has_all_results):
            if not is_overdue:
                ask_again = partial(self._answer_if_due, is_overdue=True)
                timer = threading.Timer(_SECONDS_TO_BEGIN, self._links.after_reports, [ask_again])
                timer.daemon = True
                timer.start()
                return
            self._lacks_a_worker = True
            self._controller.stop_drawing(_NEVER_BEGAN, retryable=False)
        message = DrawMessage(kind="draw", wanted=self._controller.wanted_samples())
        for node in self._ready:
            self._links.send(node, message)
        self._ready.clear()

    def _show_progress(self, line: str) -> None:
        if time.monotonic() - self._progress_shown_at > PROGRESS_SECONDS / 2:
            self._progress_shown_at = time.monotonic()
            internals.show_progress(self._config, line)

    def stop_workers(self, reason: str) -> None:
        """Tells every worker to end its calls, if the run has a suite."""
        if self._plan_json is not None:
            self._links.send_to_all(StopMessage(kind="stop", reason=reason))

    def scheduler(self, chosen: object, log: object) -> object:
        """Returns our scheduler in place of xdist's default one, and any other as it is."""
        if is_default_scheduler(chosen):
            return CaseScheduling(self._config, log, self)
        return chosen

    def has_suites(self) -> bool:
        """Says whether the workers have collected any suite."""
        return bool(self._suites)

    def deal(self, worker_count: int) -> dict[int, int]:
        """Deals out each suite's cases in turn, and returns each item index's worker position."""
        for position, suite in enumerate(self._suites):
            share_count = min(worker_count, suite["most_workers"], len(suite["indices"]))
            for turn, index in enumerate(suite["indices"]):
                self._share_of_case[index] = _SuiteShare(position, turn % share_count, share_count)
        return {index: share.share_index for index, share in self._share_of_case.items()}

    def announce(self, node: internals.WorkerNode, indices: list[int]) -> None:
        """Tells a worker which cases it is about to be sent, in one message for each share."""
        by_share: dict[_SuiteShare, list[int]] = {}
        for index in indices:
            by_share.setdefault(self._share_of_case[index], []).append(index)
        for share, own in by_share.items():
            message = ShareMessage(
                kind="share",
                suite=share.suite,
                share_index=share.share_index,
                share_count=share.share_count,
                indices=own,
            )
            self._links.send(node, message)

    def _start_controller(self) -> None:
        if self._plan_json is not None and self._controller is None:
            # On a thread, where Ctrl-C cannot leave it half done and cost us the artifact.
            ThreadPoolExecutor(1).submit(self._start_controller_once, self._plan_json).result()

    def _start_controller_once(self, plan_json: str) -> None:
        with self._starting:
            if self._controller is not None:
                return

            from .plain_imports import keep_imports_plain

            keep_imports_plain(self._config)

            from .._results.repeats import unpacked
            from .controller import Controller
            from .plan import Plan

            plan = unpacked(Plan, plan_json)
            self._controller = Controller.start(self._config, plan, self.stop_workers)

    def pytest_runtest_logstart(self) -> None:
        """Starts the Controller at the first test. Sooner, its imports would delay first calls."""
        self._start_controller()

    def pytest_runtest_logfinish(self) -> None:
        """Answers the ready workers, if they waited only for a report that a plugin held back."""
        if self._controller and self._controller.has_all_results:
            self._answer_if_due()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        """Stops the workers if the run is interrupted, and has it judged however it ends."""
        try:
            return (yield)
        except BaseException:
            self.stop_workers("the run was interrupted")
            raise
        finally:
            self._start_controller()
            if self._controller is not None:
                for ending_json in self._endings_json:
                    self._controller.add_ending(ending_json)
