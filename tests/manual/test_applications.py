"""An agent on the openai package gets a baseline, is blocked on a branch, and replays."""

import pytest

from .runner import reading
from .shop_model import shop_model


def test_the_page(project, server):
    pytest.importorskip("openai", reason="the dependency group `applications` is not installed")
    server.reply = shop_model
    (project.root / "pytest.ini").unlink()
    with reading(project, "docs/applications.md") as page:
        page.start_git()
        page.check_shown("the settings that it wrote")

        page.run_until('with "Never use a tool."')
        assert len(server.requests) == 20
        assert server.requests[0].headers["user-agent"].startswith("OpenAI/Python")
        page.edit("shop/agent.py", "Always look the order up.", "Never use a tool.")

        page.run_until('change "Always" to "First"')
        (blocked,) = [result for result in page.results if result.code == 1]
        assert "rerun one case" in blocked.out
        assert "genesis-eval blame" in blocked.out
        page.edit("shop/agent.py", "Always", "First")
        requests_before_replays = len(server.requests)

    assert len(server.requests) == requests_before_replays
