"""A page that misses a property fails. The README's test follows the TypeScript example."""

import shutil

from .runner import reading


def test_the_page(project):
    with reading(project, "docs/page-editor.md") as page:
        theme_case = page.take("dark theme").text

    shutil.rmtree(project.root / "cases")
    project.suite()
    project.write("cases/theme.yaml", theme_case)
    for language, passes in [("en", True), ("de", False)]:
        project.server.reply = {"theme": "dark", "language": language}
        assert project.records(mode="live")[0].passed is passes
