import pytest

from ..support.server import in_turn


@pytest.fixture
def judge(server):
    """Sets the judge's replies, and gives its table."""

    def replying(*replies):
        turn = replies[0] if callable(replies[0]) else in_turn(*replies)
        server.reply = lambda seen: turn(seen) if seen.body["model"] == "judge" else "Please."
        return f'[judge]\nprovider = "openai"\nname = "judge"\nbase_url = "{server.url}"\n'

    return replying
