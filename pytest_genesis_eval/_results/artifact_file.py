"""Makes a run's artifact, writes it to disk and reads it back."""

import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

from .._util.errors import InputError
from .._util.files import shown, state_folder, write_atomically
from .._util.formats import check_version, validated
from .._util.git import git
from .artifact import ARTIFACT_VERSION, Artifact, Git, SuiteResult
from .contests import contests

_KEPT_RUNS = 50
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
        git=_checked_out(root),
        suites=suites,
        contests=list(contests(suites)),
    )


def _checked_out(root: Path) -> Git:
    """Asks git for the commit and the branch. Outside a repository, both are unknown."""
    try:
        commit, branch = git(root, "rev-parse", "HEAD", "--abbrev-ref", "HEAD").split("\n")
    except InputError:
        return Git()
    is_detached = branch == "HEAD"
    return Git(commit=commit, branch=None if is_detached else branch)


def write_artifact(artifact: Artifact, root: Path, path: Path) -> None:
    """Writes the artifact to `path`, and keeps a copy among the project's latest runs."""
    text = artifact.model_dump_json() + "\n"
    write_atomically(path, text)

    # A copy's name starts with its time, so that sorting by name puts the oldest first.
    runs = state_folder(root) / "runs"
    stamp = "".join(filter(str.isdigit, artifact.started_at))[:_STAMP_LENGTH]
    write_atomically(runs / f"{stamp}-{artifact.run_id}.json", text)
    oldest_first = sorted(runs.glob("*.json"))
    for old in oldest_first[:-_KEPT_RUNS]:
        old.unlink(missing_ok=True)


def read_artifact(path: Path) -> Artifact:
    """Reads an artifact. Raises InputError if the file is none, is damaged or is too new."""
    try:
        data = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {shown(path)}: {error}. Name a run's report.json.") from None
    check_version(data, ARTIFACT_VERSION, shown(path))
    if not isinstance(data, dict) or "suites" not in data:
        raise InputError(f"{shown(path)} is not a run artifact. Name a run's report.json.")
    return validated(Artifact, data, f"{shown(path)} is damaged")
