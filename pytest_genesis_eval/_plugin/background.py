"""Runs cases in the background, so that waiting for one wastes no time on the rest."""

import time
from asyncio import AbstractEventLoop
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import pytest

from .._engine.engine import Engine
from .._gating.gated_suite import GatedSuite
from .._gating.held_back import HeldBack
from .._gating.runner import LateSamples, SuiteRunner
from .._models.limits import CallControl, Share
from .._models.recorder import CallPolicy
from .._records.record import Record
from .._results.artifact import CaseInfo, CaseResult
from .._suite.task import Task
from .._util.background import Background
from .._util.clock import monotonic
from .._util.errors import NoMeasurement
from .._util.usercode import running_coroutine
from . import internals
from .messages import PROGRESS_SECONDS, ProgressMessage
from .plan import SuiteEnding

T = TypeVar("T")
_LONGEST_GATHERING_SECONDS = 0.3
_PAUSE_THAT_ENDS_GATHERING_SECONDS = 0.01
Sampler = Callable[[Engine, Task, int], Awaitable[Record]]
"""Draws one sample of a test function, which the engine cannot do by itself."""


class CaseRunner:
    """Runs all the cases of one process, on one event loop."""

    def __init__(self, policy: CallPolicy, loop: AbstractEventLoop | None = None) -> None:
        self.control = CallControl()
        self.background = Background(loop)
        self._policy = policy
        self._runners: dict[GatedSuite, SuiteRunner] = {}
        self._held_back: dict[GatedSuite, HeldBack] = {}
        self._unfinished: set[Future[Any]] = set()

    def submit(
        self,
        gated: GatedSuite,
        share: Share,
        info: CaseInfo,
        task: Task,
        sampler: Sampler | None = None,
    ) -> Future[CaseResult]:
        """Starts a case, within this process's `share` of the suite's limits."""
        return self._start(self._run(gated, share, info, task, sampler))

    def has_fresh_cases(self, gated: GatedSuite) -> bool:
        """Says whether the suite test could want more samples of some case that ran here."""
        return gated in self._runners and self._runners[gated].has_fresh_cases

    def draw_late(
        self,
        gated: GatedSuite,
        tasks: Sequence[Task],
        numbers: Mapping[str, Sequence[int]],
        drawn: LateSamples,
        sampler: Sampler | None = None,
    ) -> Future[None]:
        """Starts to add to `drawn` the samples of these tasks that the suite test asks for."""

        async def draw() -> None:
            runner = self._runner_of(gated, Share())  # A runner that ran cases keeps its share.
            if sampler is not None:
                runner.samplers |= {task.id: partial(sampler, runner.engine) for task in tasks}
            await runner.draw_late(tasks, numbers, drawn)

        return self._start(draw())

    def _start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        future = self.background.submit(work)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def _runner_of(self, gated: GatedSuite, share: Share) -> SuiteRunner:
        if gated not in self._runners:
            policy = self._policy
            if policy.asks_afresh:
                held_back = HeldBack.for_suite(gated, is_refresh=policy.mode == "refresh")
                self._held_back[gated] = held_back
                policy = replace(policy, scratch=held_back.folder, resumes=held_back.is_resumable)
            self._runners[gated] = SuiteRunner(gated, policy, self.control, share)
        return self._runners[gated]

    async def _run(
        self, gated: GatedSuite, share: Share, info: CaseInfo, task: Task, sampler: Sampler | None
    ) -> CaseResult:
        runner = self._runner_of(gated, share)
        if sampler is not None:
            runner.samplers[task.id] = partial(sampler, runner.engine)
        return await runner.run(info, task)

    def ending_of(self, gated: GatedSuite) -> SuiteEnding:
        """Returns what this process has to say of a suite, once it is closed."""
        if gated not in self._runners:
            return SuiteEnding()
        paid = self._runners[gated].engine.paid
        return SuiteEnding(paid=paid, held_back=self._held_back.get(gated))

    def let_results_gather(self) -> None:
        """Waits a little longer while further cases keep ending.

        Two threads that take turns for each case need a fifth more time than one after the other.
        """
        deadline, before = monotonic() + _LONGEST_GATHERING_SECONDS, 0
        while 0 < len(self._unfinished) != before and monotonic() < deadline:
            before = len(self._unfinished)
            time.sleep(_PAUSE_THAT_ENDS_GATHERING_SECONDS)

    def halt(self) -> None:
        """Forbids new calls and cancels the unfinished cases. Any thread may call it."""
        self.control.stop(NoMeasurement("The run was stopped.", retryable=True))
        for future in self._unfinished.copy():
            future.cancel()

    def close(self, *, wait: bool = True) -> None:
        """Halts, closes the engines and ends the loop. Do not `wait` for a loop that is blocked."""
        self.halt()
        self.background.close(self._close_engines, wait=wait)

    async def _close_engines(self) -> None:
        for runner in self._runners.values():
            await runner.close()


_POLL_SECONDS = 0.5
_LEAST_BLOCKED_SECONDS = 5
_TIMEOUTS_FOR_A_BUSY_MACHINE = 10


class LoopIsBlocked(Exception):
    """The event loop has stopped turning, so the work will never end."""


class Waiter:
    """Waits on pytest's thread for what one runner does on its own."""

    def __init__(
        self, config: pytest.Config, link: internals.ControllerLink | None, runner: CaseRunner
    ) -> None:
        self.found_loop_blocked = False
        self._config = config
        self._link = link
        self._runner = runner

    def wait(self, future: Future[T], gated: GatedSuite, name: str) -> T:
        """Returns the result of some work for a suite. A progress line calls it by `name`."""
        patience = max(gated.suite.settings.model.timeout, _LEAST_BLOCKED_SECONDS)
        shown_at = monotonic()
        turned = None
        silent = 0.0  # This adds up polls, since the clock also runs while the process does not.
        while True:
            try:
                return future.result(timeout=_POLL_SECONDS)
            except TimeoutError:
                if future.done():  # it has just ended, or the error is the work's own
                    return future.result()
            if turned is None or turned.is_set():
                turned, silent = self._runner.background.sign_of_life(), 0
            elif (silent := silent + _POLL_SECONDS) > patience and (
                cause := self._why_blocked(silent, patience)
            ):
                self.found_loop_blocked = True
                raise LoopIsBlocked(cause)
            if monotonic() - shown_at > PROGRESS_SECONDS:
                shown_at = monotonic()
                self._show_progress(name)

    def _why_blocked(self, silent: float, patience: float) -> str | None:
        """Says why the loop gives no sign of life, or None while it may only be slow."""
        if frame := running_coroutine(self._runner.background.stack()):
            return (
                f"An async function, {frame.f_code.co_qualname}, has blocked the event loop for "
                "longer than model.timeout. Make it await what it waits for, or make it a plain "
                "`def`."
            )
        if silent > _TIMEOUTS_FOR_A_BUSY_MACHINE * patience:
            return f"The event loop has stood still for {silent:.0f} s. The machine may be busy."
        return None

    def _show_progress(self, name: str) -> None:
        counts = self._runner.control.counts
        calls = ", ".join(f"{counts[kind]} {kind}" for kind in ("answered", "in flight", "retried"))
        line = f"waiting for {name}; live calls: {calls}"
        if self._link:
            line = f"[{self._link.worker_id}] {line}"
            self._link.send(ProgressMessage(kind="progress", line=line))
        else:
            with internals.capture_suspended(self._config):
                internals.show_progress(self._config, line)
