"""The page's suite runs, corrects an invalid answer, and replays."""

from ..support.server import in_turn
from .runner import reading


def test_the_page(project, server):
    server.reply = in_turn({"queue": "refunds"}, {"queue": "billing"})
    with reading(project, "docs/cases.md"):
        pass
    assert len(server.requests) == 2
    assert server.requests[0].said[0].startswith("Route this premium customer's request.")
    assert '"enum":["billing","other"]' in server.requests[0].said[0]
