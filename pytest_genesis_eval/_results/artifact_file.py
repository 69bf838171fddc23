"""Artifacts on disk."""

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


def _git(root: Path) -> Git:
    try:
        commit, branch = git(root, "rev-parse", "HEAD", "--abbrev-ref", "HEAD").split("\n")
    except InputError:
        return Git()
    return Git(commit=commit, branch=None if branch == "HEAD" else branch)


def new_artifact(root: Path, started: float, suites: list[SuiteResult], *, cut: bool) -> Artifact:
    errored = any(s.unreadable_files or any(case.error for case in s.cases) for s in suites)
    return Artifact(
        run_id=str(uuid.uuid4()),
        started_at=datetime.fromtimestamp(started, UTC).isoformat(timespec="milliseconds"),
        complete=not (cut or errored),
        git=_git(root),
        suites=suites,
        contests=list(contests(suites)),
    )


def write_artifact(artifact: Artifact, root: Path, path: Path) -> None:
    """Writes it to `path`, and keeps it among the latest runs."""
    text = artifact.model_dump_json() + "\n"
    write_atomically(path, text)
    runs = state_folder(root) / "runs"
    stamp = "".join(filter(str.isdigit, artifact.started_at))[:17]
    write_atomically(runs / f"{stamp}-{artifact.run_id}.json", text)
    for old in sorted(runs.glob("*.json"))[:-_KEPT_RUNS]:
        old.unlink(missing_ok=True)


def read_artifact(path: Path) -> Artifact:
    try:
        data = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {shown(path)}: {error}. Name a run's report.json.") from None
    check_version(data, ARTIFACT_VERSION, shown(path))
    if not isinstance(data, dict) or "suites" not in data:
        raise InputError(f"{shown(path)} is not a run artifact. Name a run's report.json.")
    return validated(Artifact, data, f"{shown(path)} is damaged")
