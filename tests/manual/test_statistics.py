"""The statistics page, on a copy of the shipped suite."""

import json

from ..support.project import REPOSITORY
from .blocks import prose_of
from .runner import reading


def test_the_page(project):
    with reading(project, "docs/statistics.md") as page:
        page.copy("cases")


def test_the_shipped_baseline_holds_what_the_page_says():
    baseline = json.loads((REPOSITORY / "cases/genesis.baseline.json").read_bytes())
    passes = [sample["passed"] for case in baseline["cases"] for sample in case["samples"]]
    rate = sum(passes) / len(passes)
    prose = " ".join(prose_of((REPOSITORY / "docs/statistics.md").read_text("utf-8")).split())
    assert f"holds {len(passes)} samples, of which {sum(passes)} passed ({rate:.1%})" in prose
