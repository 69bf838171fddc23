"""The tutorial leads from an empty folder to a blocked merge, and on to a real model."""

from .runner import reading


def test_the_tutorial(project, server):
    (project.root / "pytest.ini").unlink()
    with reading(project, "docs/tutorial.md") as page:
        page.check_shown("The prompt is in")
        page.check_shown("the first of the three")
        model_table = page.take("Replace the `[model]` table").text
        assert server.requests == []
        page.edit("cases/genesis.toml", '[model]\nprovider = "echo"', model_table)
    assert [seen.headers["host"] for seen in server.requests] == ["api.openai.com"]
