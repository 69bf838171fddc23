"""Runs cases in the background, so that waiting for one wastes no time on the rest."""

from concurrent.futures import Future

from .._gate.loaded import LoadedSuite
from .._gate.run_info import CaseInfo, CaseResult
from .._gate.runner import SuiteRunner
from .._models.caller import CallPolicy
from .._models.limits import CallControl, Share
from .._suite.task import Task
from .._util.background import Background
from .._util.errors import NoMeasurement


class CaseRunner:
    """Runs all the cases of one process, on one event loop."""

    def __init__(self, policy: CallPolicy) -> None:
        self.control = CallControl()
        self.background = Background()
        self._policy = policy
        self._runners: dict[LoadedSuite, SuiteRunner] = {}
        self._unfinished: set[Future[CaseResult]] = set()

    def submit(
        self, loaded: LoadedSuite, share: Share, info: CaseInfo, task: Task
    ) -> Future[CaseResult]:
        """Starts a case, within this process's `share` of the suite's limits."""
        future = self.background.submit(self._run(loaded, share, info, task))
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    async def _run(
        self, loaded: LoadedSuite, share: Share, info: CaseInfo, task: Task
    ) -> CaseResult:
        if loaded not in self._runners:
            self._runners[loaded] = SuiteRunner(
                loaded.suite, loaded.gate.basis, self._policy, self.control, share
            )
        return await self._runners[loaded].run(info, task)

    def live_calls(self, loaded: LoadedSuite) -> int:
        """Returns how many live calls this process has made for a suite."""
        if loaded not in self._runners:
            return 0
        return self._runners[loaded].engine.live_calls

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
