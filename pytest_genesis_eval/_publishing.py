"""Writes what a finished run leaves behind: the baseline, the artifact and the summaries."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ._gating.held_back import HeldBack
from ._results.artifact import Artifact, SuiteResult
from ._results.artifact_file import write_artifact
from ._results.text.github import annotations, append_job_summary
from ._results.text.parts import Line, ReportPart, markdown
from ._results.text.summary import RunSummary
from ._suite.layout import BASELINE_FILE
from ._util.errors import EXIT_NEEDS_FIXING, EXIT_TRY_AGAIN, InputError
from ._util.files import is_there, shown, write_atomically

COMMENT_BYTES = 50_000  # A pull-request comment holds 65,536, with what was accepted.


@dataclass(frozen=True)
class Destinations:
    """Says where a run's files go. Markdown and HTML are written only if they have a path."""

    root: Path
    artifact: Path | None = None
    """Where the artifact goes, if not to `.genesis/report.json` under the root."""
    markdown: Path | None = None
    html: Path | None = None


@dataclass
class Published:
    """Holds what is left for the caller to do once the files are written: to print and to exit."""

    status: int
    """The exit status."""
    blocks: list[ReportPart] = field(default_factory=list)
    """The report for the terminal."""
    annotations: list[str] = field(default_factory=list)
    """The workflow commands to print for GitHub Actions."""


class _Outputs:
    """Writes files, and notes how each went.

    One file that cannot be written must not cost the others, or the summary.
    """

    def __init__(self) -> None:
        self.notes: list[ReportPart] = []
        self.any_failed = False

    def write(self, label: str, path: Path, writer: Callable[[Path], object]) -> bool:
        """Calls `writer` with the path, notes the file or the error, and says if it went well."""
        try:
            writer(path)
        except (OSError, InputError) as error:
            # An OSError's own text would name the temporary file.
            cause = getattr(error, "strerror", None) or error
            self.notes.append(Line(f"Cannot write {shown(path)}: {cause}", "bad"))
            self.any_failed = True
            return False
        self.notes.append(Line(f"{label}: {shown(path)}"))
        return True


def publish(
    artifact: Artifact,
    to: Destinations,
    flags: Sequence[str] = (),
    held_back: Mapping[int, Sequence[HeldBack]] | None = None,
    *,
    verbose: bool = False,
) -> Published:
    """Writes a run's files, and returns its report and its exit status.

    `flags` are those that a rerun needs in order to be the same run. `held_back` has the live
    replies that wait for each suite's verdict, by the suite's position. A `verbose` report has
    the details that Markdown folds.
    """
    outputs = _Outputs()
    # Baselines come first: an update notes in the suite what it accepted, which the rest show.
    for position, suite in enumerate(artifact.suites):
        replies = held_back.get(position, []) if held_back else []
        if suite.setup.updating:
            keeps = _write_baseline(suite, to.root, outputs, run_is_complete=artifact.complete)
        else:
            keeps = artifact.complete and all(one.deserves_keeping(suite) for one in replies)
        _settle(replies, outputs, keeps=keeps)

    for suite in artifact.suites:
        if any(case.sent for case in suite.cases):
            _drop_documents(suite, to.root, is_shard=artifact.shard is not None)
    _write_artifact(artifact, to, outputs)

    summary = RunSummary(artifact, flags)
    in_sight, folded = summary.for_a_comment()
    if to.markdown:
        comment = markdown(in_sight, COMMENT_BYTES, folded)
        outputs.write("Markdown", to.markdown, lambda path: write_atomically(path, comment))
    if to.html:
        from ._dashboard.page import report_page

        outputs.write("HTML", to.html, lambda path: write_atomically(path, report_page(artifact)))
    try:
        append_job_summary(in_sight, folded)
    except OSError as error:
        outputs.notes.append(Line(f"Cannot write the job summary: {error}", "warning"))

    status = exit_status(artifact.suites)
    if status == 0 and outputs.any_failed:
        status = EXIT_NEEDS_FIXING
    return Published(
        status=status,
        blocks=[*summary.for_a_terminal(verbose=verbose), *outputs.notes],
        annotations=annotations(artifact.suites, to.root),
    )


def exit_status(suites: Sequence[SuiteResult]) -> int:
    """Returns the exit status that the suites' gates call for. A failure outranks an error."""
    outcomes = {suite.gate.verdict for suite in suites}
    if "fail" in outcomes:
        return 1
    if "incomplete" not in outcomes:
        return 0

    errors = []
    for suite in suites:
        errors += [case.error for case in suite.cases if case.error]
        if suite.failed_draw:
            errors.append(suite.failed_draw)
    if errors and all(error.retryable for error in errors):
        return EXIT_TRY_AGAIN
    return EXIT_NEEDS_FIXING


def _write_artifact(artifact: Artifact, to: Destinations, outputs: _Outputs) -> None:
    def write(path: Path) -> None:
        error = write_artifact(artifact, to.root, path)
        if error:
            note = f"This run is not kept in .genesis/runs: {error.strerror}."
            outputs.notes.append(Line(note, "warning"))

    path = to.artifact or to.root / ".genesis" / "report.json"
    if not outputs.write("Artifact", path, write):
        outputs.notes.append(Line("Make that folder writable, or name a file in --genesis-report."))


def _drop_documents(suite: SuiteResult, root: Path, *, is_shard: bool) -> None:
    """Requests may hold documents. Only a merge needs any of them, and only their instructions."""
    if not is_shard:
        suite.cases = [case.but(sent=[]) if case.sent else case for case in suite.cases]
        return
    from ._gate.instructions import without_documents
    from ._gating.update import instructions_to_keep

    known = instructions_to_keep(suite.cases, root / suite.path)
    known += [*(suite.setup.instructions or []), *(suite.setup.redrawn_instructions or [])]
    suite.cases = [
        case.but(sent=[without_documents(one, known) for one in case.sent]) for case in suite.cases
    ]


def _write_baseline(
    suite: SuiteResult, root: Path, outputs: _Outputs, *, run_is_complete: bool
) -> bool:
    if run_is_complete:
        from ._gating.update import update_baseline

        def write(path: Path) -> None:
            suite.setup.accepted = update_baseline(path.parent, suite)

        kept = sum(case.keeps_line for case in suite.cases)
        label = f"Baseline ({kept:,} of {len(suite.cases):,} lines kept)" if kept else "Baseline"
        return outputs.write(label, root / suite.path / BASELINE_FILE, write)
    if suite.gate.verdict != "incomplete":  # An incomplete suite says so in its own first line.
        note = f"The run is incomplete: {suite.path} keeps its baseline."
        outputs.notes.append(Line(note, "bad"))
    return False


def _settle(replies: Sequence[HeldBack], outputs: _Outputs, *, keeps: bool) -> None:
    """Makes a suite's held-back replies its recordings, or else drops them and says so."""
    waiting = [one for one in replies if is_there(one.folder)]

    def keep_all(_: Path) -> None:
        for one in waiting:
            one.keep()

    if waiting and keeps:
        outputs.write("Recordings", waiting[0].recordings, keep_all)
    elif any(one.is_resumable for one in waiting):
        outputs.notes.append(Line("Run this again within a day, and it goes on from its replies."))
        return
    elif waiting:
        outputs.notes.append(Line("This run's live replies were not kept as recordings."))
    for one in waiting:
        one.discard()
