"""Runs cases in the background, so that waiting for one wastes no time on the rest."""

from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from .._engine.engine import Engine
from .._gate.run_info import CaseInfo, CaseResult
from .._gating.further import Exchange, Further, FurtherDraws
from .._gating.loaded import LoadedSuite
from .._gating.runner import SuiteRunner
from .._models.limits import CallControl, Share
from .._models.recorder import CallPolicy
from .._records.record import Record
from .._results.held_back import HeldBack
from .._suite.task import Task
from .._util.background import Background
from .._util.errors import NoMeasurement
from .plan import SuiteEnding

T = TypeVar("T")
Sampler = Callable[[Engine, Task, int], Awaitable[Record]]
"""Draws one sample of a test function, which the engine cannot do by itself."""


class CaseRunner:
    """Runs all the cases of one process, on one event loop."""

    def __init__(self, policy: CallPolicy) -> None:
        self.control = CallControl()
        self.background = Background()
        self._policy = policy
        self._runners: dict[LoadedSuite, SuiteRunner] = {}
        self._held_back: dict[LoadedSuite, HeldBack] = {}
        self._further: dict[LoadedSuite, FurtherDraws] = {}
        self._unfinished: set[Future[Any]] = set()

    def submit(
        self,
        loaded: LoadedSuite,
        share: Share,
        info: CaseInfo,
        task: Task,
        sampler: Sampler | None = None,
    ) -> Future[CaseResult]:
        """Starts a case, within this process's `share` of the suite's limits."""
        return self._start(self._run(loaded, share, info, task, sampler))

    def has_a_say(self, loaded: LoadedSuite) -> bool:
        """Says whether some case that ran here bears on a suite's p-values."""
        return loaded in self._runners and self._draws_of(loaded).has_a_say

    def look_again(
        self, loaded: LoadedSuite, exchange: Exchange, hindrance: str | None
    ) -> Future[None]:
        """Starts to draw what the suite test asks for. With a `hindrance`, nobody draws."""
        return self._start(self._look_again(loaded, exchange, hindrance))

    def _start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        future = self.background.submit(work)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def _runner_of(self, loaded: LoadedSuite, share: Share) -> SuiteRunner:
        if loaded not in self._runners:
            policy = self._policy
            if not policy.replays:
                held_back = HeldBack.for_suite(loaded.suite, is_refresh=policy.mode == "refresh")
                self._held_back[loaded] = held_back
                policy = replace(policy, scratch=held_back.folder)
            basis = loaded.gate.basis
            self._runners[loaded] = SuiteRunner(loaded.suite, basis, policy, self.control, share)
        return self._runners[loaded]

    async def _run(
        self, loaded: LoadedSuite, share: Share, info: CaseInfo, task: Task, sampler: Sampler | None
    ) -> CaseResult:
        runner = self._runner_of(loaded, share)
        if sampler is not None:
            runner.samplers[task.id] = partial(sampler, runner.engine)
        return await runner.run(info, task)

    def _draws_of(self, loaded: LoadedSuite) -> FurtherDraws:
        if loaded not in self._further:
            runner = self._runner_of(loaded, Share())
            self._further[loaded] = FurtherDraws(runner, list(runner.measured.values()))
        return self._further[loaded]

    async def _look_again(
        self, loaded: LoadedSuite, exchange: Exchange, hindrance: str | None
    ) -> None:
        draws = self._draws_of(loaded)
        if hindrance:
            draws.forbid(hindrance)
        await draws.look_again(exchange)

    def ending_of(self, loaded: LoadedSuite) -> SuiteEnding:
        """Returns what this process has to say of a suite, once it is closed."""
        if loaded not in self._runners:
            return SuiteEnding()
        further: Further | None = None
        if loaded in self._further:
            further = self._further[loaded].drawn
        return SuiteEnding(
            live_calls=self._runners[loaded].engine.live_calls,
            further=further,
            held_back=self._held_back.get(loaded),
        )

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
            await runner.engine.close()
