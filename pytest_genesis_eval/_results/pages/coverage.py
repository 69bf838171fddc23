"""Writes coverage as one web page, which has no script and connects to nothing."""

from functools import partial
from itertools import groupby

from jinja2 import Environment, StrictUndefined

from ..._gate.altered.coverage import Coverage
from ..._util.files import shown
from ..._util.secrets import redact
from ..text.coverage import MARKS, explanation, left_out_lines, totals
from .page import STATIC


def coverage_page(coverage: Coverage) -> str:
    """Returns the HTML of the prompt's files, with each instruction marked."""
    jinja = Environment(autoescape=True, undefined=StrictUndefined)
    template = jinja.from_string((STATIC / "coverage.html").read_text("utf-8"))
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
