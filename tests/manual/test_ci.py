"""The page on CI. The jobs' own scripts are run in `tests/recipes`."""

from .runner import reading


def test_the_page(project):
    project.env["GITLAB_CI"] = ""
    with reading(project, "docs/ci.md") as page:
        page.check_shown("put these lines")

        limit = page.take("BLAME_CALLS").text
        for job in (".github/workflows/prompts.yml", ".gitlab/prompts.yml"):
            assert limit in (project.root / job).read_text("utf-8")
