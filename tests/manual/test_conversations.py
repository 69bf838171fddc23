"""A conversation with tools is blocked, both on a bare model and on the openai package."""

import pytest

from ..support.project import REPOSITORY
from .blocks import blocks_in
from .runner import reading
from .shop_model import shop_model

RULE = "Always look the order up."
BAD_RULE = "Never use a tool."


def the_agent():
    name = "docs/applications.md"
    blocks = blocks_in((REPOSITORY / name).read_text("utf-8"), name)
    return next(block.text for block in blocks if block.file == "shop/agent.py")


def test_the_page(project, server):
    pytest.importorskip("openai", reason="the dependency group `applications` is not installed")
    server.reply = shop_model
    with reading(project, "docs/conversations.md") as page:
        page.run_until(BAD_RULE)
        page.edit("chat/system.md", RULE, BAD_RULE)

        page.run_until("Restore the prompt")
        assert "Gate: fail. The merge is blocked by 1 case" in page.output
        page.edit("chat/system.md", BAD_RULE, RULE)

        page.run_until("Take the agent")
        assert server.requests[-1].said[-1] == "B2 was not found"
        project.write("shop/agent.py", the_agent())

        project.write("talk/own.py", page.take("import Reply").text)
        assert server.requests[-1].headers["user-agent"].startswith("OpenAI/Python")

    page.edit("shop/agent.py", ", *history", "")
    page.run_line("pytest talk  # exits 1")
    page.check_printed("turn 2: get_order was not called")

    project.suite(
        {"prompt": "Where?", "assert": [{"type": "tool-called", "value": "get_order"}]},
        model='provider = "python"\ntarget = "talk.own:answer"',
    )
    page.run_line("pytest cases")
