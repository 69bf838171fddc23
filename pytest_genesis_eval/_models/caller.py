"""Decides whether a call is replayed or live, and records the live ones."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .._util.errors import NoMeasurement
from .._util.files import shown
from .limits import Allowance, CallControl
from .live import LiveCalls
from .prices import cost_of
from .provider import Provider
from .recording import Recording
from .recording_files import CallId, read_recording, recording_name, write_recording
from .request import Request

NOT_CALLED = "This call would be live."


@dataclass(frozen=True)
class CallPolicy:
    mode: Literal["auto", "replay", "live"] = "auto"
    replace_recordings: bool = False
    scratch: Path | None = None
    """Takes the new recordings of a trial, which do not belong among the suite's."""
    survey: "Survey | None" = None
    """With this, nothing is called: it notes what would be."""


@dataclass
class Survey:
    live: int = 0
    replayed: set[Path] = field(default_factory=set)


@dataclass(frozen=True)
class Model:
    """A provider, and what is known of it for recording keys."""

    provider: Provider
    identity: dict[str, Any] | None


class Answered(NamedTuple):
    recording: Recording
    cost: float | None
    replayed: bool


class Caller:
    def __init__(
        self,
        model: Model,
        control: CallControl,
        allowance: Allowance,
        folder: Path,
        policy: CallPolicy,
    ) -> None:
        self.settings = model.provider.settings
        self.takes_messages = model.provider.takes_messages
        self._model = model
        self._live = LiveCalls(model.provider, control, allowance)
        self._folder = folder
        self._policy = policy

    async def call(self, request: Request, place: CallId) -> Answered:
        path, mode, survey = self._path(request, place), self._policy.mode, self._policy.survey
        if path and mode != "live" and (recording := read_recording(path)):
            if survey:
                survey.replayed.add(path)
            return Answered(recording, cost_of(recording, self._model.provider), replayed=True)
        if survey:
            survey.live += 1
            raise NoMeasurement(NOT_CALLED)
        if mode == "replay":
            raise self._miss(place)
        recording = await self._live.call(request)
        if path and (self._policy.replace_recordings or not path.exists()):
            write_recording(path, recording)
        return Answered(recording, cost_of(recording, self._model.provider), replayed=False)

    async def ask(self, prompt: str, place: CallId) -> Answered:
        request = Request(
            prompt=prompt,
            messages=[{"role": "user", "content": prompt}],
            model=self.settings.name,
            params=self.settings.params,
            case_id=place.case_id,
        )
        return await self.call(request, place)

    def forget(self, request: Request, place: CallId, answered: Answered) -> None:
        """Takes back a reply that turned out to be an error, so that a rerun asks again."""
        path = None if answered.replayed else self._path(request, place)
        if path and (kept := read_recording(path)) and kept.id == answered.recording.id:
            path.unlink(missing_ok=True)

    @property
    def live_calls(self) -> int:
        return self._live.answered

    async def close(self) -> None:
        await self._live.close()

    def _path(self, request: Request, place: CallId) -> Path | None:
        provider, identity = self._model.provider, self._model.identity
        if identity is None:
            return None
        sent = {"provider": provider.settings.provider, **identity, **provider.sent(request)}
        sent |= {"purpose": place.purpose} if place.purpose else {}
        path, scratch = self._folder / recording_name(place, sent), self._policy.scratch
        return scratch / path.name if scratch and not path.exists() else path

    def _miss(self, place: CallId) -> NoMeasurement:
        if self._model.identity is None:
            return NoMeasurement(
                f"Provider {self._model.provider.settings.provider!r} cannot be replayed: its "
                "prompt is where we cannot see it change. List the files that shape its answers "
                "in model.depends_on (for Dify, or pin workflow_id), or use --genesis-mode auto.",
                stops_run=True,
            )
        return NoMeasurement(
            f"No recording of sample {place.sample}, {place.purpose or f'call {place.call}'} in "
            f"{shown(self._folder)}: "
            "the case is new, or the prompt, model or settings changed. "
            "Record it with --genesis-mode auto."
        )
