"""Runs whole cases in the background, so that waiting for one wastes no time on the rest."""

import asyncio
from concurrent.futures import Future

from .._base.background import Background
from .._base.errors import NoMeasurement
from .._calls.caller import CallPolicy
from .._calls.limits import Share, Traffic
from .._engine.engine import Engine
from .._formats.artifact import CaseInfo, CaseResult
from .._gate.cases import judge_case
from .._suite.suite import Suite, Task


class SuiteRunner:
    def __init__(self, suite: Suite, policy: CallPolicy, traffic: Traffic, share: Share) -> None:
        self.engine = Engine(suite, policy, traffic, share)
        # Admitting no more cases than there are slots finishes them in order: a correction does
        # not queue behind a thousand first attempts.
        self._admitted = asyncio.Semaphore(max(1, share.part(suite.settings.run.concurrency)))

    async def run(self, info: CaseInfo, task: Task) -> CaseResult:
        count = self.engine.suite.settings.run.samples
        async with self._admitted:
            if count == 1:
                samples = [await self.engine.run(task)]
            else:
                samples = await asyncio.gather(
                    *(self.engine.run(task, n + 1) for n in range(count))
                )
            return judge_case(info, task, samples)


class CaseRunner:
    """All the cases of one process."""

    def __init__(self, policy: CallPolicy) -> None:
        self.traffic = Traffic()
        self.background = Background()
        self._policy = policy
        self._suites: dict[Suite, SuiteRunner] = {}
        self._unfinished: set[Future[CaseResult]] = set()

    def submit(self, suite: Suite, share: Share, info: CaseInfo, task: Task) -> Future[CaseResult]:
        future = self.background.submit(self._run(suite, share, info, task))
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    async def _run(self, suite: Suite, share: Share, info: CaseInfo, task: Task) -> CaseResult:
        if suite not in self._suites:
            self._suites[suite] = SuiteRunner(suite, self._policy, self.traffic, share)
        return await self._suites[suite].run(info, task)

    def live_calls(self) -> dict[Suite, int]:
        return {suite: runner.engine.live_calls for suite, runner in self._suites.items()}

    def halt(self) -> None:
        """From any thread."""
        self.traffic.stop(NoMeasurement("The run was stopped.", retryable=True))
        for future in self._unfinished.copy():
            future.cancel()

    def close(self, *, wait: bool = True) -> None:
        async def close_engines() -> None:
            for runner in self._suites.values():
                await runner.engine.close()

        self.halt()
        self.background.close(close_engines, wait=wait)
