"""Holds an application's live requests to the run's limits and budgets."""

import asyncio
from concurrent.futures import Future

from ..limits import Allowance, CallControl
from ..throttle import Pace, Start


class Turns:
    """Gives live requests their turns. It is made on the engine's loop, and any thread may ask."""

    def __init__(self, control: CallControl, allowance: Allowance) -> None:
        self.answered = 0
        self.control = control
        self._allowance = allowance
        self._loop = asyncio.get_running_loop()
        self._slots = (
            asyncio.Semaphore(allowance.concurrency),
            control.slots(allowance.concurrency),
        )
        self._pace = Pace(control, allowance.least_gap, allowance.concurrency)

    @property
    def would_block_the_loop(self) -> bool:
        """This code runs on the engine's loop, where it cannot wait for that loop."""
        try:
            return asyncio.get_running_loop() is self._loop
        except RuntimeError:
            return False

    def take_at_once(self) -> None:
        """Counts a request that cannot wait, or raises NoMeasurement. It holds no slot."""
        self.control.check()
        self._allowance.take()

    def ask(self) -> "Turn":
        """Queues a request."""
        turn = Turn()
        asyncio.run_coroutine_threadsafe(self._hold(turn), self._loop)
        return turn

    async def _hold(self, turn: "Turn") -> None:
        own_slots, run_slots = self._slots
        try:
            async with own_slots, run_slots:
                turn.start = await self._pace.wait()
                if not turn.has_come.set_running_or_notify_cancel():
                    return
                self.take_at_once()
                turn.has_come.set_result(None)
                self.control.counts["in flight"] += 1
                try:
                    await asyncio.wrap_future(turn.is_over)
                finally:
                    self.control.counts["in flight"] -= 1
        except Exception as error:
            if not turn.has_come.done():
                turn.has_come.set_exception(error)

    def note_answer(self, cost: float | None) -> None:
        """Counts a request that was answered, and what it cost."""

        def note() -> None:
            self.answered += 1
            self.control.counts["answered"] += 1
            self._allowance.spend(cost)

        self._loop.call_soon_threadsafe(note)

    def note_rate_limit(self, turn: "Turn | None", retry_after: float) -> None:
        """Tells the pace that the request of this turn met a rate limit."""
        if turn is not None and turn.start is not None:
            self._loop.call_soon_threadsafe(self._pace.note_refusal, turn.start, retry_after)


class Turn:
    """One request waits for `has_come`, and holds its slot until it calls `end`."""

    def __init__(self) -> None:
        self.has_come: Future[None] = Future()
        self.is_over: Future[None] = Future()
        self.start: Start | None = None

    def end(self) -> None:
        """Gives up the slot, or the place in the queue."""
        self.has_come.cancel()
        if self.is_over.set_running_or_notify_cancel():
            self.is_over.set_result(None)
