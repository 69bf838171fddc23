"""Decides whether a call is replayed or live, and keeps the recordings.

Each recording is a small file, so that writers share nothing and branches merge.
"""

import json
import re
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

from .._util import jsondata
from .._util.errors import InputError, NoMeasurement
from .._util.files import is_there, read_text, shown, write_atomically
from .._util.formats import check_version, validated
from .._util.secrets import has_marks, holds_secret, with_marks, without_marks
from .call import CallId
from .input_hashes import UnkeyedInputs, differences, files_as_they_are, input_hash, known
from .recording import RECORDING_VERSION, Recording

RECORDING_NAME = re.compile(
    r"(?P<key>(?P<stem>.+)-s(?P<sample>\d+)-c\d+-[0-9a-f]{20})(?P<unkeyed>-[0-9a-f]+)?\.json"
)
_WHAT_WAS_SAID = ("reply", "toolCalls", "reasoning", "context", "response", "volatile")

Mode = Literal["auto", "replay", "live", "refresh"]
KeysUsed = Literal["present", "released"]


def name_stem(case_id: str) -> str:
    """The start of the names of a case's recordings, which is legal on every system."""
    letters_and_digits = re.sub(r"[^a-z0-9]+", "-", case_id.lower())
    return letters_and_digits[:40].strip("-") or "case"


def recording_key(call_id: CallId, sent: dict[str, Any]) -> str:
    """The hash of a call, by which its reply is found."""
    position: int | list[int] = [call_id.turn, call_id.attempt, call_id.step]
    if call_id.turn == 1 and call_id.step == 1:
        position = call_id.attempt  # as in every released recording's key
    if call_id.purpose:
        sent = sent | {"purpose": call_id.purpose}
    return jsondata.digest([call_id.case_id, call_id.sample, position, sent], 20)


def read_recording(path: Path) -> Recording | None:
    """The recording in this file, or None if there is none, or it needs a secret unknown here.

    Damage raises NoMeasurement.
    """
    if not is_there(path):
        return None
    try:
        text = read_text(path)
        data = jsondata.parse(text)
        if has_marks(text):
            data = jsondata.map_strings(data, without_marks)
        check_version(data, RECORDING_VERSION, "it")
        return validated(Recording, data, "")
    except LookupError:
        return None
    except (ValueError, InputError) as error:
        raise NoMeasurement(
            f"The recording {shown(path)} cannot be read: {error}\n"
            "Restore it from git, or delete it to record the reply again."
        ) from None


def _write_recording(path: Path, recording: Recording, case: str) -> None:
    """Writes the file. If it cannot be written the run stops, or more replies would be lost."""
    text = recording.model_dump_json(indent=1, exclude_none=True)
    if holds_secret(text):
        data = jsondata.parse(text)
        said = {name: data[name] for name in _WHAT_WAS_SAID if name in data}
        marked = jsondata.map_strings(said, lambda one: with_marks(one, case))
        text = json.dumps(data | marked, indent=1)
    try:
        write_atomically(path, text + "\n")
    except OSError as error:
        raise NoMeasurement(
            f"Cannot record a reply in {shown(path.parent)}: {error.strerror}. "
            "Make that folder writable, or free some space. run.recordings says where recordings "
            "are kept; those of a live run wait in .genesis first.",
            stops_run=True,
        ) from None


def _add_to_listing(listing: dict[str, list[Path]], path: Path) -> None:
    name = RECORDING_NAME.fullmatch(path.name)
    if name and name["unkeyed"]:
        listing.setdefault(name["key"], []).append(path)


class NotCalled(NoMeasurement):
    """A survey has come to a call that would be live."""


@dataclass
class Survey:
    """What a run would do: how many calls would be live, and which files it would replay."""

    live: int = 0
    replayed: set[Path] = field(default_factory=set)


@dataclass(frozen=True)
class BranchRecordings:
    """Under a ref, these tell the replies that a branch brings from those that a run drew."""

    committed: frozenset[Path]
    """These files answer a call only if its model cannot be asked."""
    drawn: Path
    """Each live reply is also kept in this folder, where no commit has replaced it."""
    replaced: frozenset[str] = frozenset()
    """The branch has drawn the ref's replies of these ids anew, so they are asked again too."""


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
    branch: BranchRecordings | None = None
    in_baseline: Callable[[str], Recording | None] | None = None
    """This gives the reply that a baseline keeps under a key. It comes before any recording."""
    resumes: bool = False
    """An unfinished run of the same kind has left replies in `scratch`, which alone replay."""
    answered: dict[str, tuple[str, Recording]] | None = None
    """This takes in each call's key and its recording, by the recording's id."""
    redrawn: Collection[str] | None = None
    """All cases but these fall back on the keys of release 0.2.0. With None, no case does."""

    @property
    def asks_afresh(self) -> bool:
        """Whether the run wants new replies, whatever has been recorded."""
        return self.mode in ("live", "refresh")

    @property
    def replays(self) -> bool:
        """Whether a recording answers a call that has one."""
        return self.resumes or not self.asks_afresh


@dataclass(frozen=True)
class Lookup:
    """All by which a call's recording is found."""

    call_id: CallId
    sent: dict[str, Any]
    """This is all that is in the call's key, beside its id."""
    unkeyed: UnkeyedInputs = field(default_factory=dict)
    root: Path | None = None
    """Its recordings may name files that they were made under, by their paths from here."""
    released: "Callable[[], Lookup] | None" = None
    """This gives release 0.2.0's lookup, which leaves out some of what shapes the answer."""

    @cached_property
    def keys(self) -> list[str]:
        """The call's key, and those that it had under its case's former ids."""
        former = (self.call_id._replace(case_id=one) for one in self.call_id.former_ids)
        return [recording_key(call_id, self.sent) for call_id in (self.call_id, *former)]

    @cached_property
    def names(self) -> list[str]:
        """The names of its recording under those. Beside the key, they help people to find it."""
        call_id = self.call_id
        case_ids = (call_id.case_id, *call_id.former_ids)
        return [
            f"{name_stem(case_id)}-s{call_id.sample}-c{call_id.attempt}-{key}.json"
            for case_id, key in zip(case_ids, self.keys, strict=True)
        ]

    def changes_since(self, made_under: dict[str, str]) -> list[str]:
        """Names the inputs that are known to have changed since a recording was made."""
        files = files_as_they_are(made_under, self.root) if self.root else {}
        return differences(made_under, {**self.unkeyed, **files})

    def with_files_of(self, recording: Recording) -> "Lookup":
        """Adds the inputs that only the making of a live reply has shown."""
        if not recording.made_under:
            return self
        return replace(self, unkeyed={**self.unkeyed, **recording.made_under})

    def under_its_inputs(self, plain: Path) -> Path:
        """The file under these unkeyed inputs, so that it replaces none made under others."""
        seen = known(self.unkeyed)
        return plain.with_stem(f"{plain.stem}-{input_hash(seen)}") if seen else plain


class Recorder:
    """Replays and records a suite's calls as the policy says, whoever makes them."""

    def __init__(self, folders: Sequence[Path], policy: CallPolicy, owner: str | None) -> None:
        """New recordings belong in the first of the `folders`, and name `owner` as their suite."""
        self._owner = owner
        self.policy = policy
        self.folder = folders[0]
        self._folders = [*folders, policy.branch.drawn] if policy.branch else folders
        if policy.resumes:
            self._folders = []
        self._committed = set(policy.branch.committed if policy.branch else ())
        self.outdated: set[str] = set()
        """An update has seen that these cases' recordings are of another draw than their lines."""
        self._can_ask = policy.mode != "replay"
        self._unreadable: set[Path] = set()
        self._listings: dict[Path, dict[str, list[Path]]] = {}
        self.keys_used: dict[str, KeysUsed] = {}
        """This has the cases whose keys have changed since release 0.2.0."""

    def unable_to_ask(self) -> "Recorder":
        """Gives the recorder for a model that lacks its key, to which a branch's replies do."""
        recorder = copy(self)
        recorder._can_ask = False
        return recorder

    def replay(
        self, lookup: Lookup, read_again: Callable[[Recording], Recording | None] | None = None
    ) -> Recording | None:
        """Returns a call's recording, if it has one and the policy is to replay it.

        `read_again` brings a recording up to date, or gives None for one that is no answer.
        """
        if lookup.released:
            self.keys_used.setdefault(lookup.call_id.of_case, "present")
        found = self._find(lookup) if self.policy.replays else None
        if found is None and self.policy.replays and (released := self._fallback(lookup)):
            lookup, found = released, self._find(released)
            if found is not None:
                self.keys_used[lookup.call_id.of_case] = "released"
        recording = read_recording(found) if isinstance(found, Path) else found
        if recording is None:
            if isinstance(found, Path):
                self._cannot_read(found)
            return None
        self._note(lookup, recording, recording.made_under or known(lookup.unkeyed))
        if read_again:
            recording = read_again(recording)
        if recording and self.policy.survey:
            path = found if isinstance(found, Path) else self.folder / lookup.names[0]
            self.policy.survey.replayed.add(path)
        return recording

    def _cannot_read(self, path: Path) -> None:
        self._unreadable.add(path)
        if self.policy.survey:
            self.policy.survey.replayed.add(path)  # It replays elsewhere, and is not to be pruned.
        elif self.policy.mode == "replay":
            raise NoMeasurement(
                f"The reply in {shown(path)} held a secret that is not known here. Set the "
                "variable that held it, or ask again with --genesis-mode auto."
            )

    def _fallback(self, lookup: Lookup) -> Lookup | None:
        redrawn = self.policy.redrawn
        if lookup.released is None or redrawn is None or lookup.call_id.of_case in redrawn:
            return None
        return lookup.released()

    def _note(self, lookup: Lookup, recording: Recording, made_under: dict[str, str]) -> None:
        if self.policy.answered is not None:
            stamped = recording.model_copy(update={"made_under": made_under or None})
            self.policy.answered[recording.id] = lookup.keys[0], stamped

    def check_may_be_live(self, not_recorded: Callable[[], NoMeasurement]) -> None:
        """Raises NoMeasurement unless a call that was not replayed may go to its model."""
        if self.policy.survey:
            self.policy.survey.live += 1
            raise NotCalled("This call would be live.")
        if self.policy.mode == "replay":
            raise not_recorded()

    def would_be_live(self, lookup: Lookup | None) -> bool:
        """Says whether a call would really reach its model. One with no lookup never replays."""
        if self.policy.survey or self.policy.mode == "replay":
            return False
        return not (self.policy.replays and lookup and self.has(lookup))

    def has(self, lookup: Lookup) -> bool:
        """Says whether a call is recorded."""
        found = (one and self._find(one) for one in (lookup, self._fallback(lookup)))
        return any(one not in self._unreadable if isinstance(one, Path) else one for one in found)

    def changes_since(self, lookup: Lookup) -> list[str]:
        """Names the unkeyed inputs that have changed since a call was last recorded, if it was."""
        for made_under in self._latest_first(list(self._possible_paths(lookup))).values():
            return lookup.changes_since(made_under)
        return []

    def keep(self, lookup: Lookup, recording: Recording, *, replaces: bool = False) -> None:
        """Records a live reply, unless the call has a recording that must stay."""
        in_full = lookup.with_files_of(recording)
        self._note(in_full, recording, known(in_full.unkeyed))
        # While the call was in flight, another run in the same folder may have recorded it.
        if replaces or self.policy.replace_recordings or not self.has(lookup):
            recording = recording.model_copy(update={"suite": self._owner})
            if replaces and (kept := self._in_baseline(lookup)):
                recording.in_place_of = kept.id
            if in_full.unkeyed or lookup.root:
                stamp = {"made_under": known(in_full.unkeyed), "made_at": round(time.time(), 3)}
                recording = recording.model_copy(update=stamp)
            for path in self._new_paths(in_full):
                _write_recording(path, recording, lookup.call_id.of_case)
                if path.parent in self._listings:
                    _add_to_listing(self._listings[path.parent], path)

    def forget(self, lookup: Lookup, recording: Recording) -> None:
        """Removes what `keep` has just written."""
        for path in self._new_paths(lookup.with_files_of(recording)):
            kept = read_recording(path)
            if kept and kept.id == recording.id:
                path.unlink(missing_ok=True)

    def of_case(self, case_id: str) -> Iterator[Recording]:
        """Yields every readable recording of a case."""
        for path in sorted(self.folder.glob(f"{name_stem(case_id)}-s*.json")):
            with suppress(NoMeasurement):
                recording = read_recording(path)
                if recording and recording.case_id == case_id:
                    yield recording

    def _new_paths(self, lookup: Lookup) -> list[Path]:
        folders = [self.policy.scratch or self.folder]
        if self.policy.branch:
            folders.append(self.policy.branch.drawn)
        paths = [lookup.under_its_inputs(folder / lookup.names[0]) for folder in folders]
        return [path for path in paths if path not in self._committed]

    def _find(self, lookup: Lookup) -> Path | Recording | None:
        """Returns the baseline's reply, or else a call's file. A branch's own file comes last."""
        if kept := self._in_baseline(lookup):
            path = self._path_beside(self._committed, lookup) if lookup.released else None
            if path and (newer := read_recording(path)) and newer.in_place_of == kept.id:
                return path
            if self.policy.answered is not None and self._id_at_hand(lookup) not in (None, kept.id):
                self.outdated.add(lookup.call_id.case_id)
            return kept
        if lookup.call_id.case_id in self.outdated:
            return None
        replaced = self.policy.branch.replaced if self.policy.branch else ()
        found = self._path_beside(self._committed, lookup)
        if found and replaced and self._id_at_hand(lookup) in replaced:
            self._committed.add(found)
            found = self._path_beside(self._committed, lookup)
        if found is None and self._committed and not self._can_ask:
            return self._path_beside((), lookup)
        return found

    def _id_at_hand(self, lookup: Lookup) -> str | None:
        path = self._path_beside(self._committed, lookup)
        recording = read_recording(path) if path else None
        return recording.id if recording else None

    def _in_baseline(self, lookup: Lookup) -> Recording | None:
        if self.policy.in_baseline is None:
            return None
        for key in lookup.keys:
            recording = self.policy.in_baseline(key)
            if recording and not lookup.changes_since(recording.made_under or {}):
                return recording.model_copy(update={"case_id": lookup.call_id.case_id})
        return None

    def _path_beside(self, left_out: Collection[Path], lookup: Lookup) -> Path | None:
        plain_paths = list(self._possible_paths(lookup))
        if known(lookup.unkeyed) and not lookup.root:
            for exact in map(lookup.under_its_inputs, plain_paths):
                if exact not in left_out and is_there(exact):
                    return exact

        # Where an input cannot be seen, as in a fork, the latest that may fit is the best guess.
        has_inputs = lookup.unkeyed or lookup.root
        latest_first = self._latest_first(plain_paths, left_out) if has_inputs else {}
        for path, made_under in latest_first.items():
            if not lookup.changes_since(made_under):
                return path
        if latest_first:
            return None  # A recording that does not say what it was made under is older still.
        return next((one for one in plain_paths if one not in left_out and is_there(one)), None)

    def _latest_first(
        self, plain_paths: list[Path], left_out: Collection[Path] = ()
    ) -> dict[Path, dict[str, str]]:
        """Returns what a call's recordings were made under, for those that say so."""
        found = []
        for plain in plain_paths:
            for path in [plain, *self._listing(plain.parent).get(plain.stem, [])]:
                if path in left_out:
                    continue
                try:
                    recording = read_recording(path)
                except NoMeasurement:
                    if self.policy.replays:
                        raise
                    continue  # A live run needs no recording, and may be meant to replace this.
                if recording and recording.made_under is not None:
                    found.append((recording.made_at or 0, path, recording.made_under))
        found.sort(key=itemgetter(0), reverse=True)
        return {path: made_under for _, path, made_under in found}

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        """Returns the files named for unkeyed inputs, by their keys. It reads a folder once."""
        if folder not in self._listings:
            listing: dict[str, list[Path]] = {}
            with suppress(OSError):
                for path in sorted(folder.iterdir()):
                    _add_to_listing(listing, path)
            self._listings[folder] = listing
        return self._listings[folder]

    def _possible_paths(self, lookup: Lookup) -> Iterator[Path]:
        """Yields where a call may be recorded, under the present names before the former ones."""
        for folder in self._folders:
            yield from (folder / name for name in lookup.names)
        if self.policy.scratch:
            yield self.policy.scratch / lookup.names[0]
