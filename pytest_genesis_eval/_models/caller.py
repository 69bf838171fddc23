"""Decides whether a call is replayed or live, and records the live ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .._util.errors import NoMeasurement
from .._util.files import shown
from .call import CallId, ModelCall
from .limits import Allowance, CallControl
from .live import LiveCalls
from .prices import cost_of
from .provider import Provider
from .recording import Recording
from .recording_files import read_recording, recording_name, write_recording

NOT_CALLED = "This call would be live."
Mode = Literal["auto", "replay", "live", "refresh"]


@dataclass
class Survey:
    """What a run would do: how many calls would be live, and which files it would replay."""

    live: int = 0
    replayed: set[Path] = field(default_factory=set)


@dataclass(frozen=True)
class CallPolicy:
    """How a run treats recordings."""

    mode: Mode = "auto"
    replace_recordings: bool = False
    """Whether a live reply takes the place of a recorded one."""
    scratch: Path | None = None
    """New recordings go here: a trial's for good, and a live run's until it has been judged."""
    survey: Survey | None = None
    """With a survey nothing is called: it only notes what would be."""

    @property
    def replays(self) -> bool:
        """Whether a recording answers a call that has one."""
        return self.mode in ("auto", "replay")


@dataclass(frozen=True)
class Model:
    """A provider, with its identity worked out once for all recording keys."""

    provider: Provider
    identity: dict[str, Any] | None


class Answered(NamedTuple):
    """A call's reply, whether it was replayed or live."""

    recording: Recording
    cost: float | None
    replayed: bool


class Caller:
    """Answers the calls to one model, from its recordings where the policy allows."""

    def __init__(
        self,
        model: Model,
        control: CallControl,
        allowance: Allowance,
        folders: Sequence[Path],
        policy: CallPolicy,
    ) -> None:
        """New recordings belong in the first of the `folders`. The others are only read."""
        self.provider = model.provider
        self._identity = model.identity
        self._live = LiveCalls(model.provider, control, allowance)
        self._folders = folders
        self._policy = policy

    @property
    def live_calls(self) -> int:
        """How many live calls have been answered."""
        return self._live.answered

    def would_be_live(self, call: ModelCall, call_id: CallId) -> bool:
        """Says whether this call would really reach the model."""
        policy = self._policy
        if policy.survey or policy.mode == "replay":
            return False
        return not policy.replays or self._recorded_at(call, call_id) is None

    async def call(self, call: ModelCall, call_id: CallId, *, afresh: bool = False) -> Answered:
        """Replays the call or makes it. Where neither is possible, it raises NoMeasurement.

        A call that is made `afresh` is not replayed, and its reply replaces any recording.
        """
        policy = self._policy
        path = None if afresh else self._recorded_at(call, call_id)
        recording = None
        if path and policy.replays:
            recording = read_recording(path)
        if path and recording:
            if policy.survey:
                policy.survey.replayed.add(path)
            return Answered(recording, cost_of(recording, self.provider), replayed=True)

        if policy.survey:
            policy.survey.live += 1
            raise NoMeasurement(NOT_CALLED)
        if policy.mode == "replay":
            raise self._not_recorded(call_id)
        recording = await self._live.call(call)
        # While the call was in flight, another run in the same folder may have recorded it.
        replaces = afresh or policy.replace_recordings
        is_wanted = replaces or self._recorded_at(call, call_id) is None
        if self._identity is not None and is_wanted:
            write_recording(self._new_path(call, call_id), recording)
        return Answered(recording, cost_of(recording, self.provider), replayed=False)

    async def ask(self, prompt: str, call_id: CallId) -> Answered:
        """Makes or replays a call that sends this prompt and nothing else."""
        return await self.call(ModelCall.asking(prompt, call_id.case_id), call_id)

    def forget(self, call: ModelCall, call_id: CallId, answered: Answered) -> None:
        """Takes back a live reply that turned out to be an error, so that a rerun asks again."""
        if answered.replayed or self._identity is None:
            return
        path = self._new_path(call, call_id)
        kept = read_recording(path)
        if kept and kept.id == answered.recording.id:
            path.unlink(missing_ok=True)

    async def close(self) -> None:
        """Releases the provider, if any call was live."""
        await self._live.close()

    def _name(self, call: ModelCall, call_id: CallId) -> str:
        assert self._identity is not None
        sent = {
            "provider": self.provider.settings.provider,
            **self._identity,
            **self.provider.sent(call),
        }
        return recording_name(call_id, sent)

    def _new_path(self, call: ModelCall, call_id: CallId) -> Path:
        folder = self._policy.scratch or self._folders[0]
        return folder / self._name(call, call_id)

    def _possible_paths(self, call: ModelCall, call_id: CallId) -> Iterator[Path]:
        """Yields where a call may be recorded, under the present names before the former ones."""
        name = self._name(call, call_id)
        for folder in self._folders:
            yield folder / name
            for former_id in call_id.former_ids:
                yield folder / self._name(call, replace(call_id, case_id=former_id))
        if self._policy.scratch:
            yield self._policy.scratch / name

    def _recorded_at(self, call: ModelCall, call_id: CallId) -> Path | None:
        """The file of the call's recording, or None if it has none or is never replayed."""
        if self._identity is None:
            return None
        return next((path for path in self._possible_paths(call, call_id) if path.exists()), None)

    def _not_recorded(self, call_id: CallId) -> NoMeasurement:
        if self._identity is None:
            return NoMeasurement(
                f"Provider {self.provider.settings.provider!r} cannot be replayed: its "
                "prompt is where we cannot see it change. List the files that shape its answers "
                "in model.depends_on (for Dify, or pin workflow_id), or use --genesis-mode auto.",
                stops_run=True,
            )
        which = call_id.purpose or f"call {call_id.attempt}"
        if call_id.turn > 1 or call_id.step > 1:
            place = f"turn {call_id.turn}, attempt {call_id.attempt}, step {call_id.step}"
            which = f"{place}, {call_id.purpose}" if call_id.purpose else place
        return NoMeasurement(
            f"No recording of sample {call_id.sample}, {which} in {shown(self._folders[0])}: "
            "the case is new, or the prompt, model or settings changed. "
            "Record it with --genesis-mode auto."
        )
