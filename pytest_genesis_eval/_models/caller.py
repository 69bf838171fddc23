"""Decides whether a call is replayed or live, and records the live ones."""

import asyncio
from dataclasses import dataclass
from typing import Any

from .._util.errors import NoMeasurement, some_of
from .._util.files import shown
from .call import CallId, ModelCall
from .limits import Allowance, CallControl
from .live import LiveCalls
from .prices import cost_of
from .provider import Provider
from .recorder import NOT_CALLED, Recordings
from .recording import Answered


@dataclass(frozen=True)
class Model:
    """A provider, with its identity worked out once for all recording keys."""

    provider: Provider
    identity: dict[str, Any] | None

    def sent(self, call: ModelCall) -> dict[str, Any] | None:
        """Returns what makes the call's key, or None if this model is never replayed."""
        if self.identity is None:
            return None
        provider = self.provider
        return {"provider": provider.settings.provider, **self.identity, **provider.sent(call)}


class Caller:
    """Answers the calls to one model, from its recordings where the policy allows."""

    def __init__(
        self, model: Model, control: CallControl, allowance: Allowance, recordings: Recordings
    ) -> None:
        self.provider = model.provider
        self.recordings = recordings
        self.model = model
        self._control = control
        self._allowance = allowance
        self._live = LiveCalls(model.provider, control, allowance)
        self._knows_conditions = model.identity is None  # It then has no recordings to tell apart.
        self._learning_conditions = asyncio.Lock()

    @property
    def live_calls(self) -> int:
        """How many live calls have been answered, whether or not the answer was of use."""
        return self._live.answered + self._live.wasted

    def would_be_live(self, call: ModelCall, call_id: CallId) -> bool:
        """Says whether this call would really reach the model."""
        policy = self.recordings.policy
        if policy.survey or policy.mode == "replay":
            return False
        sent = self.model.sent(call)
        return not (policy.replays and sent and self.recordings.has(call_id, sent))

    async def call(self, call: ModelCall, call_id: CallId, *, afresh: bool = False) -> Answered:
        """Replays the call or makes it. Where neither is possible, it raises NoMeasurement.

        A call that is made `afresh` is not replayed, and its reply replaces any recording.
        """
        await self._learn_conditions()
        policy = self.recordings.policy
        sent = self.model.sent(call)
        recording = self.recordings.replay(call_id, sent) if sent and not afresh else None
        if recording:
            return Answered(recording, cost_of(recording, self.provider), replayed=True)

        if policy.survey:
            policy.survey.live += 1
            raise NoMeasurement(NOT_CALLED)
        if policy.mode == "replay":
            raise self._not_recorded(call_id, sent)
        recording = await self._live.call(call)
        if sent:
            self.recordings.keep(call_id, sent, recording, replaces=afresh)
        return Answered(recording, cost_of(recording, self.provider), replayed=False)

    async def ask(self, prompt: str, call_id: CallId) -> Answered:
        """Makes or replays a call that sends this prompt and nothing else."""
        return await self.call(ModelCall.asking(prompt, call_id.case_id), call_id)

    def forget(self, call: ModelCall, call_id: CallId, answered: Answered) -> None:
        """Takes back a live reply that turned out to be an error, so that a rerun asks again."""
        sent = self.model.sent(call)
        if sent and not answered.replayed:
            self.recordings.forget(call_id, sent, answered.recording)

    async def close(self) -> None:
        """Releases the provider, if any call was live."""
        await self._live.close()

    async def _learn_conditions(self) -> None:
        """Narrows the recordings at the first call and no sooner, since it may read large files."""
        if self._knows_conditions:
            return
        async with self._learning_conditions:
            if not self._knows_conditions:
                self.recordings = self.recordings.under(await self.provider.unkeyed_inputs())
                self._knows_conditions = True

    def _not_recorded(self, call_id: CallId, sent: dict[str, Any] | None) -> NoMeasurement:
        if sent is None:
            return NoMeasurement(
                f"Provider {self.provider.settings.provider!r} cannot be replayed: its "
                "prompt is where we cannot see it change. List the files that shape its answers "
                "in model.depends_on (for Dify, or pin workflow_id; for Python, or set "
                "record_calls), or use --genesis-mode auto.",
                stops_run=True,
            )
        which = call_id.purpose or f"call {call_id.attempt}"
        if call_id.turn > 1 or call_id.step > 1:
            place = f"turn {call_id.turn}, attempt {call_id.attempt}, step {call_id.step}"
            which = f"{place}, {call_id.purpose}" if call_id.purpose else place
        cause = "the case is new, or the prompt, model or settings changed"
        changes = self.recordings.changes_since(call_id, sent)
        if changes:
            cause = f"{some_of(changes)} changed since it was recorded"
        return NoMeasurement(
            f"No recording of sample {call_id.sample}, {which} in {shown(self.recordings.folder)}: "
            f"{cause}. Record it with --genesis-mode auto."
        )
