"""The road of one model's calls: replayed by the recorder, or live through the throttle."""

import asyncio
import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from .._util.errors import NoMeasurement, some_of
from .._util.files import shown
from .._util.jsondata import map_strings
from .._util.secrets import without_noticed
from .call import CallId, ModelCall
from .input_hashes import KEY_RULES, USED_FILES, UnkeyedInputs
from .live import LiveCalls
from .prices import cost_of
from .provider import Provider
from .recorder import Lookup, Recorder
from .recording import Answered
from .replies import clear_envelope
from .throttle import Throttle

if TYPE_CHECKING:
    from .application.capture import Capture
    from .application.wiretap import Rewrite, Wiretap


@dataclass(frozen=True)
class Model:
    """A provider, with its identity worked out once for all recording keys."""

    provider: Provider
    identity: dict[str, Any] | None
    """This is None if the model is never replayed."""


class Caller:
    """Answers the calls to one model, and the requests that an application makes in its place."""

    def __init__(
        self, model: Model, recorder: Recorder, throttle: Throttle, volatile: Sequence[str] = ()
    ) -> None:
        """A judge is shown an application's `volatile` values, which are in none of its keys."""
        self._volatile = volatile
        self.model = model
        self.provider = model.provider
        lacks_key = recorder.policy.branch is not None and model.provider.lacks_key
        self.recorder = recorder.unable_to_ask() if lacks_key else recorder
        self._recorder_of_requests = recorder
        """An application has keys of its own, whatever the suite's model lacks."""
        self.live = LiveCalls(model.provider, throttle)
        # In production a model has no identity, and an application is called as any other is.
        self._captures = model.provider.settings.records_calls and model.identity is not None
        self._unkeyed: UnkeyedInputs | None = None
        self._reading_unkeyed = asyncio.Lock()

    def with_recorder(self, recorder: Recorder) -> "Caller":
        """Gives a caller on the same open provider, whose replies are found and kept otherwise."""
        caller = copy(self)
        caller.recorder = caller._recorder_of_requests = recorder
        return caller

    async def call(
        self,
        call: ModelCall,
        call_id: CallId,
        *,
        afresh: bool = False,
        may_crash: bool = False,
        after_replay: bool = False,
        tap: "Wiretap | None" = None,
    ) -> Answered:
        """Replays the call or makes it. Where neither is possible, it raises NoMeasurement.

        A call that is made `afresh` is not replayed, and its reply replaces any recording. If it
        `may_crash`, an application's exception is returned with the requests that led to it.
        One that comes `after_replay` follows a replayed request of an application, in its sample.
        The sample's `tap` sees those requests.
        """
        if self._captures:
            from .application.target import run_target

            capture = self.capture(call_id, tap, afresh=afresh)
            capture.has_replayed = after_replay
            answered = await run_target(call, capture)
            if answered.raised and not may_crash:
                raise answered.raised
            return answered
        await self._read_unkeyed_inputs()
        lookup = self._lookup(call, call_id)
        recording = self.recorder.replay(lookup) if lookup and not afresh else None
        if recording:
            return Answered(recording, cost_of(recording, self.provider), replayed=True)

        self.recorder.check_may_be_live(lambda: self._not_recorded(call_id, lookup))
        # Production has no identity, and its users must not wait for each other's calls.
        sample = (call_id.case_id, call_id.sample) if lookup else None
        recording = await self.live.call(call, sample)
        if lookup:
            # No replay would meet these credentials again, and it must show checks the same.
            if self.provider.takes_vars:
                clear_envelope(recording, call_id.of_case, has_schema=call.has_schema)
            clear = partial(without_noticed, case=call_id.of_case)
            recording.context = map_strings(recording.context, clear)
            for one in recording.tool_calls or []:
                one.result = one.result and clear(one.result)
            recording.made_under = self.provider.files_used() or None
            self.recorder.keep(lookup, recording, replaces=afresh)
        # A judge must be able to take back an unclear reply before the run can stop.
        if lookup and not call_id.purpose:
            await self.live.throttle.give_way()
        return Answered(recording, cost_of(recording, self.provider), replayed=False)

    async def ask(self, prompt: str, call_id: CallId) -> Answered:
        """Makes or replays a call that sends this prompt and nothing else."""
        return await self.call(ModelCall.asking(prompt, call_id.case_id), call_id)

    def wiretap(self, rewrites: "Sequence[Rewrite]" = ()) -> "Wiretap | None":
        """Makes what sees an application's requests in one sample, if they are captured."""
        if not self._captures:
            return None
        from .application.wiretap import Wiretap

        return Wiretap(self.provider.settings.volatile, rewrites)

    def capture(
        self, call_id: CallId, tap: "Wiretap | None" = None, *, afresh: bool = False
    ) -> "Capture":
        """Makes what puts the requests of one run of an application, or of a test, on this road."""
        from .application.capture import Capture

        return Capture(self._recorder_of_requests, self.live, call_id, tap, afresh=afresh)

    def is_recorded(self, call: ModelCall, call_id: CallId) -> bool:
        """Says whether a call has a recording."""
        lookup = self._lookup(call, call_id)
        return lookup is not None and self.recorder.has(lookup)

    def would_be_live(self, call: ModelCall, call_id: CallId) -> bool:
        """Says whether this call would reach a model that has not seen the replayed ones."""
        if self._captures:
            return False  # The application runs in a replay too, so it has seen every turn.
        return self.recorder.would_be_live(self._lookup(call, call_id))

    def forget(self, call: ModelCall, call_id: CallId, answered: Answered) -> None:
        """Takes back a live reply that turned out to be an error, so that a rerun asks again."""
        lookup = self._lookup(call, call_id)
        if lookup and not answered.replayed:
            self.recorder.forget(lookup, answered.recording)

    async def close(self) -> None:
        """Releases the provider, if any call was live."""
        await self.live.close()

    def _lookup(self, call: ModelCall, call_id: CallId) -> Lookup | None:
        """Returns what finds the call's recording, or None if this model is never replayed."""
        if self.model.identity is None:
            return None
        model = {"provider": self.provider.settings.provider, **self.model.identity}
        sent, unkeyed = model | self.provider.sent(call), self._unkeyed or {}
        for pattern in self._volatile:
            sent = map_strings(sent, partial(re.sub, pattern, "<volatile>"))
        newer = self.provider.unknown_to_released
        if not newer:
            return Lookup(call_id, sent, unkeyed)
        released = Lookup(call_id, sent, {n: one for n, one in unkeyed.items() if n not in newer})
        root = self.provider.folders[1] if USED_FILES in newer else None
        return Lookup(call_id, sent | {"keyRules": KEY_RULES}, unkeyed, root, lambda: released)

    async def _read_unkeyed_inputs(self) -> None:
        """Does so at the first call and no sooner, since it may read large files."""
        async with self._reading_unkeyed:
            if self._unkeyed is None and self.model.identity is not None:
                self._unkeyed = await self.provider.unkeyed_inputs()

    def _not_recorded(self, call_id: CallId, lookup: Lookup | None) -> NoMeasurement:
        if lookup is None:
            return NoMeasurement(
                f"Provider {self.provider.settings.provider!r} cannot be replayed: its "
                "prompt is where we cannot see it change. List the files that shape its answers "
                "in model.depends_on (for Dify, or pin workflow_id; for a program, or set "
                "record_calls), or use --genesis-mode auto.",
                stops_run=True,
            )
        which = call_id.purpose or f"call {call_id.attempt}"
        if call_id.turn > 1 or call_id.step > 1:
            place = f"turn {call_id.turn}, attempt {call_id.attempt}, step {call_id.step}"
            which = f"{place}, {call_id.purpose}" if call_id.purpose else place
        cause = "the case is new, the prompt, model or settings changed, or no baseline keeps it"
        changes = self.recorder.changes_since(lookup)
        if changes:
            cause = f"{some_of(changes)} changed since it was recorded"
        return NoMeasurement(
            f"No recording of sample {call_id.sample}, {which} in {shown(self.recorder.folder)}: "
            f"{cause}. Record it with --genesis-mode auto."
        )
