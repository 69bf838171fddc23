"""What holds live calls back: a stop, the number in flight, and the pace."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, field

from .._base.errors import NoMeasurement

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Share:
    """This process's part of what is set for the whole run."""

    index: int = 0
    of: int = 1

    def part(self, total: int) -> int:
        return total // self.of + (self.index < total % self.of)


@dataclass
class Traffic:
    """The live calls of one process, across suites. Any thread may stop them."""

    stopped_by: NoMeasurement | None = None
    counts: Counter[str] = field(default_factory=Counter)
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(0))
    _slot_count: int = 0

    def stop(self, cause: NoMeasurement) -> None:
        self.stopped_by = self.stopped_by or cause

    def check(self) -> None:
        if cause := self.stopped_by:
            raise NoMeasurement(str(cause), retryable=cause.retryable, stops_run=True)

    async def sleep(self, seconds: float) -> None:
        """Ends early, by raising, when the run stops."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.check()
            await asyncio.sleep(min(left, _POLL_SECONDS))

    def slots(self, at_least: int) -> asyncio.Semaphore:
        """Suites share these, so that together they stay within the largest `concurrency`."""
        while self._slot_count < at_least:
            self._slot_count += 1
            self._slots.release()
        return self._slots


class Pace:
    """Spaces the starts of calls: wider after each rate limit, narrower after each success."""

    def __init__(self, traffic: Traffic, least_gap: float) -> None:
        self._traffic = traffic
        self._least_gap = least_gap
        self._gap = 0.0
        self._next_start = 0.0
        self._slowed_at = 0.0
        self._turn = asyncio.Lock()

    async def wait(self) -> None:
        async with self._turn:
            while (wait := self._next_start - time.monotonic()) > 0:
                await self._traffic.sleep(wait)
            self._next_start = time.monotonic() + max(self._gap, self._least_gap)

    def slow_down(self, started: float, pause: float) -> None:
        now = time.monotonic()
        self._next_start = max(self._next_start, now + pause)
        # Calls that were already in flight tell of the same limit, not of a lower one.
        if started >= self._slowed_at:
            self._slowed_at = now
            self._gap = min(max(2 * self._gap, 0.05), 10.0)

    def speed_up(self) -> None:
        self._gap = self._gap * 0.95 if self._gap > 0.002 else 0.0
