"""Runs cases in the background, so that waiting for one wastes no time on the rest."""

from concurrent.futures import Future

from .._gate.loaded import LoadedSuite
from .._gate.run_info import CaseInfo, CaseResult
from .._gate.runner import SuiteRunner
from .._models.caller import CallPolicy
from .._models.limits import CallControl, Share
from .._suite.suite import Task
from .._util.background import Background
from .._util.errors import NoMeasurement


class CaseRunner:
    """All the cases of one process."""

    def __init__(self, policy: CallPolicy) -> None:
        self.control = CallControl()
        self.background = Background()
        self._policy = policy
        self._suites: dict[LoadedSuite, SuiteRunner] = {}
        self._unfinished: set[Future[CaseResult]] = set()

    def submit(
        self, loaded: LoadedSuite, share: Share, info: CaseInfo, task: Task
    ) -> Future[CaseResult]:
        future = self.background.submit(self._run(loaded, share, info, task))
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    async def _run(
        self, loaded: LoadedSuite, share: Share, info: CaseInfo, task: Task
    ) -> CaseResult:
        if loaded not in self._suites:
            self._suites[loaded] = SuiteRunner(
                loaded.suite, loaded.gate.basis, self._policy, self.control, share
            )
        return await self._suites[loaded].run(info, task)

    def live_calls(self, loaded: LoadedSuite) -> int:
        return self._suites[loaded].engine.live_calls if loaded in self._suites else 0

    def halt(self) -> None:
        """From any thread."""
        self.control.stop(NoMeasurement("The run was stopped.", retryable=True))
        for future in self._unfinished.copy():
            future.cancel()

    def close(self, *, wait: bool = True) -> None:
        async def close_engines() -> None:
            for runner in self._suites.values():
                await runner.engine.close()

        self.halt()
        self.background.close(close_engines, wait=wait)
