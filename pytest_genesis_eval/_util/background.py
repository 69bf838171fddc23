"""An event loop on a thread of its own, for callers that cannot await."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
_CLOSING_SECONDS = 30


class Background:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, daemon=True, name="genesis-loop")
        self._thread.start()
        self._asked_at: float | None = None

    def _run(self) -> None:
        asyncio.set_event_loop(self._loop)
        self._loop.run_forever()
        self._loop.close()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For submitting many: a loop that wakes for each would fight us for the interpreter."""
        resume = threading.Event()
        self._loop.call_soon_threadsafe(resume.wait)
        try:
            yield
        finally:
            resume.set()

    def blocked_for(self) -> float:
        """For how many seconds the loop has not answered since we last asked."""
        now = time.monotonic()
        if (asked_at := self._asked_at) is None:
            self._asked_at = asked_at = now
            self._loop.call_soon_threadsafe(setattr, self, "_asked_at", None)
        return now - asked_at

    def close(self, cleanup: Callable[[], Awaitable[None]], *, wait: bool = True) -> None:
        async def finish() -> None:
            try:
                await cleanup()
                tasks = asyncio.all_tasks() - {asyncio.current_task()}
                for task in tasks:
                    task.cancel()
                if tasks:
                    await asyncio.wait(tasks, timeout=1)
                await self._loop.shutdown_asyncgens()
            finally:
                self._loop.call_soon(self._loop.stop)

        finished = self.submit(finish())
        self._thread.join(_CLOSING_SECONDS if wait else 0)
        if finished.done():
            finished.result()
