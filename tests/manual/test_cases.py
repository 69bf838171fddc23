"""The page's suite runs, corrects an invalid answer, and replays."""

from ..support.server import in_turn
from .runner import reading


def test_the_page(project, server):
    server.reply = in_turn({"queue": "refunds"}, {"queue": "billing"})
    with reading(project, "docs/cases.md") as page:
        case_with_vars = page.take("SPRING24").text
    assert len(server.requests) == 2
    assert '"enum":["billing","other"]' in server.requests[0].said[0]

    project.write("cases/prompts/system.md", "The customer's code is {{ code }}.")
    project.write("cases/reply.schema.json", {})
    project.write("cases/refund.json", case_with_vars)
    server.reply = {"code": "SPRING24"}
    page.run_line("pytest cases  # exits 1")
    assert server.requests[-1].said[0] == "The customer's code is SPRING24."
