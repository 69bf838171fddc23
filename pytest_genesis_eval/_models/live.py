"""Live calls to one provider: in their turn, timed, and repeated when that can help."""

import asyncio
import os
import random
import time
from collections import Counter

from pydantic import ValidationError

from .._util.errors import NoMeasurement
from .._util.jsondata import as_text, dump, parse
from .._util.secrets import holds_secret, learn_environment, redact
from .limits import Allowance, CallControl, Pace
from .prices import cost_of
from .provider import MAX_REPLY_BYTES, Provider, Rejected, TransientFault, oversized_reply
from .recording import RecordedCall, Recording
from .request import Reply, Request

_LONGEST_WAIT = 120
_CALLS_THAT_SHOW_AN_OUTAGE = 3
_REMEDIES = {
    "unreachable": "Check the URL and that the server is running, then run again.",
    "throttled": "This is a rate limit. Lower run.concurrency, or run again later.",
    "other": "Run again later; what was answered is recorded.",
}


class LiveCalls:
    def __init__(self, provider: Provider, control: CallControl, allowance: Allowance) -> None:
        self._provider = provider
        self._control = control
        self._allowance = allowance
        self._slots = asyncio.Semaphore(allowance.concurrency)
        self._run_slots = control.slots(allowance.concurrency)
        self._pace = Pace(control, allowance.least_gap)
        self._rejections: Counter[str] = Counter()
        self._opening = asyncio.Lock()
        self._open = False
        self._random = random.Random()  # pytest-randomly reseeds the global one
        self.answered = 0
        self._failing: set[object] = set()
        """The calls that have failed since the last success."""

    async def call(self, request: Request) -> Recording:
        async with self._slots, self._run_slots:
            try:
                await self._ensure_open()
                await self._take_from_allowance()
                return await self._with_retries(request)
            except NoMeasurement as error:
                if isinstance(error, Rejected):
                    error.stops_run = await self._rejects_all(str(error))
                if error.stops_run:
                    self._control.stop(error)
                raise

    async def close(self) -> None:
        if self._open:
            self._open = False
            await self._provider.close()

    async def _take_from_allowance(self) -> None:
        try:
            self._allowance.take()
        except NoMeasurement:
            await self._others_land(self._provider.settings.timeout)  # they are paid for
            raise

    async def _rejects_all(self, message: str) -> bool:
        """An unknown model or parameter is often a plain 400, like one case's bad input."""
        if not self.answered:
            self._rejections[message] += 1
            await self._others_land(1)
        return not self.answered and self._rejections[message] >= _CALLS_THAT_SHOW_AN_OUTAGE

    async def _others_land(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        await asyncio.sleep(0.02)
        while self._control.counts["in flight"] and time.monotonic() < deadline:
            await asyncio.sleep(0.02)

    async def _ensure_open(self) -> None:
        async with self._opening:
            self._control.check()
            if self._provider.one_process and self._allowance.share.index:
                message = "A local model loads in one worker only. Use --dist load, or -n 0."
                raise NoMeasurement(message, stops_run=True)
            if not self._open:
                learn_environment()
                await self._provider.open()
                self._open = True

    async def _with_retries(self, request: Request) -> Recording:
        this_call, failures, tries = object(), 0, 0
        retries = self._provider.settings.retries
        while True:
            successes = self.answered
            await self._pace.wait()
            self._control.check()
            started = time.monotonic()
            try:
                recording = await self._once(request)
            except TransientFault as fault:
                tries += 1
                if len(self._failing) < _CALLS_THAT_SHOW_AN_OUTAGE:
                    self._failing.add(this_call)
                # While other calls get through, a rate limit only means "wait your turn".
                waiting = fault.kind == "throttled" and self.answered > successes
                failures += not waiting or tries > 5 * retries
                backoff = min(0.5 * 2 ** min(tries - 1, 4), 8) * self._random.uniform(0.75, 1)
                wait = fault.retry_after if fault.retry_after and fault.retry_after > 0 else backoff
                if failures > retries or wait > _LONGEST_WAIT:
                    if len(self._failing) < _CALLS_THAT_SHOW_AN_OUTAGE:
                        await self._others_land(1)
                    raise self._give_up(fault, tries, wait) from None
                self._control.counts["retried"] += 1
                if fault.kind == "throttled":
                    self._pace.slow_down(started, wait)
                else:
                    await self._control.sleep(wait)
            else:
                self.answered += 1
                self._allowance.spend(cost_of(recording, self._provider))
                self._failing.clear()
                self._pace.speed_up()
                return recording

    def _give_up(self, fault: TransientFault, tries: int, wait: float) -> NoMeasurement:
        asked = f", and it asks us to wait {wait:.0f} s" if wait > _LONGEST_WAIT else ""
        outage = fault.kind == "unreachable" or len(self._failing) >= _CALLS_THAT_SHOW_AN_OUTAGE
        return NoMeasurement(
            f"{fault} (tries: {tries}{asked})\n{_REMEDIES[fault.kind]}",
            retryable=True,
            stops_run=outage or bool(asked),
        )

    async def _once(self, request: Request) -> Recording:
        limit = self._provider.settings.timeout
        started = time.perf_counter()
        self._control.counts["in flight"] += 1
        try:
            async with asyncio.timeout(None if self._provider.keeps_own_time else limit):
                reply = await self._provider.complete(request)
        except TimeoutError:
            raise TransientFault(f"No answer within model.timeout, {limit:g} s") from None
        finally:
            self._control.counts["in flight"] -= 1
        self._control.counts["answered"] += 1
        return self._recording(request, reply, (time.perf_counter() - started) * 1000)

    def _recording(self, request: Request, reply: Reply, elapsed: float) -> Recording:
        text = redact(as_text(reply.output))
        leaks = holds_secret(as_text(reply.output) + str(reply.tool_calls))
        if len(text.encode()) > MAX_REPLY_BYTES:
            raise oversized_reply()
        try:
            recording = Recording(
                id=os.urandom(8).hex(),
                case_id=request.case_id,
                model=self._provider.settings.label,
                reply=text,
                redacted=leaks or None,
                tool_calls=[
                    RecordedCall(
                        name=call["name"], arguments=redact(as_text(call.get("arguments", {})))
                    )
                    for call in reply.tool_calls
                ]
                or None,
                context=parse(redact(dump(reply.context))),
                finish=reply.finish,
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
                total_tokens=reply.total_tokens,
                cost=reply.cost,
                conversation_id=reply.conversation_id,
                duration=round(elapsed if reply.duration is None else reply.duration),
            )
        except ValidationError as error:
            problem = error.errors()[0]
            raise NoMeasurement(f"Reply.{problem['loc'][0]}: {problem['msg']}.") from None
        except (KeyError, TypeError, ValueError) as error:
            message = (
                f"Reply.context must be JSON data, and each tool call a dict with a name: {error}"
            )
            raise NoMeasurement(message) from None
        parts = [n for n in (recording.input_tokens, recording.output_tokens) if n is not None]
        if recording.total_tokens is None and parts:
            recording.total_tokens = sum(parts)
        return recording
