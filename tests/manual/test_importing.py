"""The page's two imports give suites that run."""

from .runner import reading


def test_the_page(project, server):
    server.reply = "Bonjour"
    with reading(project, "docs/importing.md"):
        pass
    assert server.prompts == ["Translate into French: Good morning"]
