"""The page's case runs under its settings for each provider that needs no extra."""

from ..support.anthropic import message
from ..support.server import Raw
from .runner import reading


def test_the_page(project, server):
    server.reply = "Paris"
    project.env |= {"OPENROUTER_API_KEY": "router-key", "APP_TOKEN": "app-token"}
    with reading(project, "docs/providers.md") as page:

        def run_with(words):
            project.write("cases/genesis.toml", page.take(words).text)
            page.run_line("pytest cases")

        run_with("## openai")
        assert server.requests[-1].path == "/v1/responses"
        assert server.requests[-1].body["store"] is False

        run_with("For a compatible server")
        assert server.requests[-1].headers["host"] == "openrouter.ai"
        assert server.requests[-1].headers["authorization"] == "Bearer router-key"

        server.reply = message("Paris")
        run_with("## anthropic")
        assert server.requests[-1].headers["anthropic-version"] == "2023-06-01"

        server.reply = Raw({"data": {"text": "Paris"}})
        run_with("## http")
        assert server.requests[-1].body == {"question": "What is the capital of France?"}

        run_with("myapp.atlas:answer")

        server.reply = "Paris"
        project.env["PROMPT_VERSION"] = "1"
        run_with("## Variables in headers")
        project.env["PROMPT_VERSION"] = "2"
        page.run_line("pytest cases")
        versions = [seen.headers["x-prompt-version"] for seen in server.requests[-2:]]
        assert versions == ["1", "2"]
