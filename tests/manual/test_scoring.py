"""A check's `metric` is listed beside the pass rate."""

from .runner import reading


def test_the_page(project):
    with reading(project, "docs/scoring.md") as page:
        pass
    assert "4 cases: 3 passed, 1 failed" in page.output
