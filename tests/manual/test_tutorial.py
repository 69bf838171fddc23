"""The tutorial leads from an empty folder to a blocked merge and its cause, without a model."""

from .runner import reading


def test_the_tutorial(project, server):
    (project.root / "pytest.ini").unlink()
    with reading(project, "docs/tutorial.md") as page:
        page.check_shown("The prompt is in")
        page.check_shown("the first of the three")
    assert server.requests == []
