"""Finds and keeps one suite's recordings, as the run's policy says."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from .._util.errors import NoMeasurement
from .call import CallId
from .recording import Recording
from .recording_files import name_stem, read_recording, recording_name, write_recording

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


class Recordings:
    """Holds the folders of a suite's recordings. `sent` is all else that is in a call's key."""

    def __init__(self, folders: Sequence[Path], policy: CallPolicy) -> None:
        """New recordings belong in the first of the `folders`. The others are only read."""
        self.policy = policy
        self.folder = folders[0]
        self._folders = folders

    def has(self, call_id: CallId, sent: dict[str, Any]) -> bool:
        """Says whether a call is recorded."""
        return self._path_of(call_id, sent) is not None

    def replay(self, call_id: CallId, sent: dict[str, Any]) -> Recording | None:
        """Returns a call's recording, if it has one and the policy is to replay it."""
        path = self._path_of(call_id, sent) if self.policy.replays else None
        if path is None:
            return None
        if self.policy.survey:
            self.policy.survey.replayed.add(path)
        return read_recording(path)

    def keep(
        self, call_id: CallId, sent: dict[str, Any], recording: Recording, *, replaces: bool = False
    ) -> None:
        """Records a live reply, unless the call has a recording that must stay."""
        # While the call was in flight, another run in the same folder may have recorded it.
        if replaces or self.policy.replace_recordings or not self.has(call_id, sent):
            write_recording(self._new_path(call_id, sent), recording)

    def forget(self, call_id: CallId, sent: dict[str, Any], recording: Recording) -> None:
        """Removes what `keep` has just written."""
        path = self._new_path(call_id, sent)
        kept = read_recording(path)
        if kept and kept.id == recording.id:
            path.unlink(missing_ok=True)

    def of_case(self, call_id: CallId) -> Iterator[Recording]:
        """Yields every readable recording of a call's case."""
        for path in sorted(self.folder.glob(f"{name_stem(call_id.case_id)}-s*.json")):
            with suppress(NoMeasurement):
                recording = read_recording(path)
                if recording and recording.case_id == call_id.case_id:
                    yield recording

    def _new_path(self, call_id: CallId, sent: dict[str, Any]) -> Path:
        return (self.policy.scratch or self.folder) / recording_name(call_id, sent)

    def _path_of(self, call_id: CallId, sent: dict[str, Any]) -> Path | None:
        return next((path for path in self._possible_paths(call_id, sent) if path.exists()), None)

    def _possible_paths(self, call_id: CallId, sent: dict[str, Any]) -> Iterator[Path]:
        """Yields where a call may be recorded, under the present names before the former ones."""
        name = recording_name(call_id, sent)
        for folder in self._folders:
            yield folder / name
            for former_id in call_id.former_ids:
                yield folder / recording_name(replace(call_id, case_id=former_id), sent)
        if self.policy.scratch:
            yield self.policy.scratch / name
