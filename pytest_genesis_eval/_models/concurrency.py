"""Finds how many calls at once a service takes, where the settings leave that open."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from statistics import mean, median

from .._util.clock import monotonic
from .call import TransientFault

_LEAST_CALLS_TO_JUDGE = 8
# A server that only queues takes twice as long with twice the calls.
_SLOWDOWN_OF_A_QUEUE = 1.5
_SAFE_PART_OF_THE_TIMEOUT = 2 / 3


class Places:
    """A semaphore that asks for its size whenever one comes or goes."""

    def __init__(self, size: Callable[[], int]) -> None:
        self.taken = 0
        self._size = size
        self._waiting: deque[asyncio.Future[None]] = deque()

    def locked(self) -> bool:
        """Says whether all places are taken."""
        return self.taken >= self._size()

    async def __aenter__(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # It had just been given a place.
                await self.__aexit__()
            raise

    async def __aexit__(self, *exception: object) -> None:
        self.taken -= 1
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self.taken < self._size():
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self.taken += 1
                turn.set_result(None)


class ServiceLimit:
    """Doubles the calls in flight while the service keeps up, and halves them for good if not.

    Each number is judged by the first calls that started with all its places taken. All of those
    must end first, since the quick ones alone would flatter the service.
    """

    def __init__(self, least: int, most: int) -> None:
        self.now = least
        self.places = Places(lambda: self.now)
        self._least = least
        self._most = most
        self._calls_to_judge = max(least, _LEAST_CALLS_TO_JUDGE)
        self._usual_seconds: float | None = None
        self._newcomers = least
        """So many calls still fill new places. They meet a shorter queue than later ones will."""
        self._watched = 0
        self._seconds: list[float] = []
        self._timed = 0
        self._untimed: dict[asyncio.Timeout, float] = {}
        """These calls' clocks have yet to start, the oldest first."""

    @property
    def has_risen(self) -> bool:
        """More calls are allowed than at the start."""
        return self.now > self._least

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        """Times a call from when it would have been sent, had the number never risen.

        So no call times out in a queue that only the rise has made.
        """
        async with asyncio.timeout(None) as deadline:
            self._untimed[deadline] = seconds
            self._start_clocks()
            try:
                yield
            finally:
                if deadline in self._untimed:
                    del self._untimed[deadline]
                else:
                    self._timed -= 1
                    self._start_clocks()

    def _start_clocks(self) -> None:
        while self._untimed and self._timed < self._least:
            oldest = next(iter(self._untimed))
            oldest.reschedule(asyncio.get_running_loop().time() + self._untimed.pop(oldest))
            self._timed += 1

    @contextmanager
    def watching(self, timeout: float) -> Iterator[None]:
        """Learns from the call that is in flight inside this block."""
        in_flight, started = self.places.taken, monotonic()
        tried = max(self.now, in_flight)
        self._newcomers -= 1
        is_full = self._newcomers < 0 and in_flight >= self.now
        judges = is_full and self._watched < self._calls_to_judge
        self._watched += judges
        try:
            yield
        except TransientFault:
            self._stay_below(tried)
            raise
        except BaseException:
            self._watched -= judges  # It says nothing of the service's time, so another will.
            raise
        if judges:
            self._note_time(monotonic() - started, timeout)

    def _note_time(self, seconds: float, timeout: float) -> None:
        self._seconds.append(seconds)
        if len(self._seconds) < self._calls_to_judge:
            return
        self._usual_seconds = self._usual_seconds or median(self._seconds)
        # Were it to answer one at a time, twice the calls would add the mean time to each, and a
        # gateway on the way may have a timeout like ours.
        at_worst = max(self._seconds) + mean(self._seconds)
        if median(self._seconds) > _SLOWDOWN_OF_A_QUEUE * self._usual_seconds:
            self._stay_below(self.now)
        elif at_worst < _SAFE_PART_OF_THE_TIMEOUT * timeout and self.now < self._most:
            self._newcomers = min(self.now, self._most - self.now)
            self.now += self._newcomers
            self._watched, self._seconds = 0, []

    def _stay_below(self, too_many: int) -> None:
        """Goes back to the last number that was lower, and rises no further."""
        while self.now >= too_many and self.has_risen:
            self.now = max(self.now // 2, self._least)
        self._most = self.now
