"""Recorded replies on disk: a small file each, so that writers share nothing and branches merge."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from .._util import jsondata
from .._util.errors import InputError, NoMeasurement
from .._util.files import is_there, read_text, shown, write_atomically
from .._util.formats import check_version, validated
from .call import CallId
from .input_hashes import UnkeyedInputs, differences, input_hash, known
from .recording import RECORDING_VERSION, Recording

RECORDING_NAME = re.compile(
    r"(?P<key>(?P<stem>.+)-s(?P<sample>\d+)-c\d+-[0-9a-f]{20})(?P<conditions>-[0-9a-f]+)?\.json"
)

NOT_CALLED = "This call would be live."
Mode = Literal["auto", "replay", "live", "refresh"]


def name_stem(case_id: str) -> str:
    """The start of the names of a case's recordings, which is legal on every system."""
    letters_and_digits = re.sub(r"[^a-z0-9]+", "-", case_id.lower())
    return letters_and_digits[:40].strip("-") or "case"


def recording_name(call_id: CallId, sent: dict[str, Any]) -> str:
    """The name of a call's recording. The hash is the key; the rest helps people to find it."""
    position: int | list[int] = [call_id.turn, call_id.attempt, call_id.step]
    if call_id.turn == 1 and call_id.step == 1:
        position = call_id.attempt  # as in every released recording's key
    if call_id.purpose:
        sent = sent | {"purpose": call_id.purpose}
    key = jsondata.digest([call_id.case_id, call_id.sample, position, sent], 20)
    return f"{name_stem(call_id.case_id)}-s{call_id.sample}-c{call_id.attempt}-{key}.json"


def name_under(name: str, conditions: UnkeyedInputs) -> str:
    """The name of that recording under these conditions, so that it replaces none under others."""
    seen = known(conditions)
    if not seen:
        return name
    return f"{name.removesuffix('.json')}-{input_hash(seen)}.json"


def read_recording(path: Path) -> Recording | None:
    """The recording in this file, or None if there is no file. Damage raises NoMeasurement."""
    if not is_there(path):
        return None
    try:
        data = jsondata.parse(read_text(path))
        check_version(data, RECORDING_VERSION, "it")
        return validated(Recording, data, "")
    except (ValueError, InputError) as error:
        raise NoMeasurement(
            f"The recording {shown(path)} cannot be read: {error}\n"
            "Restore it from git, or delete it to record the reply again."
        ) from None


def write_recording(path: Path, recording: Recording) -> None:
    """Writes the file. If it cannot be written the run stops, or more replies would be lost."""
    try:
        write_atomically(path, recording.model_dump_json(indent=1, exclude_none=True) + "\n")
    except OSError as error:
        raise NoMeasurement(
            f"Cannot record a reply in {shown(path.parent)}: {error.strerror}. "
            "Make that folder writable, or free some space. run.recordings says where recordings "
            "are kept; those of a live run wait in .genesis first.",
            stops_run=True,
        ) from None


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
class _Made:
    """When, and under what, the recording in a file was made."""

    at: float
    path: Path
    made_under: dict[str, str]


class Recordings:
    """Holds the folders of a suite's recordings. `sent` is all else that is in a call's key."""

    def __init__(
        self, folders: Sequence[Path], policy: CallPolicy, conditions: UnkeyedInputs | None = None
    ) -> None:
        """New recordings belong in the first of the `folders`. The others are only read."""
        self.policy = policy
        self.folder = folders[0]
        self._folders = folders
        self._conditions = conditions or {}
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def under(self, conditions: UnkeyedInputs) -> "Recordings":
        """Returns the same recordings without those that were made under other conditions."""
        return Recordings(self._folders, self.policy, conditions)

    def has(self, call_id: CallId, sent: dict[str, Any]) -> bool:
        """Says whether a call is recorded."""
        return self._path_of(call_id, sent) is not None

    def changes_since(self, call_id: CallId, sent: dict[str, Any]) -> list[str]:
        """Names the conditions that have changed since this call was last recorded, if it was."""
        latest = self._latest_first(list(self._possible_paths(call_id, sent)))
        return differences(latest[0].made_under, self._conditions) if latest else []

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
            if self._conditions:
                stamp = {"made_under": known(self._conditions), "made_at": round(time.time(), 3)}
                recording = recording.model_copy(update=stamp)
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
        name = name_under(recording_name(call_id, sent), self._conditions)
        return (self.policy.scratch or self.folder) / name

    def _path_of(self, call_id: CallId, sent: dict[str, Any]) -> Path | None:
        plain_paths = list(self._possible_paths(call_id, sent))
        if known(self._conditions):
            for plain in plain_paths:
                exact = plain.with_name(name_under(plain.name, self._conditions))
                if is_there(exact):
                    return exact

        # Where a condition cannot be seen, as in a fork, the latest that may fit is the best guess.
        latest_first = self._latest_first(plain_paths) if self._conditions else []
        for one in latest_first:
            if not differences(one.made_under, self._conditions):
                return one.path
        if latest_first:
            return None  # A recording that does not say what it was made under is older still.
        return next(filter(is_there, plain_paths), None)

    def _latest_first(self, plain_paths: list[Path]) -> list[_Made]:
        """Returns those of a call's recordings that say what they were made under."""
        found = []
        for plain in plain_paths:
            for path in [plain, *self._listing(plain.parent).get(plain.stem, [])]:
                try:
                    recording = read_recording(path)
                except NoMeasurement:
                    if self.policy.replays:
                        raise
                    continue  # A live run needs no recording, and may be meant to replace this.
                if recording and recording.made_under is not None:
                    found.append(_Made(recording.made_at or 0, path, recording.made_under))
        return sorted(found, key=lambda one: one.at, reverse=True)

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        """Returns the files whose names end in conditions, by the rest. It reads a folder once."""
        if folder not in self._listings:
            listing = defaultdict(list)
            with suppress(OSError):
                for path in sorted(folder.iterdir()):
                    name = RECORDING_NAME.fullmatch(path.name)
                    if name and name["conditions"]:
                        listing[name["key"]].append(path)
            self._listings[folder] = listing
        return self._listings[folder]

    def _possible_paths(self, call_id: CallId, sent: dict[str, Any]) -> Iterator[Path]:
        """Yields where a call may be recorded, under the present names before the former ones."""
        name = recording_name(call_id, sent)
        for folder in self._folders:
            yield folder / name
            for former_id in call_id.former_ids:
                yield folder / recording_name(replace(call_id, case_id=former_id), sent)
        if self.policy.scratch:
            yield self.policy.scratch / name
