"""Runs an application whose own requests are recorded. It runs every time, also in a replay."""

import asyncio
import os
import time
from collections.abc import Sequence

from ..._util.errors import NoMeasurement
from ..._util.jsondata import digest
from ..._util.sums import known_sum, whole_sum
from ..call import CallId, ModelCall, Reply
from ..caller import Caller
from ..recording import Answered, Recording
from ..replies import recording_of
from .capture import Capture, Recorder
from .ownership import owned_by

_POLL_SECONDS = 0.5


class ApplicationCaller(Caller):
    """Answers a call by running the target, and recording or replaying each request of its own."""

    _recorder: Recorder | None = None
    """It needs the engine's loop, so the first call makes it."""

    @property
    def live_calls(self) -> int:
        """How many of the application's requests were live and answered."""
        return self._recorder.turns.answered if self._recorder else 0

    def would_be_live(self, call: ModelCall, call_id: CallId) -> bool:
        """The application sees every turn, so no sample need ever start over for its sake."""
        return False

    async def call(self, call: ModelCall, call_id: CallId, *, afresh: bool = False) -> Answered:
        """Runs the application once. If any request of it has no answer, that is no measurement."""
        if self._recorder is None:
            settings = self.provider.settings
            self._recorder = Recorder(settings, self.recordings, self._control, self._allowance)
        capture = Capture(self._recorder, call_id)
        started = time.perf_counter()
        try:
            with capture.opened():
                await self._live.open()
                reply = await self._run(call, capture)
        except NoMeasurement as error:
            raise self._noted(capture.error or error) from None
        if capture.error:
            raise self._noted(capture.error)
        capture.disown_lasting_carriers()
        elapsed_ms = (time.perf_counter() - started) * 1000
        recording = recording_of(reply, call.case_id, self.provider.settings.label, elapsed_ms)
        return _summed_up(recording, capture.answered(), has_unseen=capture.has_unseen)

    def _noted(self, error: NoMeasurement) -> NoMeasurement:
        if error.stops_run:
            self._control.stop(error)
        return error

    async def _run(self, call: ModelCall, capture: Capture) -> Reply:
        """Runs the target within `model.timeout`, which stands still while a request is queued."""
        with owned_by(capture):
            task = asyncio.create_task(self.provider.complete(call))
        timeout = self.provider.settings.timeout
        seconds_left = timeout
        try:
            while seconds_left > 0:
                waited = min(seconds_left, _POLL_SECONDS)
                await asyncio.wait([task], timeout=waited)
                if task.done():
                    return task.result()
                if not capture.is_waiting:
                    seconds_left -= waited
        finally:
            task.cancel()
        raise NoMeasurement(f"No answer within model.timeout, {timeout:g} s.", retryable=True)


def _summed_up(recording: Recording, requests: Sequence[Answered], *, has_unseen: bool) -> Answered:
    """Gives an application's answer the usage and the tool calls of the requests behind it."""
    if not requests:
        return Answered(recording, recording.cost, replayed=False, requests=())
    replies = [request.recording for request in requests]
    recording.total_tokens = known_sum(reply.total_tokens for reply in replies)
    recording.duration = sum(reply.duration for reply in replies)
    if not has_unseen and not recording.tool_calls:
        recording.tool_calls = [call for reply in replies for call in reply.tool_calls or []]
    last = replies[-1]
    if last.finish != "stop" and last.reply.strip() in recording.reply:
        recording.finish = last.finish  # It passes on what was cut off or refused.

    # To the gate, a sample is a replay only if its requests are and its answer is the same.
    ids = [reply.id for reply in replies]
    recording.id = os.urandom(8).hex() if has_unseen else digest([ids, recording.reply])
    replayed = all(request.replayed for request in requests)
    cost = whole_sum(request.cost for request in requests)
    return Answered(recording, cost, replayed, requests=requests, has_unseen=has_unseen)
