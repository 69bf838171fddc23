"""The README's commands, on a copy of the shipped suite."""

from .runner import reading


def test_the_readme(project):
    with reading(project, "README.md") as page:
        page.copy("cases")
        page.copy("examples/edits")
        # The first screen shows what a later command prints.
        blocked_merge = page.take("Gate: fail")
        page.run_until("--extra local")
        page.check_printed(blocked_merge.text)
