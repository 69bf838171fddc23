"""Makes a run's artifact, writes it to disk and reads it back."""

import json
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from pydantic_core import to_json

from .._released.results import upgrade_artifact
from .._util.errors import InputError
from .._util.files import shown, state_folder, write_atomically
from .._util.formats import check_version, validated
from .._util.git import git
from .artifact import ARTIFACT_VERSION, COMPACT_VERSION, Artifact, Git, SuiteResult
from .repeats import Repeats, put_back
from .run_pairs import contests

_KEPT_RUNS = 50
_MOST_REPEATED_IN_FULL = 20_000_000
_MOST_BYTES_IN_MEMORY = 1_000_000
_STAMP_LENGTH = len("YYYYMMDDhhmmssfff")


def new_artifact(root: Path, started: float, suites: list[SuiteResult], *, cut: bool) -> Artifact:
    """Makes the artifact of a run that started at `started`, in seconds since 1970.

    `cut` says that the run ended early. Such a run is incomplete, as is one with such a suite.
    """
    errored = any(suite.gate.incomplete_because for suite in suites)
    return Artifact(
        run_id=str(uuid.uuid4()),
        started_at=datetime.fromtimestamp(started, UTC).isoformat(timespec="milliseconds"),
        complete=not (cut or errored),
        git=checked_out(root),
        suites=suites,
        contests=list(contests(suites)),
    )


def checked_out(root: Path) -> Git:
    """Asks git for the commit and the branch. Outside a repository, both are unknown."""
    try:
        commit, branch = git(root, "rev-parse", "HEAD", "--abbrev-ref", "HEAD").split("\n")
    except InputError:
        return Git()
    is_detached = branch == "HEAD"
    return Git(commit=commit, branch=None if is_detached else branch)


def artifact_json(artifact: Artifact) -> str:
    """Returns the JSON that an artifact's file has."""
    file = BytesIO()
    _write_json(artifact, file)
    return file.getvalue().decode()


def _write_json(artifact: Artifact, file: IO[bytes]) -> None:
    """Writes the compact form if over 20 MB and over half would be repeats, and else the full.

    Programs that know only version 1 can thus read every run but those that it would bloat.
    """
    pieces = _in_pieces(artifact)
    for piece in pieces:
        file.write(piece)
        if file.tell() > _MOST_REPEATED_IN_FULL:
            break
    else:
        return
    repeats = Repeats(artifact)
    if repeats.length > _MOST_REPEATED_IN_FULL:
        compact = repeats.compact_json(format_version=COMPACT_VERSION)
        if repeats.length > len(compact):
            file.seek(0)
            file.truncate()
            pieces = iter([compact.encode()])
    for piece in pieces:
        file.write(piece)


def _in_pieces(artifact: Artifact) -> Iterator[bytes]:
    """Yields the full form case by case, so that it need not be in memory whole."""
    yield to_json(artifact, exclude={"suites"}).removesuffix(b"}") + b',"suites":['
    for position, suite in enumerate(artifact.suites):
        head = to_json(suite, exclude={"cases"}).removesuffix(b"}")
        yield b"," * bool(position) + head + b',"cases":['
        for number, case in enumerate(suite.cases):
            yield b"," * bool(number) + to_json(case)
        yield b"]}"
    yield b"]}"


def make_whole(data: Any, where: str) -> None:
    """Turns the parsed JSON of any artifact, compact or old, into today's full form.

    Raises InputError if it is too new, or if its repeats are damaged.
    """
    check_version(data, COMPACT_VERSION, where)
    if isinstance(data, dict) and data.get("formatVersion") == COMPACT_VERSION:
        _expand(data, where)
    upgrade_artifact(data)


def _expand(data: dict[str, Any], where: str) -> None:
    remedy = "Use the file as the run wrote it."
    if "repeats" not in data:
        raise InputError(f"{where} is damaged: it is compact, but has no `repeats`. {remedy}")
    try:
        put_back(data)
    except ValueError as error:
        raise InputError(f"{where} is damaged: {error}. {remedy}") from None
    data["formatVersion"] = ARTIFACT_VERSION


def write_artifact(artifact: Artifact, root: Path, path: Path) -> OSError | None:
    """Writes the artifact to `path`, and keeps a copy among the project's latest runs.

    It returns the error that kept it from making the copy, which nobody has asked for.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY, dir=str(path.parent)) as text:
        _write_json(artifact, text)
        text.write(b"\n")
        write_atomically(path, text)
        try:
            _keep_copy(artifact, text, root)
        except OSError as error:
            return error
    return None


def _keep_copy(artifact: Artifact, text: IO[bytes], root: Path) -> None:
    # A copy's name starts with its time, so that sorting by name puts the oldest first.
    runs = state_folder(root) / "runs"
    stamp = "".join(filter(str.isdigit, artifact.started_at))[:_STAMP_LENGTH]
    write_atomically(runs / f"{stamp}-{artifact.run_id}.json", text)
    for old in kept_runs(root)[:-_KEPT_RUNS]:
        old.unlink(missing_ok=True)


def kept_runs(root: Path) -> list[Path]:
    """Returns the copies of the project's latest artifacts, the oldest first."""
    return sorted((root / ".genesis" / "runs").glob("*.json"))


def read_artifact(path: Path) -> Artifact:
    """Reads an artifact. Raises InputError if the file is none, is damaged or is too new."""
    try:
        data = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {shown(path)}: {error}. Name a run's report.json.") from None
    make_whole(data, shown(path))
    if not isinstance(data, dict) or "suites" not in data:
        raise InputError(f"{shown(path)} is not a run artifact. Name a run's report.json.")
    return validated(Artifact, data, f"{shown(path)} is damaged")
