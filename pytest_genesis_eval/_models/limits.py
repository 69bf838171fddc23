"""What holds live calls back: a stop, the number in flight, and the pace."""

import asyncio
import os
import time
from collections import Counter
from dataclasses import dataclass, field

from pydantic import Field

from .._util.errors import NoMeasurement
from .._util.formats import Written


class RunSettings(Written):
    concurrency: int = Field(16, ge=1, description="Calls in flight, however many workers.")
    samples: int = Field(1, ge=1, description="Independent runs of each case.")
    requests_per_minute: float | None = Field(None, gt=0, description="For each model.")
    max_calls: int | None = Field(None, ge=0, description="Live calls before the run stops.")
    max_cost: float | None = Field(None, ge=0, description="Dollars before the run stops.")
    ahead: bool = Field(True, description="False: each case runs in its turn, under its fixtures.")
    recordings: str | None = Field(None, description="A folder. Default: under `.genesis/`.")


_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Share:
    """This process's part of what is set for the whole run."""

    index: int = 0
    of: int = 1

    def part(self, total: int) -> int:
        return total // self.of + (self.index < total % self.of)


@dataclass
class CallControl:
    """The live calls of one process, across suites. Any thread may stop them."""

    stopped_by: NoMeasurement | None = None
    counts: Counter[str] = field(default_factory=Counter)
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(0))
    _slot_count: int = 0
    _cores: asyncio.Semaphore | None = None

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

    def cores(self, share: Share) -> asyncio.Semaphore:
        """For commands, which need a core each."""
        self._cores = self._cores or asyncio.Semaphore(max(1, share.part(os.cpu_count() or 1)))
        return self._cores

    def slots(self, at_least: int) -> asyncio.Semaphore:
        """Suites share these, so that together they stay within the largest `concurrency`."""
        while self._slot_count < at_least:
            self._slot_count += 1
            self._slots.release()
        return self._slots


class Allowance:
    """What one process may spend on one suite, whichever of its models is called."""

    def __init__(self, settings: RunSettings, share: Share) -> None:
        self.share = share
        self.concurrency = max(1, share.part(settings.concurrency))
        rate = settings.requests_per_minute
        self.least_gap = 60 * share.of / rate if rate else 0.0
        self._settings = settings
        self._started = 0
        self._spent = 0.0
        self._cost_unknown = False

    def take(self) -> None:
        """Raises if no more calls may start."""
        calls, cost = self._settings.max_calls, self._settings.max_cost
        if calls is not None and self._started >= self.share.part(calls):
            raise self._used_up(f"run.max_calls = {calls}")
        if cost is not None and self._cost_unknown:
            message = "run.max_cost cannot hold, since a reply's cost is unknown. Set model.price."
            raise NoMeasurement(message, stops_run=True)
        if cost is not None and self._spent >= cost / self.share.of:
            raise self._used_up(f"run.max_cost = {cost:g}")
        self._started += 1

    def spend(self, cost: float | None) -> None:
        self._spent += cost or 0
        self._cost_unknown |= cost is None

    def _used_up(self, setting: str) -> NoMeasurement:
        whose = f"This worker's share (1 of {self.share.of}) of " * (self.share.of > 1)
        return NoMeasurement(
            f"{whose}{setting} is used up. Raise it, or run again to go on from here.",
            stops_run=True,
        )


class Pace:
    """Spaces the starts of calls: wider after each rate limit, narrower after each success."""

    def __init__(self, control: CallControl, least_gap: float) -> None:
        self._control = control
        self._least_gap = least_gap
        self._gap = 0.0
        self._next_start = 0.0
        self._slowed_at = 0.0
        self._turn = asyncio.Lock()

    async def wait(self) -> None:
        async with self._turn:
            while (wait := self._next_start - time.monotonic()) > 0:
                await self._control.sleep(wait)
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
