"""Live calls to one provider: through its throttle, timed, and repeated when that can help."""

import asyncio
import random
from collections import Counter
from collections.abc import Hashable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace

from .._util.clock import monotonic
from .._util.errors import NoMeasurement
from .._util.secrets import learn_environment
from .call import (
    DiscardedReply,
    ModelCall,
    Rejected,
    Reply,
    TimedOut,
    TransientFault,
    UnfinishedReply,
)
from .paid import unknown_payment
from .prices import add_usage, cost_of
from .prompt_cache import CacheTurn
from .provider import Provider
from .recording import Recording
from .replies import recording_of, usage_of
from .throttle import LONGEST_WAIT_SECONDS, Start, Throttle

# These are the first and the longest wait, in seconds. After a rate limit the pace waits too.
_WAITS_AFTER_A_FAULT = (0.5, 8.0)
_WAITS_AFTER_A_RATE_LIMIT = (0.05, 0.5)
_SHUT_SECONDS_FOR_EACH_RETRY = 30
_CALLS_THAT_SHOW_AN_OUTAGE = 3
_TURNS_TO_WAIT_FOR_EACH_RETRY = 5
_REMEDIES = {
    "unreachable": "Check the URL and that the server is running, then run again.",
    "throttled": "This is a rate limit. Lower run.concurrency, or run again later.",
    "other": "Run again later; what was answered is recorded.",
}


@dataclass(eq=False)
class _Tries:
    """How often one call has been tried, and how many of those tries count against `retries`."""

    made: int = 0
    counted: int = 0
    has_timed_out: bool = False
    turns_waited: int = 0
    """It met a rate limit this often while other calls got through."""
    discarded: list[Recording] = field(default_factory=list)
    """These hold the usage of the tries that were paid for and gave no answer."""


def _hides_its_cost(ending: NoMeasurement | asyncio.CancelledError) -> bool:
    """Says whether a try was cut short or unreadable. Others were refused, or bring their usage."""
    if isinstance(ending, TimedOut | asyncio.CancelledError):
        return True
    return not (isinstance(ending, TransientFault | Rejected | UnfinishedReply) or ending.stops_run)


class LiveCalls:
    """Makes one provider's calls within the run's limits, and stops the run at an outage."""

    def __init__(self, provider: Provider, throttle: Throttle) -> None:
        self.provider = provider
        self.throttle = throttle
        self.paid = 0
        """This many calls were paid for, whether or not their answer could be used."""
        self._control = throttle.control
        self._has_answered = False
        self._rejections: Counter[str] = Counter()
        self._opening = asyncio.Lock()
        self._is_open = False
        self._random = random.Random()  # pytest-randomly reseeds the global one
        self._failing: set[_Tries] = set()
        """The calls that have failed since the last success."""

    async def call(self, call: ModelCall, sample: Hashable = None) -> Recording:
        """Makes the call once the throttle allows. A call with no reply raises NoMeasurement.

        Only a call that says which `sample` it is of takes part in caching what samples share.
        """
        prefixes = self.provider.cacheable_prefixes(call) if sample else []
        async with self.throttle.cache.turn(prefixes, sample) as turn, self.throttle.place():
            try:
                await self.open()
                return await self._with_retries(replace(call, cache_marks=turn.marks), turn)
            except Rejected as error:
                error.stops_run = await self._rejects_every_call(str(error))
                raise

    def note_paid(self, cost: float | None, tokens: int | None) -> None:
        """Counts a reply against the budget, whether the provider asked or an application did."""
        self.paid += 1
        self._control.counts["answered"] += 1
        self.throttle.allowance.spend(cost, tokens)

    def note_unanswered(self) -> None:
        """Notes a request that the service may have billed, although no reply says for how much."""
        self.throttle.allowance.paid += unknown_payment()

    async def close(self) -> None:
        """Closes the provider, if it was opened."""
        if self._is_open:
            self._is_open = False
            await self.provider.close()

    async def open(self) -> None:
        """Opens the provider, unless it is open. If that fails, it fails for every call."""
        async with self._opening:
            if self._is_open:
                return
            self._control.check()
            is_first_worker = self.throttle.allowance.share.index == 0
            if self.provider.one_process and not is_first_worker:
                message = (
                    "A local model loads in one worker only, and so does a service on a fixed "
                    "port. Use --dist load, or -n 0."
                )
                raise NoMeasurement(message, stops_run=True)
            learn_environment()
            await self.provider.open()
            self._is_open = True

    async def _rejects_every_call(self, message: str) -> bool:
        """An unknown model or parameter is often a plain 400, like one case's bad input."""
        if self._has_answered:
            return False
        self._rejections[message] += 1
        await self.throttle.wait_for_calls_in_flight(1)
        return not self._has_answered and self._rejections[message] >= _CALLS_THAT_SHOW_AN_OUTAGE

    async def _with_retries(self, call: ModelCall, turn: CacheTurn) -> Recording:
        tries = _Tries()
        timeout = self.provider.settings.timeout
        is_free = False
        while True:
            try:
                async with self.throttle.one_try(timeout, is_free=is_free) as start:
                    recording = await self._try_once(call, tries)
            except Rejected:
                if not call.cache_marks:
                    raise
                # A server that only imitates the service may not know its marks.
                call, is_free = replace(call, cache_marks=frozenset()), True
                continue
            except UnfinishedReply as fault:
                self._pay_for_unusable(fault.reply, call)
                raise
            except TransientFault as fault:
                turn.let_others_go()
                if isinstance(fault, DiscardedReply):
                    tries.discarded.append(self._pay_for_unusable(fault.reply, call))
                await self._wait_to_retry(tries, fault, start)
                is_free = not isinstance(fault, DiscardedReply | TimedOut)
                continue
            if turn.marks and not call.cache_marks:
                self.throttle.cache.is_refused = True
            self._has_answered = True
            self._failing.clear()
            for discarded in tries.discarded:
                add_usage(recording, discarded)
            return recording

    def _pay_for(self, reply: Reply, recording: Recording, call: ModelCall) -> Recording:
        """Counts a reply against the budget, and returns its recording as a sample is to see it."""
        self.note_paid(cost_of(recording, self.provider, reply), recording.total_tokens)
        if call.cache_marks:
            # The gate compares samples' costs, which must not depend on which calls ran together.
            recording.cached_input_tokens = None
        return recording

    def _pay_for_unusable(self, reply: Reply, call: ModelCall) -> Recording:
        """Counts a reply that is of no use against the budget, and returns its usage."""
        usage = usage_of(reply, call.case_id, self.provider.settings.label)
        return self._pay_for(reply, usage, call)

    @property
    def _shows_outage(self) -> bool:
        return len(self._failing) >= _CALLS_THAT_SHOW_AN_OUTAGE

    async def _wait_to_retry(self, tries: _Tries, fault: TransientFault, start: Start) -> None:
        """Waits until the call may be tried again, or raises NoMeasurement if it may not."""
        tries.made += 1
        if not self._shows_outage:
            self._failing.add(tries)
        asked = max(fault.retry_after or 0, 0)
        if fault.kind == "throttled":
            self._count_refusal(tries, start, asked)
            wait = asked or self._backoff(tries, *_WAITS_AFTER_A_RATE_LIMIT)
        else:
            tries.counted += 1
            wait = asked or self._backoff(tries, *_WAITS_AFTER_A_FAULT)

        if tries.counted > self.provider.settings.retries or wait > LONGEST_WAIT_SECONDS:
            if not self._shows_outage:
                await self.throttle.wait_for_calls_in_flight(1)  # they may yet show one
            raise self._giving_up(tries, fault, wait) from None
        self._control.counts["retried"] += 1
        await self._control.sleep(wait)

    def _count_refusal(self, tries: _Tries, start: Start, asked: float) -> None:
        """Tells the pace of a rate limit, and decides whether that uses up the call's retries."""
        retries = self.provider.settings.retries
        shut_for = self.throttle.pace.note_refusal(start, asked)
        if shut_for is None:
            # While other calls get through, a rate limit only means "wait your turn".
            tries.turns_waited += 1
            if tries.turns_waited > _TURNS_TO_WAIT_FOR_EACH_RETRY * retries:
                tries.counted += 1
        elif shut_for >= _SHUT_SECONDS_FOR_EACH_RETRY * retries:
            # Time decides, not tries, or the patience would depend on how many calls take turns.
            tries.counted = retries + 1
        elif not self._has_answered:
            tries.counted += 1  # Nothing shows that this service will ever answer us.

    def _backoff(self, tries: _Tries, first: float, longest: float) -> float:
        doublings = min(tries.made - 1, 10)
        seconds: float = min(first * 2**doublings, longest)
        return seconds * self._random.uniform(0.75, 1)

    def _giving_up(self, tries: _Tries, fault: TransientFault, wait: float) -> NoMeasurement:
        details = f"tries: {tries.made}"
        asks_too_much = wait > LONGEST_WAIT_SECONDS
        if asks_too_much:
            details += f", and it asks us to wait {wait:.0f} s"
        return NoMeasurement(
            f"{fault} ({details})\n{_REMEDIES[fault.kind]}",
            retryable=True,
            stops_run=fault.kind == "unreachable" or self._shows_outage or asks_too_much,
        )

    def _time_limit(self, tries: _Tries) -> AbstractAsyncContextManager[object]:
        """A call that has timed out does not queue for its clock again, or a hang would last."""
        seconds = self.provider.settings.timeout
        if self.throttle.limit and not tries.has_timed_out:
            return self.throttle.limit.timeout(seconds)
        return asyncio.timeout(None if self.provider.keeps_own_time else seconds)

    async def _try_once(self, call: ModelCall, tries: _Tries) -> Recording:
        settings = self.provider.settings
        started = monotonic()
        try:
            async with self._time_limit(tries):
                reply = await self.provider.complete(call)
            elapsed_ms = (monotonic() - started) * 1000
            recording = recording_of(reply, call.case_id, settings.label, elapsed_ms)
        except TimeoutError:
            tries.has_timed_out = True
            self.note_unanswered()
            message = f"No answer within model.timeout, {settings.timeout:g} s"
            raise TimedOut(message) from None
        except (NoMeasurement, asyncio.CancelledError) as ending:
            if _hides_its_cost(ending):
                self.note_unanswered()
            raise
        return self._pay_for(reply, recording, call)
