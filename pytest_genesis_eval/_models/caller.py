"""Decides whether a call is replayed or live, and records the live ones."""

from dataclasses import dataclass, field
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
Mode = Literal["auto", "replay", "live"]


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
    """A folder for the new recordings of a trial, which do not belong among the suite's."""
    survey: Survey | None = None
    """With a survey nothing is called: it only notes what would be."""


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
        folder: Path,
        policy: CallPolicy,
    ) -> None:
        self.provider = model.provider
        self._identity = model.identity
        self._live = LiveCalls(model.provider, control, allowance)
        self._folder = folder
        self._policy = policy

    @property
    def live_calls(self) -> int:
        """How many live calls have been answered."""
        return self._live.answered

    async def call(self, call: ModelCall, call_id: CallId) -> Answered:
        """Replays the call or makes it. Where neither is possible, it raises NoMeasurement."""
        policy = self._policy
        path = self._path(call, call_id)
        recording = None
        if path and policy.mode != "live":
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
        if path and (policy.replace_recordings or not path.exists()):
            write_recording(path, recording)
        return Answered(recording, cost_of(recording, self.provider), replayed=False)

    async def ask(self, prompt: str, call_id: CallId) -> Answered:
        """Makes or replays a call that sends this prompt and nothing else."""
        return await self.call(ModelCall.asking(prompt, call_id.case_id), call_id)

    def forget(self, call: ModelCall, call_id: CallId, answered: Answered) -> None:
        """Takes back a live reply that turned out to be an error, so that a rerun asks again."""
        path = self._path(call, call_id)
        if answered.replayed or path is None:
            return
        kept = read_recording(path)
        if kept and kept.id == answered.recording.id:
            path.unlink(missing_ok=True)

    async def close(self) -> None:
        """Releases the provider, if any call was live."""
        await self._live.close()

    def _path(self, call: ModelCall, call_id: CallId) -> Path | None:
        """The file of the call's recording, or None for a model that is never replayed."""
        if self._identity is None:
            return None
        sent = {
            "provider": self.provider.settings.provider,
            **self._identity,
            **self.provider.sent(call),
        }
        path = self._folder / recording_name(call_id, sent)
        if self._policy.scratch and not path.exists():
            return self._policy.scratch / path.name
        return path

    def _not_recorded(self, call_id: CallId) -> NoMeasurement:
        if self._identity is None:
            return NoMeasurement(
                f"Provider {self.provider.settings.provider!r} cannot be replayed: its "
                "prompt is where we cannot see it change. List the files that shape its answers "
                "in model.depends_on (for Dify, or pin workflow_id), or use --genesis-mode auto.",
                stops_run=True,
            )
        which = call_id.purpose or f"call {call_id.attempt}"
        return NoMeasurement(
            f"No recording of sample {call_id.sample}, {which} in {shown(self._folder)}: "
            "the case is new, or the prompt, model or settings changed. "
            "Record it with --genesis-mode auto."
        )
