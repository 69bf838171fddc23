"""Writes coverage as one web page, which has no script and connects to nothing."""

from functools import partial
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from .._util.files import shown
from .._util.secrets import redact
from .coverage import Coverage
from .text import MARKS, explanation, left_out_lines, totals


def coverage_page(coverage: Coverage) -> str:
    """Returns the HTML of the prompt's files, with each instruction marked."""
    jinja = Environment(autoescape=True, undefined=StrictUndefined)
    template = jinja.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    by_file = groupby(coverage.parts, key=lambda part: part.path)
    page = template.render(
        files=[(shown(path), list(parts)) for path, parts in by_file],
        totals=list(totals(coverage)),
        left_out=left_out_lines(coverage),
        stopped_by=coverage.stopped_by,
        marks=MARKS,
        explanation=partial(explanation, coverage),
    )
    return redact(page)
