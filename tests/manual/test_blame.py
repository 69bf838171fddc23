"""Blame's page: three edits on a branch, of which one does harm."""

from .runner import reading


def test_the_page(project):
    with reading(project, "docs/blame.md") as page:
        page.run_until("make three edits")
        page.start_git()
        project.git("switch", "--quiet", "--create", "friendlier")
