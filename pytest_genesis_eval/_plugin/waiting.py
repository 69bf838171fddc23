"""Waits for the background's work, while showing progress and watching that its loop turns."""

import time
from concurrent.futures import Future
from typing import TypeVar

import pytest

from .._gating.loaded import LoadedSuite
from . import internals
from .ahead import CaseRunner
from .messages import ProgressMessage
from .progress import PROGRESS_SECONDS, show_progress

T = TypeVar("T")

_POLL_SECONDS = 0.5
_LEAST_BLOCKED_SECONDS = 5


class LoopIsBlocked(Exception):
    """Users' code has kept the event loop from turning, so the work will never end."""

    def __init__(self) -> None:
        super().__init__(
            "An async function has blocked the event loop for longer than model.timeout. "
            "Make it await what it waits for, or make it a plain `def`."
        )


class Waiter:
    """Waits on pytest's thread for what one runner does on its own."""

    def __init__(
        self, config: pytest.Config, link: internals.ControllerLink | None, runner: CaseRunner
    ) -> None:
        self.found_loop_blocked = False
        self._config = config
        self._link = link
        self._runner = runner

    def wait(self, future: Future[T], loaded: LoadedSuite, name: str) -> T:
        """Returns the result of some work for a suite. A progress line calls it by `name`."""
        patience = max(loaded.suite.settings.model.timeout, _LEAST_BLOCKED_SECONDS)
        shown_at = time.monotonic()
        while True:
            try:
                return future.result(timeout=_POLL_SECONDS)
            except TimeoutError:
                if future.done():  # it has just ended, or the error is the work's own
                    return future.result()
            if self._runner.background.blocked_for() > patience:
                self.found_loop_blocked = True
                raise LoopIsBlocked
            if time.monotonic() - shown_at > PROGRESS_SECONDS:
                shown_at = time.monotonic()
                self._show_progress(name)

    def _show_progress(self, name: str) -> None:
        counts = self._runner.control.counts
        calls = ", ".join(f"{counts[kind]} {kind}" for kind in ("answered", "in flight", "retried"))
        line = f"waiting for {name}; live calls: {calls}"
        if self._link:
            line = f"[{self._link.worker_id}] {line}"
            self._link.send(ProgressMessage(kind="progress", line=line))
        else:
            with internals.capture_suspended(self._config):
                show_progress(self._config, line)
