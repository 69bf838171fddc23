"""What a finished run leaves behind: baseline, artifact and summaries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from .._gate.update import update_baseline
from .._suite.layout import BASELINE_FILE
from .._util.errors import EXIT_NEEDS_FIXING, EXIT_TRY_AGAIN, InputError
from .._util.files import shown, write_atomically
from .artifact import Artifact, SuiteResult
from .artifact_file import write_artifact
from .pages.page import report_page
from .text.gate import contest_blocks, gate_summary
from .text.github import annotations, append_job_summary
from .text.markdown import markdown
from .text.parts import Line, ReportPart
from .text.summary import summary, title


def exit_status(suites: Sequence[SuiteResult]) -> int:
    verdicts = {suite.gate.verdict for suite in suites}
    if "fail" in verdicts:
        return 1
    if "incomplete" not in verdicts:
        return 0
    errors = [case.error for suite in suites for case in suite.cases if case.error]
    return EXIT_TRY_AGAIN if errors and all(e.retryable for e in errors) else EXIT_NEEDS_FIXING


_COMMENT_BYTES = 60_000  # a pull-request comment holds 65,536


@dataclass(frozen=True)
class Destinations:
    root: Path
    artifact: Path | None = None
    markdown: Path | None = None
    html: Path | None = None


@dataclass
class Published:
    status: int
    blocks: list[ReportPart] = field(default_factory=list)
    annotations: list[str] = field(default_factory=list)


def publish(artifact: Artifact, to: Destinations, flags: Sequence[str] = ()) -> Published:
    published = Published(
        exit_status(artifact.suites), annotations=annotations(artifact.suites, to.root)
    )
    notes: list[ReportPart] = []

    def write(label: str, path: Path, writer: Callable[[], object]) -> None:
        """One file that cannot be written must not cost the others, or the summary."""
        try:
            writer()
            notes.append(Line(f"{label}: {shown(path)}"))
        except (OSError, InputError) as error:
            notes.append(Line(f"Cannot write {shown(path)}: {error}", "bad"))
            published.status = published.status or EXIT_NEEDS_FIXING

    for suite in artifact.suites:
        if suite.basis.updating and artifact.complete:
            folder = to.root / suite.path
            write(
                "Baseline",
                folder / BASELINE_FILE,
                partial(update_baseline, folder, suite, suite.cases),
            )
        elif suite.basis.updating and suite.gate.verdict != "incomplete":
            notes.append(Line(f"The run is incomplete: {suite.path} keeps its baseline.", "bad"))
        published.blocks += [
            Line(title(suite), "title"),
            *gate_summary(suite, flags),
            *summary(suite),
        ]
    published.blocks += [
        block for contest in artifact.contests for block in contest_blocks(contest)
    ]
    path = to.artifact or to.root / ".genesis" / "report.json"
    write("Artifact", path, partial(write_artifact, artifact, to.root, path))
    if not artifact.suites:
        published.blocks.append(Line("Gate: incomplete. The cases could not be collected.", "bad"))
    if to.markdown:
        text = markdown(published.blocks, _COMMENT_BYTES)
        write("Markdown", to.markdown, partial(write_atomically, to.markdown, text))
    if html := to.html:
        write("HTML", html, lambda: write_atomically(html, report_page(artifact)))
    try:
        append_job_summary(published.blocks)
    except OSError as error:
        notes.append(Line(f"Cannot write the job summary: {error}", "warning"))
    published.blocks += notes
    return published
