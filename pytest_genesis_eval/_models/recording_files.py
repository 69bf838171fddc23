"""Recorded replies on disk: a small file each, so that writers share nothing and branches merge."""

import re
from pathlib import Path
from typing import Any

from .._util import jsondata
from .._util.errors import InputError, NoMeasurement
from .._util.files import is_there, read_text, shown, write_atomically
from .._util.formats import check_version, validated
from .call import CallId
from .conditions import Conditions, condition_hash, known
from .recording import RECORDING_VERSION, Recording

RECORDING_NAME = re.compile(
    r"(?P<key>(?P<stem>.+)-s(?P<sample>\d+)-c\d+-[0-9a-f]{20})(?P<conditions>-[0-9a-f]+)?\.json"
)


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


def name_under(name: str, conditions: Conditions) -> str:
    """The name of that recording under these conditions, so that it replaces none under others."""
    seen = known(conditions)
    if not seen:
        return name
    return f"{name.removesuffix('.json')}-{condition_hash(seen)}.json"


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
