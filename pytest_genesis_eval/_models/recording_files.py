"""Recorded replies: a small file each, so that writers share nothing and branches merge."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._util import jsondata
from .._util.errors import InputError, NoMeasurement
from .._util.files import read_text, shown, write_atomically
from .._util.formats import check_version, validated
from .recording import RECORDING_VERSION, Recording


@dataclass(frozen=True)
class CallId:
    """Where a call stands in a run. Sample and call count from 1."""

    case_id: str
    sample: int
    call: int = 1
    """For a judge's call, the attempt that it is about."""
    purpose: str | None = None
    """Sets a judge's call apart from the model's."""


RECORDING_NAME = re.compile(r"(?P<stem>.+)-s(?P<sample>\d+)-c\d+-[0-9a-f]{20}\.json")


def name_stem(case_id: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", case_id.lower())[:40].strip("-") or "case"


def recording_name(place: CallId, sent: dict[str, Any]) -> str:
    """Legal on every system. The hash is the key; the rest helps people to find the file."""
    key = jsondata.digest([place.case_id, place.sample, place.call, sent], 20)
    return f"{name_stem(place.case_id)}-s{place.sample}-c{place.call}-{key}.json"


def read_recording(path: Path) -> Recording | None:
    if not path.exists():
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
    try:
        write_atomically(path, recording.model_dump_json(indent=1, exclude_none=True) + "\n")
    except OSError as error:
        raise NoMeasurement(
            f"Cannot record a reply in {shown(path.parent)}: {error.strerror}. "
            "Free some space, or point run.recordings at a folder that can be written.",
            stops_run=True,
        ) from None
