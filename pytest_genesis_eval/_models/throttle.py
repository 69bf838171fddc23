"""Holds one model's live calls to the run's limits, whoever makes them.

A call waits for a place among those in flight, then for the pace, and then comes out of the budget.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from concurrent.futures import Future, InvalidStateError
from contextlib import (
    AbstractAsyncContextManager,
    asynccontextmanager,
    nullcontext,
    suppress,
)
from typing import NamedTuple

from .._util.clock import monotonic
from .._util.errors import NoMeasurement
from .concurrency import ServiceLimit
from .limits import Allowance, CallControl
from .prompt_cache import PromptCache

LONGEST_WAIT_SECONDS = 120
"""A service that asks us to wait longer than this is not waited for."""
_POLL_SECONDS = 0.02

_SECONDS_TO_SEND = 0.002
# Calls that start together end together, and each would wait until all their replies are recorded.
_FIRST_ROUND_GAP_SECONDS = 0.001

# These two factors balance where 28% of calls are refused. A service that refuses fewer,
# however slowly it is asked, gains nothing from a wide gap and does not get one.
_WIDENING_AT_A_REFUSAL = 1.25
_NARROWING_AT_A_START = 0.94
_FIRST_GAP_SECONDS = 0.002
_WIDEST_GAP_SECONDS = 10.0
_NEGLIGIBLE_GAP_SECONDS = 0.001

# Where a fifth of calls are refused at random, this many in a row come once in 15,000 calls.
_REFUSALS_THAT_PAUSE = 6
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 3.0
_LEAST_PROBE_SECONDS = 0.05


class Start(NamedTuple):
    """A call was let go as the one of this number, at this time."""

    number: int
    at: float
    was_spaced: bool
    """A gap was in force. Otherwise it may have been one of a burst."""


class Pace:
    """Lets calls start one after another, and learns from those that meet a rate limit.

    A service refuses calls in two ways. Scattered refusals ask for a lower rate, or are only noise,
    so they widen the gap between starts a little. Refusals in a row say that nothing gets through,
    so all calls pause, and single calls then probe the service. A pause leaves the gap alone, which
    is why the run is back at full speed as soon as a probe gets through.
    """

    def __init__(self, control: CallControl, least_gap: float, concurrency: int) -> None:
        self._control = control
        self._least_gap = least_gap
        self._concurrency = concurrency
        self._queue = asyncio.Lock()
        self._starts = 0
        self._next_start = 0.0
        self._gap = 0.0
        self._refused: set[int] = set()
        self._pause = 0.0
        self._shut_since = 0.0
        """The first of the latest pauses, which followed each other, began at this time."""
        self._probe_number = -1
        """The first call after the latest pause has this number."""
        self._probe_seconds = 0.0
        """The others wait this long for that call, which is time enough for it to be refused."""

    async def wait(self) -> Start:
        """Waits until the next call may start."""
        async with self._queue:
            # A rate limit can put the start off again while this call sleeps.
            while (left := self._next_start - monotonic()) > 0:
                await self._control.sleep(left)
            return self._start()

    def wait_blocking(self) -> Start:
        """Does the same for code that blocks the loop, and so goes before the calls that wait."""
        while (left := self._next_start - monotonic()) > 0:
            self._control.check()
            time.sleep(min(left, _POLL_SECONDS))
        return self._start()

    def _start(self) -> Start:
        start = Start(self._starts, monotonic(), was_spaced=self._gap > 0)
        self._starts += 1
        self._next_start = start.at + self._gap_after(start)
        self._gap *= _NARROWING_AT_A_START
        if self._gap < _NEGLIGIBLE_GAP_SECONDS:
            self._gap = 0.0
        return start

    def _gap_after(self, start: Start) -> float:
        gaps = [self._gap, self._least_gap]
        if start.number < self._concurrency:
            gaps.append(_FIRST_ROUND_GAP_SECONDS)
        if start.number == self._probe_number:
            gaps.append(self._probe_seconds)
        return max(gaps)

    def note_refusal(self, start: Start, retry_after: float) -> float | None:
        """Takes in a rate limit. Returns for how long nothing has got through, if that is so."""
        self._refused.add(start.number)
        if self._is_one_of_a_row(start.number):
            self._pause_all(start, retry_after if retry_after <= LONGEST_WAIT_SECONDS else 0)
            return monotonic() - self._shut_since
        # However many calls of one burst are refused, they say nothing of how wide a gap is needed.
        widened = self._gap * _WIDENING_AT_A_REFUSAL if start.was_spaced else self._gap
        self._gap = min(max(widened, _FIRST_GAP_SECONDS), _WIDEST_GAP_SECONDS)
        return None

    def _is_one_of_a_row(self, number: int) -> bool:
        """Says whether enough calls around this one were refused, or else all so far."""
        for first in range(number - _REFUSALS_THAT_PAUSE + 1, number + 1):
            row = range(max(first, 0), first + _REFUSALS_THAT_PAUSE)
            if self._refused.issuperset(row):
                return True
        return False

    def _has_stayed_shut(self, number: int) -> bool:
        """Says whether every call from the latest pause up to this one was refused."""
        return self._refused.issuperset(range(self._probe_number, number))

    def _pause_all(self, start: Start, retry_after: float) -> None:
        now = monotonic()
        if start.number < self._probe_number:
            return  # It was in flight when the latest pause began, and tells of the same limit.
        if self._has_stayed_shut(start.number):
            self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
        else:
            self._pause = _FIRST_PAUSE_SECONDS
            self._shut_since = now
        self._next_start = max(self._next_start, now + (retry_after or self._pause))
        self._probe_number = self._starts
        self._probe_seconds = min(2 * (now - start.at), self._pause) + _LEAST_PROBE_SECONDS


class Throttle:
    """Lets the calls to one model go. It is used on the engine's loop, or through a `Permit`."""

    def __init__(
        self, control: CallControl, allowance: Allowance, limit: ServiceLimit | None = None
    ) -> None:
        """With a `limit`, the number of calls in flight follows what the service can take."""
        self.control = control
        self.limit = limit
        self.allowance = allowance
        self.pace = Pace(control, allowance.least_gap, allowance.concurrency)
        self.cache = PromptCache()
        self._own_places = limit.places if limit else asyncio.Semaphore(allowance.concurrency)
        self._run_places = control.places_for_calls(allowance.concurrency)

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        """Holds a place for all of a call's tries. An error that is fatal here stops the run."""
        async with self._own_places, self._place_in_the_run():
            try:
                self.control.check()
                yield
            except NoMeasurement as error:
                self.control.stop_if_fatal(error)
                raise

    def _place_in_the_run(self) -> AbstractAsyncContextManager[None]:
        """What one service has shown that it can take gives no further places to the others."""
        return nullcontext() if self.limit and self.limit.has_risen else self._run_places

    @asynccontextmanager
    async def one_try(self, timeout: float, *, is_free: bool = False) -> AsyncIterator[Start]:
        """A try is in flight inside this block. One after a try that was not billed `is_free`."""
        start = await self.pace.wait()
        self.control.check()
        try:
            if not is_free:
                self.allowance.take()
        except NoMeasurement:
            # The calls in flight are paid for, so they are recorded before the run stops.
            await self.wait_for_calls_in_flight(timeout)
            raise
        self.control.counts["in flight"] += 1
        try:
            with self.limit.watching(timeout) if self.limit else nullcontext():
                yield start
        finally:
            self.control.counts["in flight"] -= 1

    async def give_way(self) -> None:
        """Puts a reply aside while queued calls take the places that its round has left.

        Replies come in rounds, and each call would otherwise wait for all the scoring before it.
        """
        if self._own_places.locked():
            places = self.limit.now if self.limit else self.allowance.concurrency
            await asyncio.sleep(places * _SECONDS_TO_SEND)

    def start_blocking(self) -> Start:
        """Lets a call go from code that blocks the loop, for which no place could come free."""
        start = self.pace.wait_blocking()
        self.control.check()
        self.allowance.take()
        return start

    async def wait_for_calls_in_flight(self, seconds: float) -> None:
        """Waits until no call of this process is in flight, but no longer than this."""
        deadline = monotonic() + seconds
        await asyncio.sleep(_POLL_SECONDS)
        while self.control.counts["in flight"] and monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)


class Permit:
    """Takes a call through the throttle for any thread, which waits until it is `granted`."""

    def __init__(self, throttle: Throttle, loop: asyncio.AbstractEventLoop, timeout: float) -> None:
        self.granted: Future[Start] = Future()
        self._returned: Future[None] = Future()
        asyncio.run_coroutine_threadsafe(self._hold(throttle, timeout), loop)

    async def _hold(self, throttle: Throttle, timeout: float) -> None:
        try:
            async with throttle.place():
                if self.granted.cancelled():
                    return
                async with throttle.one_try(timeout) as start:
                    self.granted.set_result(start)
                    await asyncio.wrap_future(self._returned)
        except Exception as error:
            with suppress(InvalidStateError):  # Nobody waits for it any longer.
                self.granted.set_exception(error)

    def give_back(self) -> None:
        """Gives up the call's place, whether it is in flight or still in the queue."""
        self.granted.cancel()
        if self._returned.set_running_or_notify_cancel():
            self._returned.set_result(None)
