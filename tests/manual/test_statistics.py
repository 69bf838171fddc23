"""The statistics page, on a copy of the shipped suite."""

from .runner import reading


def test_the_page(project):
    with reading(project, "docs/statistics.md") as page:
        page.copy("cases")
