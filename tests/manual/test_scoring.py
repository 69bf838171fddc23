"""A page that misses one property scores 85 and fails, and `only` holds the rest in place."""

import json

from .runner import reading


def test_the_page(project):
    with reading(project, "docs/scoring.md") as page:
        theme_case = page.take("dark theme").text
        shown_answer = page.take("The example's answer").text
        page.check_printed(page.take("## Metrics").text)
    record = page.results[-1].case("centred")["samples"][0]
    assert json.loads(record["selfCorrection"]["history"][0]["reply"]) == json.loads(shown_answer)

    for file in project.root.glob("cases/*.*"):
        file.unlink()
    project.suite()
    project.write("cases/theme.yaml", theme_case)
    for language, passes in [("en", True), ("de", False)]:
        project.server.reply = {"theme": "dark", "language": language}
        assert project.records(mode="live")[0].passed is passes
