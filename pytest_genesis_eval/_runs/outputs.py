"""What a finished run leaves behind: baseline, artifact and summaries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from .._base.errors import EXIT_NEEDS_FIXING, InputError
from .._base.files import shown, write_atomically
from .._formats.artifact import Artifact
from .._gate.update import update_baseline
from .._gate.verdict import exit_status
from .._report.gate import contest_blocks, gate_summary
from .._report.github import annotations, append_job_summary
from .._report.markdown import markdown
from .._report.summary import summary, title
from .._report.text import Block, Line
from .._suite.layout import BASELINE_FILE
from .._views.page import report_page
from .artifacts import write_artifact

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
    blocks: list[Block] = field(default_factory=list)
    annotations: list[str] = field(default_factory=list)


def publish(artifact: Artifact, to: Destinations, flags: Sequence[str] = ()) -> Published:
    published = Published(
        exit_status(artifact.suites), annotations=annotations(artifact.suites, to.root)
    )
    notes: list[Block] = []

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
            write("Baseline", folder / BASELINE_FILE, partial(update_baseline, folder, suite))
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
