"""On GitHub Actions: a job summary, and annotations on the case files."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from ..._suite.layout import SETTINGS_FILE
from ..._util.jsondata import shorten
from ..artifact import SuiteResult
from .failure import headline
from .gate import verdict_line
from .markdown import markdown
from .parts import ReportPart, printable

# Past this, GitHub drops the step's whole summary.
_SUMMARY_BYTES = 1024 * 1024
_ANNOTATIONS = 10
_MESSAGE_LENGTH = 4000


def append_job_summary(blocks: Sequence[ReportPart]) -> None:
    if name := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(name).open("ab") as file:
            file.write(markdown(blocks, _SUMMARY_BYTES - file.tell()).encode())


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")


def _annotation(path: Path, line: int, title: str, message: str) -> str:
    file = Path(os.path.relpath(path, os.environ.get("GITHUB_WORKSPACE", "."))).as_posix()
    file, title = (_escaped(text).replace(":", "%3A").replace(",", "%2C") for text in (file, title))
    message = _escaped(shorten(message, _MESSAGE_LENGTH))
    return f"::error file={file},line={line},title={title}::{message}"


def _annotations(suite: SuiteResult, root: Path) -> Iterator[str]:
    reasons = [f"{b.name}: {b.reason}" for b in suite.gate.blocks if b.kind != "case"]
    if reasons or suite.gate.verdict == "incomplete":
        message = "\n".join([verdict_line(suite).text, *reasons])
        yield _annotation(root / suite.path / SETTINGS_FILE, 1, "Prompt gate", message)
    told = set()
    for case in sorted(suite.cases, key=lambda case: case.gate.outcome != "failed"):
        error = case.error.message if case.error else None
        if case.gate.outcome == "failed" or (error and error not in told):
            told.add(error)
            yield _annotation(root / case.file, case.line, case.id, headline(case))


def annotations(suites: Sequence[SuiteResult], root: Path) -> list[str]:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return []
    return list(islice((line for s in suites for line in _annotations(s, root)), _ANNOTATIONS))
